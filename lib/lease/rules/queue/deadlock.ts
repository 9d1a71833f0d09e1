/** Waiters that hold what the others want would all wait until their time is up. */
import { DeviceLeaseError } from '../../../base/errors.js';
import type { Waiter } from '../../../registry/state.js';
import { leaseOn } from '../leases.js';
import { describeOwner } from '../owners.js';
import type { Transaction } from '../transaction.js';
import { isDead } from './kept-places.js';
import { leaveQueue } from './queue.js';
import { keysFor, wantsOf } from './wanted-devices.js';

/** Throws if this waiter is the youngest in a ring. The others can go on once its wrapper has ended. */
export function refuseDeadlock(transaction: Transaction, waiter: Waiter): void {
  const { state } = transaction;
  const stuck = waiter.holds ? stuckWaiters(transaction) : [];
  const holdersFor = (each: Waiter): Waiter[] =>
    stuck.filter((other) => other !== each && other.holds?.some((key) => wantsOf(state, each).includes(key)));
  const reachedFrom = (start: Waiter): Set<Waiter> => {
    const reached = new Set(holdersFor(start));
    for (const each of reached) for (const next of holdersFor(each)) reached.add(next);
    return reached;
  };
  const ring = stuck.includes(waiter)
    ? [...reachedFrom(waiter)].filter((each) => reachedFrom(each).has(waiter))
    : [];
  if (ring.length === 0 || ring.some((other) => other.joinedAt > waiter.joinedAt)) return;
  leaveQueue(transaction, waiter.id);
  const names = (keys: string[], word: string): string =>
    keys.flatMap((key) => leaseOn(state, key)?.device.name ?? []).join(word);
  const lines = ring.map((each) => {
    const { owner, holds = [] } = each;
    const wanted = wantsOf(state, each).filter((key) => !holds.includes(key));
    return `  ${describeOwner(owner)} (pid ${each.process.pid}) holds ${names(holds, ' and ')}, and waits for ${names(wanted, ' or ')}`;
  });
  throw new DeviceLeaseError(
    'DEVICE_IN_USE',
    ['deadlock: these wait for each other, and this one came last:', ...lines],
    'Ask for all the devices at once, as in device-session --count 2. Nothing is held while that waits.',
  );
}

/** Those that lack a device even if everybody else lets go, and so will not let go themselves. */
function stuckWaiters({ state, machine }: Transaction): Waiter[] {
  let stuck = state.queue.filter(
    (each) => each.holds && !each.mayWantMore && !each.unresponsive && !isDead(machine, each),
  );
  for (let before = -1; stuck.length !== before; ) {
    before = stuck.length;
    const pinned = new Set(stuck.flatMap(({ holds = [] }) => holds));
    stuck = stuck.filter((each) =>
      each.needs.some((need) => keysFor(state, need).filter((key) => !pinned.has(key)).length < need.count),
    );
  }
  return stuck;
}
