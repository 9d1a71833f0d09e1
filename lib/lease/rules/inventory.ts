/** Puts what the drivers found together with what the leases say. */

import { type DeviceInfo, type FoundDevice, isPooled, withoutInstance } from '../../base/device.js';
import { findSameDevice, isSameBoot, isSameDevice, twinKey } from '../../base/same-device.js';
import type { State } from '../../registry/state.js';
import { takenDevices } from './devices/records.js';
import { isSetAside } from './devices/set-aside.js';

/** Makes the keys of what was found agree with those of the leases, where devices share a name or a serial number. */
export function reconcile(state: State, found: readonly FoundDevice[]): FoundDevice[] {
  const namesakes = new Map<string, { device: DeviceInfo }[]>();
  for (const lease of takenDevices(state)) {
    const key = withoutInstance(lease.device.key);
    namesakes.set(key, [...(namesakes.get(key) ?? []), lease]);
  }
  return found.map((each) => {
    const leases = namesakes.get(withoutInstance(each.device.key)) ?? [];
    if (each.device.kind === 'phone') return { ...each, device: reconcilePhone(each.device, leases, found) };
    // When a leased AVD turns out to have a second instance, the lease is tied to the one at its address.
    const lease = leases.find(
      ({ device }) => !device.key.includes('#') && device.deviceId === each.device.deviceId,
    );
    if (lease && each.device.key.includes('#')) lease.device = each.device;
    return each;
  });
}

/** One that may or may not be the leased phone keeps the plain key, and so is not granted while that lease lasts. */
function reconcilePhone(
  seen: DeviceInfo,
  leases: { device: DeviceInfo }[],
  found: readonly FoundDevice[],
): DeviceInfo {
  const own =
    leases.find(({ device }) => isSameBoot(device, seen)) ??
    leases.find(({ device }) => isSameDevice(device, seen) && findSameDevice(device, found)?.device === seen);
  if (own && !own.device.key.includes('#')) own.device.key = seen.key;
  if (own) return { ...seen, key: own.device.key };
  if (leases.length === 0 || leases.some(({ device }) => device.name === seen.name)) return seen;
  for (const { device } of leases) if (!device.key.includes('#')) device.key = twinKey(device, device.name);
  return seen.key.includes('#') ? seen : { ...seen, key: twinKey(seen, seen.name) };
}

/** A leased device that is away, or cannot say who it is, is still worth waiting for. */
export function withAbsentDevices(state: State, seen: readonly FoundDevice[]): FoundDevice[] {
  const taken = takenDevices(state);
  const found = seen.flatMap((each) => {
    const { device, status } = each;
    const leftDown =
      device.kind === 'emulator' &&
      status === 'stopped' &&
      taken.find((other) => other.device.key === device.key);
    if (!leftDown) return each;
    // A leased AVD that has stopped keeps its address. Unless it is the pool's, its holder brings it back.
    return isPooled(device) ? { ...each, device: leftDown.device } : [];
  });
  const keys = new Set(found.map(({ device }) => device.key));
  const absent = taken
    .filter(({ device, retryAt }) => retryAt === undefined && !isSetAside(state, device.key))
    .map(({ device }) => device)
    .filter((leased) => !keys.has(leased.key) && !found.some(({ device }) => isInstanceOf(leased, device)));
  const standsIn = ({ device, status }: FoundDevice): boolean =>
    status === 'offline' &&
    absent.some(({ deviceId, host }) => deviceId === device.deviceId && host === device.host);
  return [
    ...found.filter((each) => !standsIn(each)),
    ...absent.map((device): FoundDevice => {
      // A throw-away emulator hides its AVD, which others may have, until it has answered.
      const isAwaited = device.isFresh && atAddressOf(device, found)?.silence === 'brief';
      return { device, status: 'offline', ...(isAwaited && { silence: 'brief' }) };
    }),
  ];
}

function isInstanceOf(leased: DeviceInfo, device: DeviceInfo): boolean {
  return withoutInstance(leased.key) === device.key && leased.deviceId === device.deviceId;
}

/** Whether a device that is listed as away has only not had its time to say who it is. */
export function isYetToAnswer({ device, status }: FoundDevice, found: readonly FoundDevice[]): boolean {
  return status === 'offline' && atAddressOf(device, found)?.silence === 'brief';
}

function atAddressOf({ deviceId, host }: DeviceInfo, found: readonly FoundDevice[]): FoundDevice | undefined {
  return found.find(({ device }) => device.deviceId === deviceId && device.host === host);
}

/** A leased device that hangs is still at its address, though it cannot say who it is. */
export function whyAbsent(device: DeviceInfo, found: readonly FoundDevice[]): string {
  return atAddressOf(device, found)?.problem ?? 'is away';
}

/**
 * To everybody else, another lease's throw-away emulator is its AVD, stopped: it will be gone before they could
 * have it. Its lease keeps that AVD from being granted meanwhile.
 */
export function withoutFreshInstances(state: State, found: readonly FoundDevice[]): FoundDevice[] {
  const instances = takenDevices(state)
    .map(({ device }) => device)
    .filter(({ isFresh, kind }) => isFresh && kind === 'emulator');
  const byKey = new Map<string, FoundDevice>();
  for (const each of found) {
    const isTheirs =
      each.status !== 'offline' &&
      instances.some(
        ({ deviceId, host }) =>
          deviceId !== '' && deviceId === each.device.deviceId && host === each.device.host,
      );
    const device = isTheirs
      ? { ...each.device, key: withoutInstance(each.device.key), deviceId: '' }
      : each.device;
    byKey.set(`${device.key} ${device.deviceId}`, isTheirs ? { device, status: 'stopped' } : each);
  }
  return [...byKey.values()];
}
