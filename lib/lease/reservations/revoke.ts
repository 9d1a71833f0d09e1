/** `release --force` and `--take-over`, for a device that another registry has lent. */
import { describeClaim, describeDevice, type FoundDevice } from '../../base/device.js';
import { DeviceLeaseError, messageOf } from '../../base/errors.js';
import type { Context } from '../context.js';
import { type Revocation, rivalsHere } from '../rules/devices/reservations.js';
import { preview } from '../transact.js';
import { thisUser } from './entry.js';
import { deviceInName, ReservationFolder } from './folder.js';

/**
 * Ends the lease: the next command under it finds the revocation, and fails. The device stays reserved until the lease's
 * processes are gone. Only a registry of this machine can be told, since a holder does not ask the device before each tap.
 */
export async function revokeOtherLease(
  { registry }: Context,
  { device, claim }: FoundDevice,
  { by, why }: Revocation,
): Promise<void> {
  const refusal = (problem: string): DeviceLeaseError =>
    new DeviceLeaseError(
      'DEVICE_IN_USE',
      `${describeDevice(device)} is held by ${claim && describeClaim(claim)}, ${problem}`,
      'Release it there, or wait for the lease to end.',
      { retryable: true },
    );
  if (!claim?.lease?.isHere) throw refusal('which cannot be told from here to give it up');
  const folder = new ReservationFolder(registry.reservationFolder as string);
  const text = JSON.stringify({ by: `${by} (${thisUser()}, in another registry)`, why });
  for (const rival of rivalsHere(await preview(registry), device)) {
    if (!rival.claim.lease?.expiresInMs) continue;
    try {
      folder.write(
        { device: deviceInName(device), registry: rival.registry, id: rival.id, part: 'revoked' },
        text,
      );
    } catch (error) {
      throw refusal(`which could not be told to give it up: ${messageOf(error)}`);
    }
  }
}
