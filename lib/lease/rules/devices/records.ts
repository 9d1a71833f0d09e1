/** The record that each device has beside the leases, and what keeps a device from being granted. */
import { type DeviceInfo, isDisposable, mayBeSameDevice } from '../../../base/device.js';
import type { Cleanup, DeviceRecord, State } from '../../../registry/state.js';
import { leaseOn } from '../leases.js';

/** Of the devices that nothing depends on, the longest unused are forgotten beyond this many. */
export const MAX_IDLE_RECORDS = 200;

/** The record of a device that is still to be cleaned up after its last lease. Every device that is set aside is one. */
export type UncleanDevice = DeviceRecord & { cleanup: Cleanup };

/** Makes the record if there is none. One that stays empty is dropped at the commit. */
export function recordOf({ devices }: State, key: string): DeviceRecord {
  devices[key] ??= { undo: [] };
  return devices[key];
}

export function recordKey(device: DeviceInfo): string {
  return isDisposable(device) ? `${device.key} ${device.deviceId}` : device.key;
}

export function uncleanDevices({ devices }: State): UncleanDevice[] {
  return Object.values(devices).filter((record): record is UncleanDevice => record.cleanup !== undefined);
}

/** By the key in its clean-up, which follows the device when it has to be told from a twin. */
export function uncleanDevice(state: State, key: string): UncleanDevice | undefined {
  return uncleanDevices(state).find(({ cleanup }) => mayBeSameDevice(cleanup.device.key, key));
}

/** By the token that the device had in its last lease. */
export function uncleanAfter(state: State, token: string): UncleanDevice | undefined {
  return uncleanDevices(state).find(({ cleanup }) => cleanup.token === token);
}

export function isTaken(state: State, key: string): boolean {
  return leaseOn(state, key) !== undefined || uncleanDevice(state, key) !== undefined;
}

/** Each device that is leased or unclean, once, in the stored object that has its key and address. */
export function takenDevices(state: State): { token: string; device: DeviceInfo; retryAt?: number }[] {
  const cleanups = uncleanDevices(state).map(({ cleanup }) => cleanup);
  const leased = state.leases.flatMap(({ devices }) => devices);
  return [...leased.filter(({ token }) => !cleanups.some((each) => each.token === token)), ...cleanups];
}

export function forgetIdleRecords({ devices, leases }: State): void {
  const leased = new Set(leases.flatMap((lease) => lease.devices.map(({ device }) => recordKey(device))));
  const idle: [key: string, usedAt: number][] = [];
  for (const [key, record] of Object.entries(devices)) {
    const { undo, cleanup, setAside, lastHolder, launch, started, created, strayRuns } = record;
    if (cleanup || setAside || launch || started || strayRuns || created !== undefined) continue;
    if ((record.builds || record.pendingInstalls || record.shared) && leased.has(key)) continue;
    // Steps that wait for a boot are the last to go.
    if (undo.length > 0) idle.push([key, Number.MAX_SAFE_INTEGER]);
    else if (lastHolder) idle.push([key, lastHolder.at]);
    else if (record.leftovers) idle.push([key, Number.MAX_SAFE_INTEGER]);
    else delete devices[key];
  }
  if (idle.length <= MAX_IDLE_RECORDS) return;
  for (const [key] of idle.sort((a, b) => a[1] - b[1]).slice(0, -MAX_IDLE_RECORDS)) delete devices[key];
}
