/** A lease that was taken with `--yield-after` ends once it has been idle for that long, if somebody waits for its device. */
import { formatDuration } from '../../../base/time.js';
import { CLEANUP_MS } from '../../../base/timings.js';
import type { DeviceLease, Run, Waiter } from '../../../registry/state.js';
import { isSetAside } from '../devices/set-aside.js';
import { endLease, expire, isSupervised } from '../expire.js';
import { leaseOn, numberOf, storedLease } from '../leases.js';
import { describeOwner } from '../owners.js';
import type { Transaction } from '../transaction.js';
import { isKept } from './kept-places.js';
import { keysFor } from './wanted-devices.js';

/** Since a command or an action last ran under the lease. Undefined while one runs. */
export function idleTime(transaction: Transaction, lease: DeviceLease): number | undefined {
  const { acquiredAt, renewedAt = acquiredAt, usedAt = renewedAt, runs } = lease;
  const isInUse = runs.some(({ id, purpose }) => purpose !== 'gate' && isSupervised(transaction, lease, id));
  return isInUse ? undefined : Math.max(0, transaction.now - usedAt);
}

/** A silent adb call through the gate counts, and so does what a command left in the background. A tunnel does not. */
function isCommand({ purpose, supervisor, isTidying }: Run): boolean {
  return !isTidying && (purpose !== 'gate' || supervisor !== undefined);
}

/** From when the lease gives way, unless it is used again. Undefined if it does not, as things stand. */
export function givesWayAt({ state }: Transaction, lease: DeviceLease): number | undefined {
  // A command on another device of the group is a command under the lease too.
  const { holder, runs, job, ended, acquiredAt, usedAt = acquiredAt } = storedLease(state, lease);
  if (holder.yieldAfterMs === undefined || ended || job || runs.some(isCommand)) return undefined;
  return Math.max(usedAt, holder.keptUntil ?? 0) + holder.yieldAfterMs;
}

/** Ends no more leases than this waiter needs, and none unless that gets it all its devices. `inSight` are the keys that it could claim. */
export function endIdleLeases(transaction: Transaction, waiter: Waiter, inSight: string[]): void {
  const { state, now } = transaction;
  if (!state.leases.some(({ holder }) => holder.yieldAfterMs !== undefined)) return;
  const due = inSight
    .filter((key) => !waiter.holds?.includes(key))
    .flatMap((key) => {
      const lease = leaseOn(state, key);
      const at = lease && givesWayAt(transaction, lease);
      return lease && at !== undefined && now >= at ? { key, lease, at } : [];
    })
    .sort((a, b) => a.at - b.at);
  if (due.length === 0) return;
  const promised = comingToSeniors(transaction, waiter);
  const chosen: DeviceLease[] = [];
  for (const need of waiter.needs) {
    const wants = keysFor(state, need).filter((key) => inSight.includes(key));
    const coming = wants.filter((key) => !promised.has(key) && isComing(transaction, key));
    const lacking = Math.max(0, need.count - coming.length);
    const idle = due.filter(({ key }) => wants.includes(key));
    if (idle.length < lacking) return;
    chosen.push(...idle.slice(0, lacking).map(({ lease }) => lease));
  }
  for (const lease of chosen) {
    if (storedLease(state, lease).ended) continue;
    const idle = formatDuration(idleTime(transaction, lease) ?? 0);
    const why = `it had been idle for ${idle}, and with --yield-after ${formatDuration(lease.holder.yieldAfterMs ?? 0)} it gives way to a waiter`;
    const by = describeOwner(waiter.owner);
    endLease(transaction, lease, { reason: 'yielded', by, why, device: numberOf(lease) });
  }
  if (chosen.length > 0) expire(transaction);
}

/** Whether the device is free, or will be soon. */
function isComing({ state, now }: Transaction, key: string): boolean {
  const lease = leaseOn(state, key);
  return lease ? lease.ended !== undefined && now < lease.ended.at + CLEANUP_MS : !isSetAside(state, key);
}

/** A kept place may never come back, so no lease is ended on its account. */
function comingToSeniors(transaction: Transaction, waiter: Waiter): Set<string> {
  const { state } = transaction;
  const promised = new Set<string>();
  const isLeft = (key: string): boolean => !promised.has(key) && isComing(transaction, key);
  for (const senior of state.queue.slice(0, state.queue.indexOf(waiter))) {
    if (isKept(senior) || senior.unresponsive) continue;
    for (const need of senior.needs)
      for (const key of keysFor(state, need).filter(isLeft).slice(0, need.count)) promised.add(key);
  }
  return promised;
}
