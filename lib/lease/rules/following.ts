/** The rules for a leased device that has moved or rebooted. */
import { type DeviceInfo, describeDevice, mayBeSameDevice } from '../../base/device.js';
import { DeviceLeaseError } from '../../base/errors.js';
import { haveSameKeyAndName, isSameBoot, sharesAddress } from '../../base/same-device.js';
import type { DeviceLease, State } from '../../registry/state.js';
import { takenDevices } from './devices/records.js';
import { everyDeviceLease, storedDevice } from './leases.js';
import { describeOwner } from './owners.js';
import type { Transaction } from './transaction.js';

/** `found` has the key of the lease that would take it for its own. */
export function isAnothersPhone(state: State, found: DeviceInfo): boolean {
  return takenDevices(state).some(
    ({ device }) => isSameBoot(device, found) && !mayBeSameDevice(device.key, found.key),
  );
}

/** Notes a device's new address or boot. Refused if the device found there may be somebody else's. */
export function followDevice({ state }: Transaction, lease: DeviceLease, seen: DeviceInfo): void {
  const leased = storedDevice(state, lease);
  const { device } = leased;
  // A phone's key may have been told from a twin's since the caller read it.
  const found = device.kind === 'phone' ? { ...seen, key: device.key } : { ...seen };
  if (device.poolPrefix) found.poolPrefix = device.poolPrefix;
  const others = takenDevices(state).filter((other) => other !== leased);
  if (
    !mayBeSameDevice(device.key, seen.key) ||
    others.some((other) => mayBeSameDevice(other.device.key, found.key)) ||
    isAnothersPhone(state, found)
  ) {
    throw new DeviceLeaseError(
      'REFUSED',
      `${describeDevice(found)} is not the leased ${device.name}`,
      'Release this lease and acquire again.',
    );
  }
  // Any other device at that address fails the proof of the lease that stands there. A twin may pass it.
  const neighbour = everyDeviceLease(state).find(
    (other) =>
      other.token !== lease.token &&
      !other.ended &&
      haveSameKeyAndName(other.device, found) &&
      sharesAddress(other.device, found),
  );
  if (neighbour && device.kind === 'phone' && !sharesAddress(device, found)) {
    throw new DeviceLeaseError(
      'REFUSED',
      `the leased ${device.name} has moved to ${found.deviceId}, where ${describeOwner(neighbour.owner)} has leased its twin`,
      'Tell them, and then run device-lease acquire again to follow it.',
    );
  }
  leased.device = found;
}
