/** An owner that asks for what it has gets it again. */
import {
  describeDevice,
  type FoundDevice,
  isDisposable,
  isForeign,
  type Platform,
} from '../../base/device.js';
import { DeviceLeaseError, usageError } from '../../base/errors.js';
import { findRebooted, findSameDevice } from '../../base/same-device.js';
import type { DeviceLease } from '../../registry/state.js';
import { mismatch } from './fit.js';
import { whyAbsent } from './inventory.js';
import { storedDevice, storedLease } from './leases.js';
import { renewLease } from './lifecycle.js';
import { describeOwner } from './owners.js';
import { leaveQueue } from './queue/queue.js';
import { acquiredLeases } from './reach.js';
import type { Granted, Request } from './request.js';
import type { Transaction } from './transaction.js';

/** Undefined if the owner has nothing on these platforms. */
export function reacquire(
  transaction: Transaction,
  request: Request,
  platforms: Platform[],
  known: FoundDevice[],
  found: FoundDevice[],
): Granted | undefined {
  const own = platforms.map((platform) => acquiredLeases(transaction.state, request.owner, platform));
  const [first, ...rest] = own.flat();
  if (!first) return undefined;
  const { count = 1 } = request.group ?? {};
  const isSameGroup = !request.group || first.group?.size === count * platforms.length;
  if (!isSameGroup || own.some(({ length }) => length !== count))
    throw usageError(
      `${describeOwner(request.owner)} already holds ${own
        .flat()
        .map(({ device }) => describeDevice(device))
        .join(' and ')}`,
      'Ask with the same --count and --platform, release it first, or name another lease with --as.',
    );
  const renew = (lease: DeviceLease): Granted => renewOne(transaction, request, lease, known, found);
  return { ...renew(first), others: request.group && rest.map(renew) };
}

function renewOne(
  transaction: Transaction,
  request: Request,
  lease: DeviceLease,
  known: FoundDevice[],
  found: FoundDevice[],
): Granted {
  // What has not said who it is stays in the list, since it may be the leased phone, hanging.
  const unclaimed = found.filter(({ device, silence }) => silence || device.key === lease.device.key);
  const sameKey = known.filter(({ device }) => device.key === lease.device.key);
  const current =
    lease.device.kind === 'phone'
      ? (findSameDevice(lease.device, sameKey) ?? findRebooted(lease.device, unclaimed))
      : sameKey[0];
  const alreadyHeld = `${describeOwner(request.owner)} already holds ${describeDevice(lease.device)}`;
  if (request.exclusive) {
    throw new DeviceLeaseError(
      'DEVICE_IN_USE',
      alreadyHeld,
      'Release it first, or leave out --exclusive to share it.',
    );
  }
  const isStale = request.criteria.fresh && !lease.device.isFresh;
  const difference = isStale
    ? 'is not a throw-away device'
    : mismatch(isDisposable(lease.device) ? lease.device : (current?.device ?? lease.device), {
        ...request.criteria,
        platform: lease.device.platform,
      });
  if (difference) {
    throw usageError(
      `${alreadyHeld}, which ${difference}`,
      'An owner has one acquired lease on each platform. Release it first, or name another with --as.',
    );
  }
  const stored = storedLease(transaction.state, lease);
  if (lease.owner.agent === request.owner.agent) {
    // The session has been resumed, or has asked from where its process can be seen.
    stored.holder.endsWhenIdle = undefined;
    stored.holder.process = request.endsWith?.process ?? stored.holder.process;
  }
  leaveQueue(transaction, request.id);
  if (current && !isDisposable(lease.device)) storedDevice(transaction.state, lease).device = current.device;
  // An agent's server joins a lease on the terms that it has.
  const { label, maxHoldMs, ttlMs, yieldAfterMs }: Partial<Request> =
    request.holder === 'agent' ? {} : request;
  const formerLabel = label && label !== lease.label ? (lease.label ?? '') : undefined;
  stored.label = label ?? lease.label;
  stored.deferredRelease = undefined;
  stored.holder.yieldAfterMs = yieldAfterMs ?? lease.holder.yieldAfterMs;
  // Whoever has just been told that the device is theirs must not lose it for being idle.
  stored.usedAt = transaction.now;
  if (maxHoldMs)
    stored.endsAt = Math.min(lease.endsAt ?? Number.POSITIVE_INFINITY, transaction.now + maxHoldMs);
  const renewed = renewLease(transaction, lease, ttlMs);
  const { device } = renewed;
  const { status = 'offline', problem } = current ?? {};
  const isAway = status === 'offline' || status === 'unusable';
  return {
    lease: renewed,
    isNew: false,
    formerLabel,
    status,
    // No listing here shows a hosted device or another host's, nor a throw-away emulator as itself.
    problem:
      isAway && !isDisposable(device) && !isForeign(device, transaction.machine.host)
        ? (problem ?? whyAbsent(device, found))
        : undefined,
  };
}
