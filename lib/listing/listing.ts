import {
  type DeviceDescription,
  deviceDescription,
  type LeaseDescription,
  type LeaseInfo,
  leaseDescription,
  leaseInfo,
} from '../access/lease-info.js';
import { tendPool } from '../acquire/pool/idle.js';
import {
  type Claim,
  type DeviceInfo,
  type FoundDevice,
  isForeign,
  isPooled,
  type Platform,
} from '../base/device.js';
import { hasCode } from '../base/errors.js';
import { isoTime } from '../base/time.js';
import { discover } from '../drivers/discover.js';
import type { DeviceProbes } from '../drivers/probes.js';
import { recordTwins } from '../lease/address.js';
import { withClaims } from '../lease/claims.js';
import type { Context } from '../lease/context.js';
import { takenDevices, type UncleanDevice, uncleanDevice } from '../lease/rules/devices/records.js';
import { type Criteria, isNeverLent, mismatch } from '../lease/rules/fit.js';
import { reconcile, whyAbsent, withAbsentDevices } from '../lease/rules/inventory.js';
import { everyDeviceLease, leaseOn } from '../lease/rules/leases.js';
import { idleTime } from '../lease/rules/queue/giving-way.js';
import { keepPlacesOfDead, placeHolding } from '../lease/rules/queue/kept-places.js';
import { devicesNeededBy } from '../lease/rules/queue/wanted-devices.js';
import type { Priority } from '../lease/rules/request.js';
import type { Transaction } from '../lease/rules/transaction.js';
import { preview } from '../lease/transact.js';
import type { DeviceLease, Waiter } from '../registry/state.js';

export interface ListedLease extends LeaseDescription {
  heldMs: number;
  /** Since a command or an action last ran under it. Null while one runs. */
  idleMs: number | null;
  /** It ends after being idle for this long, if somebody waits. */
  yieldAfterMs: number | null;
}

export interface ListedDevice extends DeviceDescription {
  /** `excluded` devices are listed under `neverLend`, and `claimed` ones have a `claim` and no lease. A `kept` one is free, and held for a kept place. More states may come. */
  state:
    | 'free'
    | 'leased'
    | 'draining'
    | 'set-aside'
    | 'booting'
    | 'offline'
    | 'excluded'
    | 'claimed'
    | 'kept';
  running: boolean;
  /** It is a physical phone, which is lent only to those who ask for one. */
  onRequest: boolean;
  /** The kept place that it is held for, and until when. */
  keptFor: { owner: string; as: string | null; until: string } | null;
  lease: ListedLease | null;
  /** Another tool that is using it, outside our leases. */
  claim: Claim | null;
  /** Why it is offline or set aside. */
  problem: string | null;
}

export interface ListedWaiter {
  owner: string;
  as: string | null;
  agent: string | null;
  priority: Priority;
  /** How many devices it waits for. */
  count: number;
  label: string | null;
  platform: Platform;
  /** `kept`: its call has ended, and the place waits for the next. */
  state: 'waiting' | 'kept';
  /** Null for a kept place. */
  pid: number | null;
  since: string;
  /** When a kept place is lost. */
  keptUntil: string | null;
  /** False once it has let a free device pass, or was stopped. It then holds none until it asks again. */
  holdsDevices: boolean;
}

export interface HeldLease extends Omit<LeaseInfo, 'token'> {}

export interface Listing {
  devices: ListedDevice[];
  /** One for each leased device, as `acquire` gives it but without its token. */
  leases: HeldLease[];
  queue: ListedWaiter[];
}

/** Only the devices that `--device` and `--ios-family` would mean. */
type Narrowing = Pick<Criteria, 'device' | 'iosFamily'>;

export async function listIn(
  context: Context,
  platform?: Platform,
  only?: Narrowing,
  probes?: DeviceProbes,
): Promise<Listing> {
  const discovery = discover(context, platform, probes);
  await Promise.allSettled([discovery]);
  const transaction = await preview(context.registry);
  // A machine with no tools of its own may still hold hosted devices, or watch other hosts'.
  const found = await discovery.catch((error: unknown) => {
    if (hasCode(error, 'TOOL_NOT_FOUND') && (context.name || takenDevices(transaction.state).length > 0))
      return [];
    throw error;
  });
  await recordTwins(context.registry, found);
  await tendPool(context, transaction);
  return buildListing(transaction, await withClaims(context, found), platform, context.config, only);
}

