/** Which lease is behind which of an owner's gates. */
import type { DeviceLease, GateName, Lease, ToolHome } from '../../registry/state.js';
import { deviceLeases, findLease } from './leases.js';
import { isSession, sameOwner } from './owners.js';
import { acquiredLeases, mayReach } from './reach.js';
import { ownHomes } from './tool-homes.js';
import type { Transaction } from './transaction.js';

function homesAt(transaction: Transaction, { owner, slot }: GateName): [ToolHome, Lease][] {
  return ownHomes(transaction).flatMap((home): [ToolHome, Lease][] => {
    const lease = home.gateSlot === slot ? findLease(transaction.state, home.token) : undefined;
    return lease && sameOwner(lease.owner, owner) ? [[home, lease]] : [];
  });
}

export function tokenBehind(transaction: Transaction, gate: GateName): string | undefined {
  if (gate.slot > 0) return homesAt(transaction, gate).find(([, lease]) => !lease.ended)?.[0].token;
  const lease = acquiredLeases(transaction.state, gate.owner).find(
    ({ device }) => device.server !== undefined,
  );
  return lease?.group?.token ?? lease?.token;
}

/** The ended leases whose commands were given this gate, and are still running. */
export function earlierLeasesAt(transaction: Transaction, gate: GateName): DeviceLease[] {
  const { state, machine } = transaction;
  const wrapped = homesAt(transaction, gate).map(([, lease]) => lease);
  // A lease under which only bare commands ran has no tool home, and may still have left a Gradle build.
  const wasForShells = (lease: Lease): boolean =>
    gate.slot === 0 &&
    mayReach(lease, gate.owner) &&
    !isSession(lease.holder.kind) &&
    lease.runs.some(({ purpose }) => purpose === 'build');
  return state.leases
    .filter((lease) => lease.ended && (wrapped.includes(lease) || wasForShells(lease)))
    .filter(({ runs }) => runs.some(({ tree, scope }) => tree && scope === machine.scope))
    .flatMap(deviceLeases);
}

/**
 * The gate for the commands of a tool home. The owner's acquired lease has the shells' gate. Any other lease, and a single
 * device of a group, borrows the lowest that is free, so that one session after another finds its build's daemon warm.
 */
export function gateFor(transaction: Transaction, home: ToolHome): GateName {
  const { owner } = findLease(transaction.state, home.token) as Lease;
  if (home.gateSlot === undefined) {
    let slot = tokenBehind(transaction, { owner, slot: 0 }) === home.token ? 0 : 1;
    while (slot > 0 && homesAt(transaction, { owner, slot }).length > 0) slot++;
    home.gateSlot = slot;
  }
  return { owner, slot: home.gateSlot };
}
