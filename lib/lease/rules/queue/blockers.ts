/** What a waiter is waiting for, in words. */

import {
  type Claim,
  type DeviceInfo,
  describeClaim,
  describeDevice,
  describeOtherHolder,
  type OtherLease,
  type Platform,
} from '../../../base/device.js';
import { DeviceLeaseError } from '../../../base/errors.js';
import { plural, quote } from '../../../base/text.js';
import { formatDuration } from '../../../base/time.js';
import type { DeviceLease } from '../../../registry/state.js';
import { explainObjections, isUnrequestedPhone } from '../fit.js';
import { describeOwner } from '../owners.js';
import { noneFits } from '../refusals.js';
import type { Blocker, Busy, Request } from '../request.js';

const MAX_BLOCKERS_SHOWN = 8;

function describeHolder(lease: Pick<DeviceLease, 'owner' | 'label'> & Partial<DeviceLease>): string {
  const owner = describeOwner(lease.owner);
  const pid = lease.holder?.process?.pid;
  const details = [lease.label, pid && `pid ${pid}`].filter(Boolean).join(', ');
  return details ? `${owner} (${details})` : owner;
}

function deviceFlag({ kind, name, deviceId }: DeviceInfo): string {
  return `--device ${quote(kind === 'emulator' ? name : deviceId)}`;
}

/** For a device that is set aside. */
export function waysOut(device: DeviceInfo): string {
  const flag = deviceFlag(device);
  return `device-lease recover ${flag} tries again; acquire ${flag} --as-is takes it as it is.`;
}

export function describeWanted({ group }: Request, platform: Platform): string {
  if (!group) return `an ${platform} device`;
  return (group.platforms ?? [platform]).map((each) => plural(group.count, `${each} device`)).join(' and ');
}

function describeUse({ idleMs, givesWayAt }: Blocker, now: number): string {
  if (idleMs === undefined) return 'in use';
  if (givesWayAt === undefined) return `idle for ${formatDuration(idleMs)}`;
  const when = givesWayAt > now ? ` in ${formatDuration(givesWayAt - now)}` : '';
  return `idle for ${formatDuration(idleMs)}, giving way to a waiter${when}`;
}

function whyTaken(blocker: Blocker, now: number): string | undefined {
  const { lease, unclean, awaited, forbidden, keptFor } = blocker;
  if (keptFor?.offer)
    return `is kept for ${describeHolder(keptFor)}, who asked earlier and has ${formatDuration(keptFor.offer.until - now)} to ask again`;
  if (lease && forbidden?.length)
    return `is draining after ${describeHolder(lease)}, until another user's pid ${forbidden.join(', ')} ends`;
  if (unclean?.setAside)
    return `is set aside: ${unclean.setAside.problem}. ${waysOut(unclean.cleanup.device)}`;
  if (lease && !lease.ended)
    return `is held by ${describeHolder(lease)}, expiring in ${formatDuration(lease.expiresAt - now)}, ${describeUse(blocker, now)}`;
  const last = lease ?? unclean?.cleanup;
  const until = awaited?.length ? `, until pid ${awaited.join(', ')} is resumed or ended` : '';
  return last && `is draining after ${describeHolder(last)}${until}`;
}

function whyLentElsewhere(claim: Claim): string {
  const { isWaiting, expiresInMs } = claim.lease as OtherLease;
  if (isWaiting) return `is promised to an earlier waiter, ${describeOtherHolder(claim)}`;
  return `is held by ${describeClaim(claim)}${expiresInMs > 0 ? `, expiring in ${formatDuration(expiresInMs)}` : ''}`;
}

function describeBlocker(blocker: Blocker, { criteria, group }: Request, now: number): string {
  const { device, lease, unclean, status, problem, claim } = blocker;
  const subject = describeDevice((lease ?? unclean?.cleanup ?? blocker).device);
  if (claim?.lease && (!lease || lease.ended)) return `${subject} ${whyLentElsewhere(claim)}`;
  const taken = whyTaken(blocker, now);
  if (taken) return `${subject} ${taken}`;
  if (status === 'offline') return `${subject} ${problem ?? 'cannot be listed'}`;
  if (claim && criteria.device === undefined)
    return `${subject} is claimed by ${describeClaim(claim)}; --device takes it all the same`;
  if (status === 'booting')
    return device.hosted ? 'a parallel is in use outside this registry' : `${subject} is booting`;
  if (status === 'stopped' && device.kind === 'emulator')
    return `${subject} is stopped, and as many run as pool.maxRunning allows`;
  return `${subject} ${group ? 'is not held' : 'is promised to an earlier waiter'}`;
}

export function describeBlockers({ blockers, found, now }: Busy, request: Request): string[] {
  const { criteria } = request;
  // What is attached over the network may turn out to be an emulator, and so is waited for, but mostly it is a phone.
  const isWanted = ({ device }: Pick<Blocker, 'device'>): boolean =>
    criteria.device !== undefined || !isUnrequestedPhone(device, criteria);
  const wanted = blockers.filter(isWanted);
  const lines = wanted.slice(0, MAX_BLOCKERS_SHOWN).map((each) => `  ${describeBlocker(each, request, now)}`);
  if (wanted.length > lines.length) lines.push(`  and ${wanted.length - lines.length} more`);
  if (lines.length > 0) return lines;
  if (blockers.length > 0) return ['  the attached devices are still being asked what they are'];
  const troubled = found.filter(isWanted).filter(({ status, problem }) => status === 'offline' && problem);
  return ['  every fitting device has gone away', ...explainObjections(troubled, criteria)];
}

/** `fault` is why the devices could not be listed the last time. */
export function stayedBusy(busy: Busy, request: Request, fault?: DeviceLeaseError): DeviceLeaseError {
  const { waitMs, criteria } = request;
  if (busy.blockers.length > 0 && busy.blockers.every(({ silence }) => silence))
    return noneFits(busy.found, criteria);
  return new DeviceLeaseError(
    'DEVICE_IN_USE',
    [
      request.group
        ? `${describeWanted(request, busy.platform)} were not free at once${waitMs > 0 ? ` in ${formatDuration(waitMs)}` : ''}:`
        : `no ${busy.platform} device ${waitMs > 0 ? `came free in ${formatDuration(waitMs)}` : 'is free'}:`,
      ...describeBlockers(busy, request),
      ...(fault ? [`  the devices cannot be listed: ${fault.message}`] : []),
    ],
    [nextStep(busy, request), ...takeOverHint(busy, request)].join(' '),
    { retryable: true },
  );
}

function nextStep({ keepsPlace, place }: Busy, { criteria }: Request): string {
  if (keepsPlace)
    return `Ask again within five minutes to keep your place in the queue, which is place ${place}.`;
  // The other device that an agent finds may well be somebody's phone.
  return `Queue for one with --wait${criteria.isForAgent ? '' : ', or choose another device'}.`;
}

/** Only a person is told, since an agent would do as it is told. It names the device that has been idle for longest. */
export function takeOverHint(
  { blockers }: Busy,
  { isFromTerminal, group, criteria, takeOver }: Request,
): string[] {
  if (!isFromTerminal || group || criteria.fresh || criteria.provider || takeOver !== undefined) return [];
  const [idlest] = blockers
    .filter(({ lease, status }) => lease && !lease.ended && status !== 'offline')
    .sort((a, b) => (b.idleMs ?? -1) - (a.idleMs ?? -1));
  if (!idlest) return [];
  const flag = criteria.device === undefined ? `${deviceFlag(idlest.device)} ` : '';
  return [`If you need it now, add: ${flag}--take-over --reason 'why'`];
}
