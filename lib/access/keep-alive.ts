/** Renews a holder's lease, once or for a while. */

import { throwIfAborted, usageError } from '../base/errors.js';
import { Deadline, eitherSignal, formatDuration, until } from '../base/time.js';
import { Heartbeat } from '../lease/heartbeat.js';
import { touchSession } from '../lease/hosted.js';
import { extendReservation } from '../lease/reservations/reserve.js';
import { storedLease } from '../lease/rules/leases.js';
import { activeLeases, renewLease } from '../lease/rules/lifecycle.js';
import { transact } from '../lease/transact.js';
import { lookUp, processTable } from '../processes/table.js';
import type { LeaseCall } from './call.js';
import { type LeaseHandle, leasesOf, tokenOf } from './lease-handle.js';

const PID_POLL_MS = 500;

interface Renewal {
  ttl?: number;
  label?: string;
  /** How long from now the lease outlives the process that it would end with. */
  keepMs?: number;
}

/** A group is renewed as one. */
export async function renewHandle(
  { context, leaseHandle, signal }: LeaseCall,
  { ttl, label, keepMs }: Renewal = {},
): Promise<LeaseHandle> {
  throwIfAborted(signal);
  const renewed = await transact(context.registry, (transaction) =>
    activeLeases(transaction.state, tokenOf(leaseHandle), 'LEASE_LOST').map((lease) => {
      const stored = storedLease(transaction.state, lease);
      const { holder } = stored;
      if (label !== undefined) stored.label = label || undefined;
      if (keepMs) holder.keptUntil = Math.max(holder.keptUntil ?? 0, transaction.now + keepMs);
      return renewLease(transaction, lease, ttl);
    }),
  );
  const touched = await Promise.all(
    renewed.map(async (lease) => touchSession(context, await extendReservation(context, lease, signal))),
  );
  return Object.assign(leaseHandle, { lease: touched[0], group: leaseHandle.group && touched });
}

export async function keepRenewing(
  { for: forMs, whilePid, ttl }: { for: number; whilePid?: number; ttl?: number },
  call: LeaseCall,
): Promise<LeaseHandle> {
  const watched = whilePid === undefined ? undefined : processTable.get(whilePid);
  if (whilePid !== undefined && !watched)
    throw usageError(`no process has pid ${whilePid}`, 'Give --while-pid the id of a running process.');
  const name = leasesOf(await renewHandle(call, { ttl, keepMs: forMs }))
    .map(({ device }) => device.name)
    .join(' and ');
  call.notify(
    `keeping ${name} for ${formatDuration(forMs)}${watched ? `, or until pid ${whilePid} ends` : ''}`,
  );
  const heartbeat = new Heartbeat(call.context, call.leaseHandle.lease);
  const signal = eitherSignal(heartbeat.signal, call.signal);
  try {
    await until(new Deadline(forMs, signal), () => watched && !lookUp(watched), { everyMs: PID_POLL_MS });
  } finally {
    heartbeat.stop();
  }
  return renewHandle(call);
}
