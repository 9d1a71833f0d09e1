/** Starts a leased device, or brings a wedged one back. */

import type { LeaseCall } from '../access/call.js';
import { renewHandle } from '../access/keep-alive.js';
import { type DeviceDescription, type LeaseInfo, leaseInfo } from '../access/lease-info.js';
import { describeDevice } from '../base/device.js';
import { DeviceLeaseError, hasCode } from '../base/errors.js';
import type { Recovery } from '../drivers/fleet.js';
import { reserveAfterBoot } from '../lease/reservations/reserve.js';
import { addToHistory, subjectOf } from '../lease/rules/history.js';
import { type LeaseSelector, selectLeases } from '../lease/rules/select.js';
import type { Transaction } from '../lease/rules/transaction.js';
import { transact } from '../lease/transact.js';
import { bootLeased, withFleet } from './booting.js';
import { handOver } from './hand-over.js';
import { prepareMetro } from './metro/lead.js';

export async function bootHeld({ window }: { window?: boolean }, call: LeaseCall): Promise<LeaseInfo> {
  const { context, leaseHandle, signal } = call;
  if (leaseHandle.lease.hostedSession) return leaseInfo((await renewHandle(call)).lease);
  leaseHandle.lease = await bootLeased(context, leaseHandle.lease.token, { window, signal });
  // An acquire that was killed has not noted which apps to spare.
  const { handedOver, keptApps: noted } = leaseHandle.lease.notes;
  const keptApps = (!handedOver && !noted && context.config.defaults?.keepApps) || undefined;
  leaseHandle.lease = await handOver(
    context,
    { lease: leaseHandle.lease, isNew: false, status: 'running' },
    { keptApps, signal },
  );
  await prepareMetro(context, leaseHandle.lease, { signal });
  return leaseInfo(leaseHandle.lease);
}

export async function recoverHeld(
  { reboot = false, window }: { reboot?: boolean; window?: boolean },
  { context, leaseHandle, signal }: LeaseCall,
): Promise<LeaseInfo & { recovery: Recovery }> {
  const { lease, how } = await withFleet(
    context,
    leaseHandle.lease.token,
    { window, signal },
    (fleet, access) => fleet.recover(access, reboot),
  );
  leaseHandle.lease = lease;
  await reserveAfterBoot(context, lease.token, signal);
  if (how !== 'nothing')
    await transact(context.registry, ({ state, now }) =>
      addToHistory(state, { at: now, type: 'recovered', ...subjectOf(lease), reason: how }),
    );
  return { ...leaseInfo(lease), recovery: how };
}

export function validateHeld(transaction: Transaction, selector: LeaseSelector): void {
  try {
    selectLeases(transaction, selector);
  } catch (error) {
    if (!hasCode(error, 'LEASE_NOT_HELD')) throw error;
    throw new DeviceLeaseError(
      'DEVICE_NOT_FOUND',
      `no device called ${selector.device} is set aside, and ${error.message}`.split('\n'),
      'Name a device of yours, or one that device-lease list shows as set aside.',
    );
  }
}

export function describeRecovery({ recovery, ...info }: DeviceDescription & { recovery: Recovery }): string {
  return `${describeDevice(info)} ${recovery === 'nothing' ? 'answers, and was left as it is; --reboot restarts it' : `was ${recovery}, and is ready`}`;
}
