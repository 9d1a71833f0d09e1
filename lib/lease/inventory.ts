/** Puts what the drivers found together with what the leases say. */
import {
  type DeviceInfo,
  type FoundDevice,
  isPooled,
  mayBeSameDevice,
  withoutInstance,
} from '../base/device.js';
import type { Lease, State } from '../registry/state.js';

export function leaseOn(state: State, key: string): Lease | undefined {
  return state.leases.find((lease) => mayBeSameDevice(lease.device.key, key));
}

/** When a leased AVD turns out to have a second instance, the lease is tied to the one at its address. */
export function reconcile(state: State, found: readonly FoundDevice[]): void {
  for (const { device } of found) {
    const bareKey = withoutInstance(device.key);
    if (bareKey === device.key) continue;
    const lease = state.leases.find(
      (each) => each.device.key === bareKey && each.device.deviceId === device.deviceId,
    );
    if (lease) lease.device = device;
  }
}

/** A leased device that is away, or cannot say who it is, is still worth waiting for. */
export function withAbsentDevices(state: State, seen: readonly FoundDevice[]): FoundDevice[] {
  // A leased AVD that has stopped keeps its address. Unless it is the pool's, its holder brings it back.
  const isLeftDown = ({ device, status }: FoundDevice): boolean =>
    device.kind === 'emulator' &&
    status === 'stopped' &&
    state.leases.some((lease) => lease.device.key === device.key);
  const found = seen.flatMap((each) => {
    if (!isLeftDown(each)) return each;
    return isPooled(each.device)
      ? { ...each, device: (leaseOn(state, each.device.key) as Lease).device }
      : [];
  });
  const absent = state.leases
    .filter(({ ended }) => ended?.retryAt === undefined)
    .map((lease) => lease.device)
    .filter(
      (leased) => !found.some(({ device }) => device.key === leased.key || isInstanceOf(leased, device)),
    );
  const standsIn = ({ device, status }: FoundDevice): boolean =>
    status === 'offline' &&
    absent.some(({ deviceId, host }) => deviceId === device.deviceId && host === device.host);
  return [
    ...found.filter((each) => !standsIn(each)),
    ...absent.map((device): FoundDevice => ({ device, status: 'offline' })),
  ];
}

function isInstanceOf(leased: DeviceInfo, device: DeviceInfo): boolean {
  return withoutInstance(leased.key) === device.key && leased.deviceId === device.deviceId;
}