export function buildListing(
  transaction: Transaction,
  found: FoundDevice[],
  platform: Platform | undefined,
  { neverLend, defaults }: Context['config'] = {},
  only: Narrowing = {},
): Listing {
  const { state, machine } = transaction;
  const isListed = (device: DeviceInfo): boolean =>
    !mismatch(device, { ...only, platform, provider: device.hosted?.provider });
  keepPlacesOfDead(transaction, state.queue);
  const devices = withAbsentDevices(state, reconcile(state, found))
    .filter(({ device, status }) => status !== 'unusable' && isListed(device))
    .filter(({ device, status }) => device.kind !== 'emulator' || status !== 'stopped' || isPooled(device))
    // No driver here sees another host's device, or a hosted one.
    .map(
      (each): FoundDevice =>
        each.status === 'offline' && (each.device.hosted || isForeign(each.device, machine.host))
          ? { ...each, status: 'running' }
          : each,
    )
    .map(({ device, status, problem, claim }): ListedDevice => {
      const lease = leaseOn(state, device.key);
      const unclean = uncleanDevice(state, device.key);
      const kept = placeHolding(state, device.key);
      const usual = stateOf(status, lease, unclean, claim);
      const isExcluded = !lease && !unclean && isNeverLent(device, neverLend);
      return {
        ...deviceDescription(device),
        state: isExcluded ? 'excluded' : kept && usual === 'free' ? 'kept' : usual,
        onRequest: device.kind === 'phone' && !device.hosted && !defaults?.allowPhysical,
        keptFor: kept?.offer
          ? { owner: kept.owner.id, as: kept.owner.name ?? null, until: isoTime(kept.offer.until) }
          : null,
        running: status === 'running',
        lease: lease ? listedLease(transaction, lease) : unclean ? lastLease(transaction, unclean) : null,
        claim: claim ?? null,
        problem:
          unclean?.setAside?.problem ?? problem ?? (status === 'offline' ? whyAbsent(device, found) : null),
      };
    });
  const queue = state.queue
    .filter((waiter) => !platform || waiter.platform === platform)
    .map((waiter) => listedWaiter(waiter));
  const leases = everyDeviceLease(state)
    .filter(({ ended, device }) => !ended && isListed(device))
    .map((lease): HeldLease => {
      const { token: _, ...held } = leaseInfo(lease);
      return held;
    });
  return { devices, leases, queue };
}

export function listedLease(transaction: Transaction, lease: DeviceLease): ListedLease {
  const { now } = transaction;
  return {
    ...leaseDescription(lease),
    heldMs: Math.max(0, now - lease.acquiredAt),
    idleMs: idleTime(transaction, lease) ?? null,
    yieldAfterMs: lease.holder.yieldAfterMs ?? null,
  };
}

/** The one after which the device has yet to be cleaned up. */
function lastLease({ now }: Transaction, { cleanup }: UncleanDevice): ListedLease {
  return {
    ...leaseDescription({ ...cleanup, expiresAt: cleanup.endedAt }),
    heldMs: Math.max(0, now - cleanup.acquiredAt),
    idleMs: Math.max(0, now - cleanup.endedAt),
    yieldAfterMs: null,
  };
}

export function listedWaiter(waiter: Waiter): ListedWaiter {
  return {
    owner: waiter.owner.id,
    as: waiter.owner.name ?? null,
    agent: waiter.owner.agent ?? null,
    priority: waiter.priority === 'take-over' ? 'high' : waiter.priority,
    count: devicesNeededBy(waiter),
    label: waiter.label ?? null,
    platform: waiter.platform,
    state: waiter.isKept ? 'kept' : 'waiting',
    pid: waiter.isKept ? null : waiter.process.pid,
    keptUntil: waiter.isKept ? isoTime(waiter.deadline) : null,
    holdsDevices: !waiter.unresponsive,
    since: isoTime(waiter.joinedAt),
  };
}

function stateOf(
  status: FoundDevice['status'],
  lease: DeviceLease | undefined,
  unclean: UncleanDevice | undefined,
  claim?: Claim,
): ListedDevice['state'] {
  if (unclean || lease?.ended) return unclean?.setAside ? 'set-aside' : 'draining';
  if (status === 'booting' || lease?.runs.some(({ purpose }) => purpose === 'boot')) return 'booting';
  if (status === 'offline' || (status === 'stopped' && lease?.device.kind === 'emulator')) return 'offline';
  if (lease) return 'leased';
  return claim ? 'claimed' : 'free';
}
