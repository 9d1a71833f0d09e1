import { loadConfig } from '../config/config.js';
import { mismatch } from '../lease/fit.js';
import type { Granted, Request } from '../lease/grant.js';
import { isSupervised } from '../lease/settle.js';
import { findRun, selectLease } from '../lease/tenure.js';
import { transact } from '../lease/transact.js';
import { waitForDevice } from '../lease/wait.js';
import type { Lease } from '../registry/state.js';
import { type Context, guarded, type LeaseOptions, openContext, resolveSelector } from './context.js';
import { Device } from './device.js';
import { discover } from './discover.js';
import { type AcquireOptions, buildRequest } from './request.js';

/** Leases a device, waiting in the queue if all are busy. */
export function acquire(options: AcquireOptions = {}): Promise<Device> {
  return guarded(async () => {
    const context = openContext(options);
    const config = loadConfig(context.env);
    const request = buildRequest(context, config, options);
    const enclosing = request.isSession && !options.exclusive && (await enclosingLease(context, request));
    const { lease, isNew, status }: Granted = enclosing
      ? {
          lease: enclosing,
          isNew: false,
          status: enclosing.device.kind === 'simulator' ? 'stopped' : 'running',
        }
      : await waitForDevice(context.registry, request, {
          discover: ({ platform }) => discover(context, platform),
          notify: context.notify,
          signal: options.signal,
        });
    const device = new Device(context, lease, { owns: !enclosing, renews: request.isSession && !enclosing });
    const boots = options.boot ?? config.defaults?.boot ?? request.isSession;
    if (status !== 'stopped') return device;
    if (!boots) {
      context.notify(`${lease.device.name} is not running. Start it with: device-lease boot`);
      return device;
    }
    try {
      if (!enclosing) context.notify(`booting ${lease.device.name}`);
      await device.boot(options);
      return device;
    } catch (error) {
      if (isNew) await device.release().catch(() => {});
      throw error;
    }
  });
}

/** The lease of the live wrapper that this process runs in, if its device would do. Queueing for it would deadlock. */
async function enclosingLease({ env, registry }: Context, { criteria }: Request): Promise<Lease | undefined> {
  const runId = env.MOBILE_DEVICE_RUN;
  if (!runId) return undefined;
  return transact(registry, (moment) => {
    const lease = findRun(moment.state, runId)?.lease;
    const isLive = lease && !lease.ended && isSupervised(moment, lease, runId);
    return isLive && !mismatch(lease.device, criteria) ? lease : undefined;
  });
}

/** Uses a lease that exists. Leaving the scope does not release it, and only actions renew it. */
export function connect(options: LeaseOptions = {}): Promise<Device> {
  return guarded(async () => {
    const context = openContext(options);
    const selector = resolveSelector(context, options);
    const lease = await transact(context.registry, (moment) => selectLease(moment, selector));
    return new Device(context, lease, { owns: false, renews: false });
  });
}
