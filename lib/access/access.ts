import { ignoring } from '../base/debug.js';
import { hasCode, throwIfAborted } from '../base/errors.js';
import { eitherSignal } from '../base/time.js';
import type { DeviceAccess, HelperNotes } from '../drivers/access.js';
import { driverFor } from '../drivers/index.js';
import { awaitDevice } from '../lease/action-lock.js';
import { ActiveRun } from '../lease/active-run.js';
import { locateLeased } from '../lease/address.js';
import type { Context } from '../lease/context.js';
import { helperNotes } from '../lease/helper-notes.js';
import { touchSession } from '../lease/hosted.js';
import { groupOf } from '../lease/rules/leases.js';
import type { LeaseSelector } from '../lease/rules/select.js';
import type { Run } from '../registry/state.js';

export interface AccessOptions {
  purpose: Run['purpose'];
  isTidying?: boolean;
  callerPid?: number;
  /** It is an action that the holder asked for, and none of our own preparation. */
  isHoldersAction?: boolean;
  /** It is the hand-over, for which every other action waits. */
  isHandOver?: boolean;
  signal?: AbortSignal;
  /** Whether other actions wait for this one. */
  isAlone?: boolean;
  /** How long this action waits for other actions. */
  timeoutMs?: number;
  /** Called once the lease is verified, before the wait for other actions. */
  onVerified?(activeRun: ActiveRun): void;
}

export type Work<T> = (access: DeviceAccess, activeRun: ActiveRun, waitedMs: number) => Promise<T>;
/** A hosted session that was spoken to this recently is not asked again before an action. */
const RECENT_MS = 10_000;

/** Does one action of our own under a verified lease. It counts as done only if the lease stood to its end. */
export async function withAccess<T>(
  context: Context,
  selector: LeaseSelector,
  { signal: callerSignal, isAlone, timeoutMs, onVerified, ...details }: AccessOptions,
  work: Work<T>,
): Promise<T> {
  throwIfAborted(callerSignal);
  const activeRun = await ActiveRun.open(context, selector, { ...details, signal: callerSignal }, isAlone);
  onVerified?.(activeRun);
  const { token, hostedSession } = activeRun.lease;
  const signal = eitherSignal(activeRun.signal, callerSignal);
  const later: HelperNotes['later'] = (task) =>
    withAccess(context, { token }, { purpose: 'look', isTidying: true }, (next) =>
      next.helper.alone(async () => task(next)),
    );
  const access: DeviceAccess = {
    get device() {
      return activeRun.lease.device;
    },
    signal,
    helper: Object.assign(helperNotes(context, activeRun, signal), { later }),
    appium: async () => (await import('../lease/appium-notes.js')).appiumNotes(activeRun),
    confirm: () => activeRun.confirmInput(),
    async relocate() {
      const { lease } = activeRun;
      await locateLeased(context.registry, driverFor(lease.device, context), lease, signal);
      await activeRun.heartbeat.confirm();
    },
    addUndo: (step) => activeRun.addUndo(step),
    get upkeep() {
      return activeRun.lease.notes.upkeep ?? {};
    },
    changeUpkeep: (change) => activeRun.changeUpkeep(change),
    async runTool(path, args, options) {
      const { runToolUnderLease } = await import('./tool.js');
      return runToolUnderLease(context, token, [path, ...args], {
        ...options,
        signal,
        purpose: details.purpose,
      });
    },
  };
  try {
    // A group ends with the first of its sessions that idles out.
    const isHostedGroup = hostedSession && activeRun.lease.group;
    const leases = isHostedGroup
      ? await activeRun.update((lease, { state }) => groupOf(state, lease))
      : [activeRun.lease];
    const recentMs = Math.min(RECENT_MS, (hostedSession?.idleMs ?? 0) / 10);
    await Promise.all(leases.map((lease) => touchSession(context, lease, recentMs)));
    const waitedMs = isAlone ? await awaitDevice(context, activeRun, signal, timeoutMs) : 0;
    return await work(access, activeRun, waitedMs);
  } catch (error) {
    // The hub's word that a session is gone ends its lease for everybody.
    if (hasCode(error, 'LEASE_LOST'))
      await touchSession(context, activeRun.lease).catch(ignoring('asking the hub'));
    throw error;
  } finally {
    await activeRun.close();
  }
}
