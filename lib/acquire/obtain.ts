/** From a request to a lease on a device that is ready. */

import { describeClaim, describeDevice, type FoundDevice, isPooled, type Platform } from '../base/device.js';
import { discover } from '../drivers/discover.js';
import type { HostedOptions } from '../drivers/hosted/providers.js';
import { ANSWER_MS, type DeviceProbes, QUICK_ANSWER_MS, withProbes } from '../drivers/probes.js';
import { withClaims } from '../lease/claims.js';
import type { Context } from '../lease/context.js';
import { drainAbandoned } from '../lease/drain.js';
import { borrow } from '../lease/rules/borrow.js';
import { hasAnothersApps } from '../lease/rules/devices/leftovers.js';
import { strayWarnings } from '../lease/rules/devices/stray-runs.js';
import { isSession, lastDeviceOf } from '../lease/rules/owners.js';
import { acquiredLeases } from '../lease/rules/reach.js';
import type { Granted, Request } from '../lease/rules/request.js';
import type { Transaction } from '../lease/rules/transaction.js';
import { clearToolHomes } from '../lease/tool-folders.js';
import { preview, transact } from '../lease/transact.js';
import { waitForDevice } from '../lease/wait.js';
import type { DeviceLease, Owner } from '../registry/state.js';
import type { BootSettings } from './booting.js';
import { handOver } from './hand-over.js';
import { StuckDialog } from './hang-dialog.js';
import type { Hosting } from './hosted/hosting.js';
import type { AcquireInput } from './options.js';
import { idleObstacle } from './pool/capacity.js';
import type { FailedBoot } from './pool/failed-boots.js';
import { tendPool } from './pool/idle.js';
import { NotUndone } from './preparation.js';
import { wantsIphones } from './wanted-iphones.js';

/** How long a device that is slow to answer may delay somebody who would take another. */
const FIRST_LISTING_MS = 300;

type Options = HostedOptions & BootSettings & Pick<AcquireInput, 'keepApps' | 'onQueued'>;

export interface Obtained {
  /** One, or those of a group. */
  leases: DeviceLease[];
  /** False when the owner already had them. */
  isNew: boolean;
  /** They are those of a wrapper around the caller. */
  isBorrowed: boolean;
  formerLabel?: string;
  alsoUsedBy: Record<string, string>;
  /** Starts the devices or the sessions, if that is wanted. The caller renews the leases meanwhile. */
  prepare(): Promise<DeviceLease[]>;
  /** The pool members that `prepare` could not boot, and the devices that it found stuck or could not clean. */
  failedBoots: FailedBoot[];
}

export async function obtainLease(context: Context, request: Request, options: Options): Promise<Obtained> {
  const { criteria, holder, exclusive, callerRun, waitMs } = request;
  await context.registry.migrate?.({ waitMs, signal: options.signal });
  const mayBorrow = isSession(holder) && !exclusive && callerRun;
  const borrowed = mayBorrow
    ? await transact(context.registry, (transaction) => borrow(transaction, request))
    : [];
  const isBorrowed = borrowed.length > 0;
  if (!isBorrowed) await drainAbandoned(context);
  // An owner that has its lease already needs no upload and no slot.
  const hosting =
    criteria.provider && !isBorrowed && !hasLease(await preview(context.registry), request, criteria.platform)
      ? await (await import('./hosted/hosting.js')).prepareHosting(context, request, options)
      : undefined;
  const grants: Granted[] = isBorrowed
    ? borrowed.map((lease) => ({
        lease,
        isNew: false,
        status: lease.device.kind === 'simulator' ? 'stopped' : 'running',
      }))
    : await withProbes(FIRST_LISTING_MS, async (probes) => {
        const first = await queueFor(context, request, probes, hosting, options);
        return [first, ...(first.others ?? [])];
      });
  const keptApps = (options.keepApps ?? context.config.defaults?.keepApps) || undefined;
  const failedBoots: FailedBoot[] = [];
  const boot = async (lease: DeviceLease, isNew: boolean): Promise<DeviceLease> =>
    isNew
      ? (await import('./pool/failed-boots.js')).bootOrSetAside(context, lease, options, (each) =>
          failedBoots.push(each),
        )
      : (await import('./booting.js')).bootLeased(context, lease.token, options);
  const prepareOne = async ({ lease, isNew, status, problem, claim }: Granted): Promise<DeviceLease> => {
    if (isNew) await clearLeftovers(context, lease);
    if (claim) context.notify(`${lease.device.name} is also in use by ${describeClaim(claim)}`);
    if (problem) warnOfAbsence(context, lease, problem);
    if (hosting && isNew) return hosting.start(lease);
    if (lease.device.hosted && !isBorrowed)
      return (await import('./hosted/hosted-session.js')).rejoin(context, lease, options);
    const needsCleaning =
      status === 'stopped' &&
      isNew &&
      !request.asIs &&
      hasAnothersApps((await preview(context.registry)).state, lease, keptApps);
    const boots = status === 'stopped' && shouldBoot(context, request, lease, { isBorrowed, needsCleaning });
    const ready = boots ? await boot(lease, isNew) : lease;
    if (lease.device.kind === 'simulator' && (status === 'running' || status === 'booting'))
      await (await import('./booting.js')).awaitSimulator(context, lease.token, options);
    if (isBorrowed) return ready;
    // A pool emulator that is not started here has an address, and so runs.
    const isUp =
      boots || (isNew ? status !== 'stopped' || lease.device.kind === 'emulator' : status === 'running');
    return handOver(
      context,
      { lease: ready, isNew, status: isUp ? 'running' : 'stopped' },
      { restore: request.restore, keptApps, asIs: isNew && request.asIs, signal: options.signal },
    ).catch((error: unknown) => {
      if (error instanceof StuckDialog || (isNew && error instanceof NotUndone))
        failedBoots.push({ lease, error });
      throw error;
    });
  };
  const { isNew, formerLabel } = grants[0] as Granted;
  const leases = grants.map(({ lease }) => lease);
  const alsoUsedBy = Object.fromEntries(
    grants.flatMap(({ lease, claim }) => (claim ? [[lease.token, describeClaim(claim)]] : [])),
  );
  return {
    leases,
    isNew,
    formerLabel,
    alsoUsedBy,
    isBorrowed,
    failedBoots,
    prepare: () => Promise.all(grants.map(prepareOne)),
  };
}

