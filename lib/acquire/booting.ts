import { join } from 'node:path';
import { withAccess } from '../access/access.js';
import { type DeviceInfo, isPooled } from '../base/device.js';
import { registryFolder } from '../base/user-folders.js';
import { discover } from '../drivers/discover.js';
import type { BootAccess, Fleet } from '../drivers/fleet.js';
import { driverFor } from '../drivers/index.js';
import type { Context } from '../lease/context.js';
import { reserveAfterBoot } from '../lease/reservations/reserve.js';
import { recordStart } from '../lease/rules/devices/idle-devices.js';
import { launchedFor, recordLaunch, reserveAddress } from '../lease/rules/devices/launches.js';
import { forgetFailedBoot } from '../lease/rules/devices/set-aside.js';
import { followDevice } from '../lease/rules/following.js';
import { storedDevice } from '../lease/rules/leases.js';
import { activeLease } from '../lease/rules/lifecycle.js';
import { withRunLock } from '../lease/run-lock.js';
import { withLease } from '../lease/transact.js';
import type { DeviceLease } from '../registry/state.js';

export interface BootSettings {
  signal?: AbortSignal;
  /** Show an emulator's window. */
  window?: boolean;
}

/** Starts, restarts or stops the leased device, and puts on record what `work` says that it is now. */
export function withFleet<T extends { device: DeviceInfo }>(
  context: Context,
  token: string,
  { signal, window = false }: BootSettings,
  work: (fleet: Fleet, access: BootAccess) => Promise<T>,
): Promise<T & { lease: DeviceLease }> {
  const { pool = {} } = context.config;
  return withAccess(context, { token }, { purpose: 'boot', signal }, (access, activeRun) =>
    withRunLock(activeRun, 'boot', access, async () => {
      const bootAccess: BootAccess = Object.assign(access, {
        pool,
        window,
        logFolder: join(registryFolder(context.env), 'logs'),
        follow: (found) => activeRun.update((lease, transaction) => followDevice(transaction, lease, found)),
        launched: () => activeRun.update((lease, transaction) => launchedFor(transaction, lease)),
        reserve: (addresses) =>
          activeRun.update((lease, transaction) => reserveAddress(transaction, lease, addresses)),
        forgetAddress: () =>
          activeRun.update((lease, { state }) => {
            storedDevice(state, lease).device = { ...lease.device, deviceId: '' };
          }),
        recordLaunch: (process) =>
          activeRun.update((lease, transaction) => recordLaunch(transaction, lease, process)),
      } satisfies Partial<BootAccess>);
      const result = await work(await driverFor(access.device, context).fleet(), bootAccess);
      const lease = await activeRun.update((current, transaction) => {
        if (current.device.kind === 'phone') followDevice(transaction, current, result.device);
        else storedDevice(transaction.state, current).device = result.device;
        forgetFailedBoot(transaction.state, current.device.key);
        current.notes.look = undefined;
        return activeLease(transaction.state, token, 'LEASE_LOST');
      });
      return { ...result, lease };
    }),
  );
}

/** Starts the device unless it runs, and waits until it is ready. */
export async function bootLeased(
  context: Context,
  token: string,
  options: BootSettings,
): Promise<DeviceLease> {
  const boot = async (fleet: Fleet, access: BootAccess) => {
    if (await isStoppedPoolSimulator(context, access.device))
      await withLease(context.registry, token, recordStart);
    const { kind, isFresh, deviceId } = access.device;
    if (kind === 'simulator' && isFresh && deviceId === '')
      await (await import('./pool/templates.js')).cloneFresh(context, access);
    return { device: await fleet.boot(access) };
  };
  const { lease } = await withFleet(context, token, options, boot);
  await reserveAfterBoot(context, token, options.signal);
  return lease;
}

/** A simulator has no process of ours to show who started it. */
async function isStoppedPoolSimulator(context: Context, device: DeviceInfo): Promise<boolean> {
  if (device.kind !== 'simulator' || !isPooled(device)) return false;
  const found = await discover(context, 'ios', undefined, false);
  return found.some((each) => each.device.key === device.key && each.status === 'stopped');
}

/** For a leased simulator that is listed as Booted: resolves once it can be used. It starts nothing. */
export async function awaitSimulator(context: Context, token: string, options: BootSettings): Promise<void> {
  const { SimulatorFleet } = await import('../drivers/simulator/fleet.js');
  await withFleet(context, token, options, async (_, access) => {
    await new SimulatorFleet(context).awaitReady(access);
    return { device: access.device };
  });
}
