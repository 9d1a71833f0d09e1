import { type FoundDevice, isPooled } from '../base/device.js';
import { loadConfig } from '../config/config.js';
import { freshCopies, runningEmulators, withoutFreshInstances } from '../lease/capacity.js';
import { drainAbandoned } from '../lease/drain.js';
import { mismatch, objection } from '../lease/fit.js';
import type { Granted, Request } from '../lease/grant.js';
import { isHeld } from '../lease/queue.js';
import type { Site } from '../lease/site.js';
import { enclosingRuns, selectLease } from '../lease/tenure.js';
import { preview, transact } from '../lease/transact.js';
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
    const { criteria, isSession } = request;
    const enclosing = isSession && !options.exclusive && (await enclosingLease(site, request));
    if (!enclosing) await drainAbandoned(site);
    const { lease, isNew, status }: Granted = enclosing
      ? {
          lease: enclosing,
          isNew: false,
          status: enclosing.device.kind === 'simulator' ? 'stopped' : 'running',
        }
      : await waitForDevice(site, request, {
          discover: (wanted) => survey(site, { ...request, criteria: wanted }),
          signal: options.signal,
        });
    const isOwn = isSession && !enclosing;
    const device = new Device(site, lease, { owns: !enclosing, renews: isOwn, secrets: options.secrets });
    if (isOwn && lease.device.isFresh) {
      const watchdog = (await import('../run/watchdog.js')).startWatchdog('', null, site.env);
      device.onReleased = watchdog.dismiss;
    }
    const { kind, name, isFresh } = lease.device;
    if (status !== 'stopped') return device;
    if (kind === 'emulator' && criteria.boot === false && lease.device.deviceId) return device;
    if (!isFresh && !(criteria.boot ?? (isSession || kind === 'emulator'))) {
      site.notify(`${name} is not running. Start it with: device-lease boot`);
      return device;
    }
    try {
      if (!enclosing && kind === 'simulator') site.notify(`booting ${name}`);
      await device.boot(options);
      return device;
    } catch (error) {
      if (isNew) await device.release().catch(() => {});
      throw error;
    }
  });
}

/** The devices that there are. An idle pool emulator makes way for a fresh one that could not start otherwise. */
async function survey(site: Site, { criteria, id, maxRunning }: Request): Promise<FoundDevice[]> {
  const found = await discover(site, criteria.platform);
  if (!criteria.fresh) return found;
  const moment = await preview(site.registry);
  const templates = withoutFreshInstances(moment.state, found).filter((each) => !objection(each, criteria));
  const hasCopy = freshCopies(moment, templates, id).some(({ device }) => device.isFresh);
  const idle = (hasCopy ? found : templates).find(
    ({ device, status }) =>
      device.kind === 'emulator' &&
      isPooled(device) &&
      status === 'running' &&
      !isHeld(moment.state, device.key),
  );
  const isAndroid = templates.length > 0 && templates.every(({ device }) => device.kind === 'emulator');
  if (!idle || !isAndroid || (hasCopy && runningEmulators(moment, found).size < maxRunning)) return found;
  site.notify(`shutting down the idle ${idle.device.name}, to make way for a fresh emulator`);
  await (await import('./pool.js')).retire(site, idle, {});
  return discover(site, criteria.platform);
}

/** The lease of a live wrapper that this process runs in, if its device would do. Queueing for it would deadlock. */
async function enclosingLease({ env, registry }: Site, { criteria }: Request): Promise<Lease | undefined> {
  const runId = env.MOBILE_DEVICE_RUN;
  if (!runId) return undefined;
  return transact(
    registry,
    (moment) =>
      enclosingRuns(moment, runId).find(
        ({ lease }) => !mismatch(lease.device, criteria) && (!criteria.fresh || lease.device.isFresh),
      )?.lease,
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