async function queueFor(
  context: Context,
  request: Request,
  probes: DeviceProbes,
  hosting: Hosting | undefined,
  { signal, onQueued }: Options,
): Promise<Granted> {
  // The devices are listed again and again, and what goes wrong with that is said once.
  const said = new Set<string>();
  const notify: Context['notify'] = (message) => {
    if (!said.has(String(message))) context.notify(message);
    said.add(String(message));
  };
  const list = (criteria: Request['criteria']): Promise<FoundDevice[]> =>
    criteria.provider
      ? (hosting?.slots() ?? Promise.resolve([]))
      : candidates({ ...context, notify }, { ...request, criteria }, probes);
  if (request.asIs) {
    const found = await withProbes(ANSWER_MS, (own) =>
      discover(context, request.criteria.platform, own, false),
    );
    const taken = await (await import('./set-aside.js')).takeAsIs(context, request, found, signal);
    if (taken) return taken;
  }
  const whileWaiting: Context['notify'] = (message, topic) => {
    context.notify(message, topic);
    if (topic === 'queue') onQueued?.(request.owner);
  };
  return waitForDevice({ ...context, notify: whileWaiting }, request, { discover: list, probes, signal });
}

function warnOfAbsence({ notify }: Context, { device }: DeviceLease, problem: string): void {
  const cure = device.kind === 'emulator' ? 'device-lease recover brings it back' : 'Bring it back';
  notify([
    `the leased ${describeDevice(device)} ${problem}`,
    `${cure}, or device-lease release lets you acquire another.`,
  ]);
}

/** Deals with what the last holder left on this machine. */
async function clearLeftovers(context: Context, lease: DeviceLease): Promise<void> {
  const transaction = await preview(context.registry);
  await clearToolHomes(context, transaction);
  await tendPool(context, transaction);
  for (const warning of strayWarnings(transaction, lease)) context.notify(warning);
}

function shouldBoot(
  { notify }: Context,
  { criteria, holder }: Request,
  { device }: DeviceLease,
  { isBorrowed, needsCleaning }: { isBorrowed: boolean; needsCleaning: boolean },
): boolean {
  const { kind, name, isFresh, deviceId, hosted } = device;
  // After a wait, an emulator that has an address is only made sure of.
  if (hosted || (kind === 'emulator' && criteria.boot === false && deviceId)) return false;
  // simctl uninstalls nothing from a simulator that is shut down.
  const boots = isFresh || (criteria.boot ?? (needsCleaning || isSession(holder) || kind === 'emulator'));
  if (!boots) notify(`${name} is not running. Start it with: device-lease boot`);
  else if (kind === 'simulator' && !isBorrowed) notify(`booting ${name}`);
  return boots;
}

function hasLease({ state }: Transaction, { owner, holder }: Request, platform?: Platform): boolean {
  return !isSession(holder) && acquiredLeases(state, owner, platform).length > 0;
}

/** The devices that there are, after an idle pool emulator has made way if it must. */
async function candidates(context: Context, request: Request, probes: DeviceProbes): Promise<FoundDevice[]> {
  const { criteria, maxRunning, owner } = request;
  const list = (): Promise<FoundDevice[]> =>
    discover(context, criteria.platform, probes, wantsIphones(context.registry, request)).then((found) =>
      withClaims(context, found),
    );
  const isAsking = (devices: FoundDevice[]): boolean => devices.some(({ silence }) => silence === 'brief');
  let found = await list();
  if (
    isAsking(found) &&
    probes.patienceMs < QUICK_ANSWER_MS &&
    (await missesUsualDevice(context, owner, found))
  ) {
    probes.patienceMs = QUICK_ANSWER_MS;
    found = await list();
  }
  if (isAsking(found) || !found.some(({ device }) => device.kind === 'emulator' && isPooled(device)))
    return found;
  const transaction = await preview(context.registry);
  // In a group of both platforms, no simulator makes up for an emulator that cannot start.
  const wanted: Request['criteria'] = request.group?.platforms
    ? { ...criteria, platform: 'android' }
    : criteria;
  const idle = hasLease(transaction, request, 'android')
    ? undefined
    : idleObstacle(transaction, found, wanted, maxRunning, request.group?.count);
  if (!idle) return found;
  context.notify(`shutting down the idle ${idle.device.name}, to make way for another emulator`);
  await (await import('./pool/members.js')).retire(context, idle, {});
  return list();
}

/** The owner's last device has its app and its login, and so is worth a little longer. */
async function missesUsualDevice(
  { registry }: Context,
  owner: Owner,
  found: FoundDevice[],
): Promise<boolean> {
  const key = lastDeviceOf((await preview(registry)).state, owner, 'android');
  return key !== undefined && !found.some(({ device }) => device.key === key);
}
