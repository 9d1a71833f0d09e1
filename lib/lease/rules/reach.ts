/** Which acquired leases an owner's commands, tools and gate reach. */
import { kindOfAgent } from '../../base/agent-variables.js';
import { PLATFORMS, type Platform } from '../../base/device.js';
import type { DeviceLease, Lease, Owner, State } from '../../registry/state.js';
import { deviceLeases } from './leases.js';
import { isSession } from './owners.js';

/** On each platform, the owner's own lease. An agent that has none there shares the one that a person took in its worktree. */
export function acquiredLeases(state: State, owner: Owner, platform?: Platform): DeviceLease[] {
  const standing = state.leases.filter(({ ended, holder }) => !ended && !isSession(holder.kind));
  const own = standing.filter((lease) => isOwnLease(lease, owner));
  const reached =
    owner.agent === undefined
      ? [own]
      : [own, ofSameKind(standing, owner), standing.filter((lease) => isPersons(lease, owner))];
  const chosen = (platform ? [platform] : PLATFORMS).flatMap(
    (each) =>
      reached
        .map((leases) => leases.flatMap(deviceLeases).filter(({ device }) => device.platform === each))
        .find((leases) => leases.length > 0) ?? [],
  );
  const order = standing.flatMap(({ devices }) => devices.map(({ token }) => token));
  return chosen.sort((a, b) => order.indexOf(a.token) - order.indexOf(b.token));
}

/** Whether the lease would be behind the owner's gate, if the owner had no other. */
export function mayReach(lease: Lease, owner: Owner): boolean {
  return isOwnLease(lease, owner) || isPersons(lease, owner) || ofSameKind([lease], owner).length > 0;
}

function isOwnLease({ owner: its }: Lease, owner: Owner): boolean {
  if (its.agent !== owner.agent || its.name !== owner.name) return false;
  // Codex's tool calls name the folder that it started in, wherever its commands run, so its thread alone decides.
  return its.id === owner.id || (owner.agent?.startsWith('codex:') === true && [its, owner].every(isFolder));
}

/** In a shared registry a folder has its host's name before it. */
export function isFolder({ id }: Owner): boolean {
  return /^([^/:]+:)?\//.test(id);
}

/** An MCP server whose host we do not know has no session either, but it is no person. */
function isPersons({ owner: its, holder }: Lease, { id, name }: Owner): boolean {
  return its.agent === undefined && holder.kind === 'worktree' && its.id === id && its.name === name;
}

/**
 * Where a sandbox hides the session, only the kind of agent is known. Such a caller reaches the leases of the worktree's
 * one session of that kind, and the sessions of that kind reach what it took.
 */
function ofSameKind(leases: Lease[], { id, name, agent }: Owner): Lease[] {
  if (agent === undefined) return [];
  const kind = kindOfAgent(agent);
  const alike = leases.filter(
    ({ owner }) => owner.id === id && owner.name === name && owner.agent && kindOfAgent(owner.agent) === kind,
  );
  if (agent !== kind) return alike.filter(({ owner }) => owner.agent === kind);
  return new Set(alike.map(({ owner }) => owner.agent)).size === 1 ? alike : [];
}
