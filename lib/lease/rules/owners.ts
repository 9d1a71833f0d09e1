/** Who leases belong to, and what is remembered of each owner. */
import type { Platform } from '../../base/device.js';
import type { Holder, Owner, OwnerRecord, State } from '../../registry/state.js';

/** Every command reads and writes the whole state, so its memory of the past is kept short. */
export const MAX_OWNERS = 200;

export function sameOwner(a: Owner, b: Owner): boolean {
  return a.id === b.id && a.name === b.name && a.agent === b.agent;
}

/** The owner as a person in its worktree would be. What the worktree's sessions share, such as its Metro, is that one's. */
export function withoutAgent({ id, name }: Owner): Owner {
  return { id, name };
}

/** Only for people to read. Two owners may have the same description. */
export function describeOwner({ id, name, agent }: Owner): string {
  return `${id}${name === undefined ? '' : ` as ${name}`}${agent === undefined ? '' : ` [${agent}]`}`;
}

/** Whether such a lease is for its process alone. Any other is an acquired lease, which its owner's commands find. */
export function isSession(kind: Holder['kind']): boolean {
  return kind === 'session' || kind === 'maintenance';
}

export function findOwner(state: State, owner: Owner): OwnerRecord | undefined {
  return state.owners.find((record) => sameOwner(record.owner, owner));
}

/** The device's key. A new session of an agent goes back to the device that its worktree last had. */
export function lastDeviceOf(state: State, owner: Owner, platform: Platform): string | undefined {
  return (
    findOwner(state, owner)?.lastDevice[platform] ??
    findOwner(state, withoutAgent(owner))?.lastDevice[platform]
  );
}

/** A worktree's own record has the port that its agents' and its named leases share. */
function isRecordFor(holder: Owner, recorded: Owner): boolean {
  return sameOwner(holder, recorded) || sameOwner({ id: holder.id }, recorded);
}

/** The owner's record, made the most recent. The longest absent owners without a lease are forgotten. */
export function touchOwner(state: State, owner: Owner): OwnerRecord {
  const record = findOwner(state, owner) ?? { owner, lastDevice: {} };
  const others = state.owners.filter((other) => other !== record);
  if (others.length >= MAX_OWNERS) {
    const idle = others.findIndex(
      (other) => !state.leases.some((lease) => isRecordFor(lease.owner, other.owner)),
    );
    if (idle >= 0) others.splice(idle, 1);
  }
  state.owners = [...others, record];
  return record;
}
