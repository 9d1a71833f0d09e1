import { loadConfig } from '../config/config.js';
import { mismatch } from '../lease/fit.js';
import type { Granted, Request } from '../lease/grant.js';
import type { Site } from '../lease/site.js';
import { enclosingRuns, selectLease } from '../lease/tenure.js';
import { transact } from '../lease/transact.js';
import { waitForDevice } from '../lease/wait.js';
import type { Lease } from '../registry/state.js';
import { Device } from './device.js';
import { discover } from './discover.js';
import { guarded, type LeaseOptions, openSite, resolveSelector } from './options.js';
import { type AcquireOptions, buildRequest } from './request.js';

/** Leases a device, waiting in the queue if all are busy. */
export function acquire(options: AcquireOptions = {}): Promise<Device> {
  return guarded(async () => {
    const site = openSite(options);
    const config = loadConfig(site.env);
    const request = buildRequest(site, config, options);
    const enclosing = request.isSession && !options.exclusive && (await enclosingLease(site, request));
    const { lease, isNew, status }: Granted = enclosing
      ? {
          lease: enclosing,
          isNew: false,
          status: enclosing.device.kind === 'simulator' ? 'stopped' : 'running',
        }
      : await waitForDevice(site, request, {
          discover: ({ platform }) => discover(site, platform),
          signal: options.signal,
        });
    const device = new Device(site, lease, {
      owns: !enclosing,
      renews: request.isSession && !enclosing,
      secrets: options.secrets,
    });
    const boots = options.boot ?? config.defaults?.boot ?? request.isSession;
    if (status !== 'stopped') return device;
    if (!boots) {
      site.notify(`${lease.device.name} is not running. Start it with: device-lease boot`);
      return device;
    }
    try {
      if (!enclosing) site.notify(`booting ${lease.device.name}`);
      await device.boot(options);
      return device;
    } catch (error) {
      if (isNew) await device.release().catch(() => {});
      throw error;
    }
  });
}

/** The lease of a live wrapper that this process runs in, if its device would do. Queueing for it would deadlock. */
async function enclosingLease({ env, registry }: Site, { criteria }: Request): Promise<Lease | undefined> {
  const runId = env.MOBILE_DEVICE_RUN;
  if (!runId) return undefined;
  return transact(
    registry,
    (moment) => enclosingRuns(moment, runId).find(({ lease }) => !mismatch(lease.device, criteria))?.lease,
  );
}

/** Uses a lease that exists. Leaving the scope does not release it, and only actions renew it. */
export function connect(options: LeaseOptions = {}): Promise<Device> {
  return guarded(async () => {
    const site = openSite(options);
    const selector = resolveSelector(site, options);
    const lease = await transact(site.registry, (moment) => selectLease(moment, selector));
    return new Device(site, lease, { owns: false, renews: false, secrets: options.secrets });
  });
}
