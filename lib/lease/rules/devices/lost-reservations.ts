/** A lease ends with its reservation, and a reservation with its lease's clean-up. */
import { type Claim, type DeviceInfo, describeOtherHolder } from '../../../base/device.js';
import type { DeviceLease } from '../../../registry/state.js';
import { endLease } from '../expire.js';
import { findDeviceLease, numberOf } from '../leases.js';
import type { Transaction } from '../transaction.js';
import { uncleanAfter } from './records.js';
import { isReservable, rivalsHere } from './reservations.js';

export function loseTo(transaction: Transaction, lease: DeviceLease, claim: Claim): void {
  const by = describeOtherHolder(claim);
  const why = 'another registry has lent the device';
  endLease(transaction, lease, { reason: 'forced', by, why, device: numberOf(lease) });
}

/** Ends the leases that another registry has taken back, or whose devices it has reserved after us. Says whether there were any. */
export function endOverruledLeases(transaction: Transaction): boolean {
  const { state, machine } = transaction;
  let hasEnded = false;
  for (const { token, id, takenAt = Infinity, leftOn } of state.reservations ?? []) {
    const lease = !leftOn && findDeviceLease(state, token);
    if (!lease || lease.ended || !isReservable(transaction, lease.device)) continue;
    const revocation = machine.reservations?.revocationOf(id);
    const later = rivalsHere(transaction, lease.device, id).find((each) => (each.takenAt ?? 0) > takenAt);
    if (revocation)
      endLease(transaction, lease, { reason: 'forced', ...revocation, device: numberOf(lease) });
    else if (later) loseTo(transaction, lease, later.claim);
    hasEnded ||= Boolean(revocation ?? later);
  }
  return hasEnded;
}

/** Drops the reservations that are over. One with a copy stays on record while that lasts, for a drain to remove it. */
export function dropReservations({ state, now }: Transaction, devices: Map<string, DeviceInfo>): void {
  const all = state.reservations ?? [];
  const kept = all.filter((reservation) => {
    const { token, id, onDevice } = reservation;
    if (!reservation.leftOn && (findDeviceLease(state, token) || uncleanAfter(state, token))) return true;
    reservation.leftOn ??= devices.get(id);
    // The next copy on that device has this one among those to remove.
    const isHandedOn = all.some((other) => other.onDevice?.stale.includes(id));
    return reservation.leftOn && onDevice && !onDevice.isRefused && now < onDevice.until && !isHandedOn;
  });
  state.reservations = kept.length > 0 ? kept : undefined;
}
