/** Which leases end with a coding agent's session. One that a person may be using is left to its TTL. */
import type { DeviceLease, Lease, Owner } from '../../registry/state.js';
import { isSupervised } from './expire.js';
import { storedLease } from './leases.js';
import { releaseLease } from './lifecycle.js';
import { acquiredLeases } from './reach.js';
import type { Transaction } from './transaction.js';

function reasonToKeep(transaction: Transaction, lease: Lease): string | undefined {
  // That may be another session's server.
  if (lease.holder.kind === 'agent') return 'it ends with the MCP server that took it';
  if (lease.holder.isFromTerminal) return 'it was acquired at a terminal';
  if (transaction.now < (lease.holder.keptUntil ?? 0))
    return 'keep-alive says that a person is testing on it';
  if (lease.runs.some(({ id, purpose }) => purpose !== 'gate' && isSupervised(transaction, lease, id)))
    return 'a command is running under the lease';
  return undefined;
}

export function releaseUnattended(
  transaction: Transaction,
  owner: Owner,
): { lease: DeviceLease; keptFor?: string }[] {
  const outcomes = acquiredLeases(transaction.state, owner).map((lease) => ({
    lease,
    keptFor: reasonToKeep(transaction, storedLease(transaction.state, lease)),
  }));
  for (const { lease, keptFor } of outcomes) if (!keptFor) releaseLease(transaction, lease);
  return outcomes;
}
