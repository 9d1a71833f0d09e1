import { describeDevice, type FoundDevice } from '../../../base/device.js';
import { usageError } from '../../../base/errors.js';
import { isSetAside } from '../devices/set-aside.js';
import { endLease, expire } from '../expire.js';
import { leaseOn, numberOf } from '../leases.js';
import { describeOwner } from '../owners.js';
import type { Request } from '../request.js';
import type { Transaction } from '../transaction.js';
import { leaveQueue } from './queue.js';

export const HAND_OVER_MS = 3 * 60_000;

/**
 * How much longer than `--wait` a request may queue. The old holder's processes must stop, and the device be cleaned
 * up, whatever that says. A device that is away or set aside has no holder to wait for.
 */
export function extraWaitMs({ state }: Transaction, request: Request, ready: FoundDevice[]): number {
  const isComing = ({ device }: FoundDevice): boolean => !isSetAside(state, device.key);
  return request.takeOver !== undefined && ready.some(isComing)
    ? Math.max(0, HAND_OVER_MS - request.waitMs)
    : 0;
}

/**
 * For a waiter that stands first in the queue, and has been offered nothing. Its place and the lease's end are one
 * commit, so the device goes to nobody else.
 */
export function takeOver(transaction: Transaction, request: Request, ready: FoundDevice[]): void {
  const { state } = transaction;
  const leases = ready
    .filter(({ device }) => !isSetAside(state, device.key))
    .map(({ device }) => leaseOn(state, device.key));
  // One that is draining will do as well, and so will one that an earlier take-over is about to claim.
  const [only, second] = leases.every((lease) => lease && !lease.ended) ? leases : [];
  if (second) {
    leaveQueue(transaction, request.id);
    const choices = leases.flatMap((lease) =>
      lease ? `  ${describeDevice(lease.device)} is held by ${describeOwner(lease.owner)}` : [],
    );
    throw usageError(
      ['several fitting devices are held:', ...choices],
      'Say which to take over, with --device.',
    );
  }
  if (!only) return;
  const by = describeOwner(request.owner);
  endLease(transaction, only, { reason: 'forced', by, why: request.takeOver, device: numberOf(only) });
  expire(transaction);
}
