/** Between a grant and its holder: what earlier leases left is put back, and the holder is told what it gets. */

import { withAccess } from '../access/access.js';
import { ignoring } from '../base/debug.js';
import { describeDevice, isDisposable, isIphone } from '../base/device.js';
import { DeviceLeaseError, normalizeError, throwIfAborted } from '../base/errors.js';
import { eitherSignal, formatDuration } from '../base/time.js';
import type { DeviceAccess } from '../drivers/access.js';
import { platformDriver } from '../drivers/index.js';
import { type Settings, type StateAtGrant, unusualIn, writableIn } from '../drivers/settings.js';
import { runUndoSteps } from '../lease/cleanups.js';
import type { Context } from '../lease/context.js';
import { recordKey, recordOf } from '../lease/rules/devices/records.js';
import { describeOwner, sameOwner, withoutAgent } from '../lease/rules/owners.js';
import type { Granted, Request } from '../lease/rules/request.js';
import type { Transaction } from '../lease/rules/transaction.js';
import { saveSettings } from '../lease/rules/undo-steps.js';
import { withLease } from '../lease/transact.js';
import type { HandOver } from '../registry/notes.js';
import type { DeviceLease } from '../registry/state.js';
import { dismissHangDialog } from './hang-dialog.js';

/** The most that a look at the settings may add to a plain grant. */
const QUICK_ANSWER_MS = 5000;

const settingsOf = (context: Context, access: DeviceAccess): Promise<Settings> =>
  platformDriver(access.device.platform, context).settings(access);

/** Resolves to the lease as it is afterwards. Without `restore`, only what cannot be undone makes it fail. */
export async function handOver(
  context: Context,
  { restore, asIs }: Request,
  { lease, isNew, status }: Granted,
  signal?: AbortSignal,
): Promise<DeviceLease> {
  const { token, device } = lease;
  if (device.hosted || !(isNew || restore)) return lease;
  const isRunning = status !== 'stopped';
  const hasSettings = !isIphone(device);
  if (restore && !hasSettings)
    context.notify(`the settings of ${device.name} cannot be read, so --restore puts none back`);
  const saves = restore === true && hasSettings && !isDisposable(device);
  if (saves && !isRunning) context.notify(`${device.name} is not running, so --restore has nothing to go by`);
  if (isNew) await finishEarlierLeases(context, token, { isRunning, asIs, signal });
  const atGrant =
    isRunning && hasSettings && (isNew || saves) ? await look(context, lease, saves, signal) : undefined;
  if (!isNew) return lease;
  if (atGrant?.hungProcess && !asIs) await dismissHangDialog(context, lease, atGrant.hungProcess, signal);

  const tell = (transaction: Transaction, current: DeviceLease): DeviceLease => {
    current.notes.grantedOnDevice = atGrant?.clock;
    if (atGrant?.instrumentations?.length)
      current.notes.foundRunning = atGrant.instrumentations.map(({ id }) => id);
    current.notes.handOver = newsFor(transaction, current, atGrant);
    return current;
  };
  const told =
    (await withLease(context.registry, token, tell).catch(ignoring('noting the hand-over'))) ?? lease;
  if (told.notes.handOver) context.notify(describeHandOver(told, told.notes.handOver));
  return told;
}

/** Does the undo steps that had to wait because the device was shut down. If one fails, it stays for the next clean-up. */
export async function finishEarlierLeases(
  context: Context,
  token: string,
  { isRunning = true, asIs, signal }: { isRunning?: boolean; asIs?: boolean; signal?: AbortSignal },
): Promise<void> {
  const left = await withLease(context.registry, token, ({ state }, { device }) => {
    const key = recordKey(device);
    if (asIs) recordOf(state, key).undo = [];
    return { key, steps: state.devices[key]?.undo ?? [] };
  }).catch((error: unknown) => {
    // A lease that is over has no holder to protect.
    if (normalizeError(error).code !== 'LEASE_LOST') throw error;
  });
  if (!left?.steps.length || !isRunning) return;
  await withAccess(
    context,
    { token },
    { purpose: 'action', isAlone: true, signal },
    async (access, activeRun) => {
      const { device } = access;
      await access.confirm();
      const { postponed, untilBoot, error } = await runUndoSteps(context, left.steps, {
        device,
        signal: access.signal,
      });
      await activeRun.update((_, { state }) => {
        recordOf(state, left.key).undo = [...postponed, ...untilBoot];
      });
      if (error)
        failing(
          `what an earlier holder left on ${describeDevice(device)} could not be undone`,
          access.signal,
        )(error);
    },
  );
}

function failing(what: string, signal: AbortSignal | undefined): (error: unknown) => never {
  return (error) => {
    throwIfAborted(signal);
    const { code, message } = normalizeError(error);
    throw new DeviceLeaseError(
      code === 'ACTION_FAILED' ? 'TOOL_FAILED' : code,
      `${what}: ${message}`,
      'Acquire again, or see device-lease list.',
      {
        retryable: true,
      },
    );
  };
}

async function look(
  context: Context,
  { token, device }: DeviceLease,
  saves: boolean,
  signal?: AbortSignal,
): Promise<StateAtGrant | undefined> {
  const limit = saves ? signal : eitherSignal(AbortSignal.timeout(QUICK_ANSWER_MS), signal);
  const looking = withAccess(
    context,
    { token },
    { purpose: 'look', signal: limit },
    async (access, activeRun) => {
      const settings = await settingsOf(context, access);
      const atGrant = await settings.readAtGrant(saves);
      if (!saves) return atGrant;
      const writable = writableIn(settings, atGrant.readings);
      if (Object.keys(writable).length === 0) throw new DeviceLeaseError('TOOL_FAILED', 'it tells none', '');
      await activeRun.update((lease, { state }) => saveSettings(state, lease, writable));
      return atGrant;
    },
  );
  if (saves)
    return looking.catch(
      failing(`--restore could not read the settings of ${describeDevice(device)}`, signal),
    );
  const atGrant = await looking.catch(ignoring('reading the settings'));
  throwIfAborted(signal);
  return atGrant;
}

function newsFor(
  { state }: Transaction,
  { device, owner }: DeviceLease,
  atGrant?: StateAtGrant,
): HandOver | undefined {
  const last = state.devices[recordKey(device)]?.lastHolder;
  const lastHolder = last && !sameOwner(withoutAgent(last.owner), withoutAgent(owner)) ? last : undefined;
  const unusual = unusualIn(atGrant?.readings ?? {});
  if (atGrant?.instrumentations?.length)
    unusual.instrumentation = atGrant.instrumentations.map(({ runner }) => runner).join(' and ');
  return lastHolder || Object.keys(unusual).length > 0 ? { lastHolder, unusual } : undefined;
}

function describeHandOver({ device, acquiredAt }: DeviceLease, { lastHolder, unusual }: HandOver): string {
  const { label, at = 0 } = lastHolder ?? {};
  const settings = Object.entries(unusual).map((entry) => entry.join(' '));
  const parts = [
    lastHolder &&
      `was last held by ${describeOwner(lastHolder.owner)}${label ? ` (${label})` : ''}, ${formatDuration(Math.max(0, acquiredAt - at))} ago`,
    settings.length > 0 && `has unusual settings: ${settings.join(', ')}`,
  ];
  return `${device.name} ${parts.filter(Boolean).join(', and ')}`;
}
