import { selectLease } from '../lease/tenure.js';
import { transact } from '../lease/transact.js';
import { Device } from './device.js';
import { guarded, type LeaseOptions, openSite } from './options.js';
import { resolveSelector } from './selection.js';

/** Uses a lease that exists. Leaving the scope does not release it, and only actions renew it. */
export function connect(options: LeaseOptions = {}): Promise<Device> {
  return guarded(async () => {
    const site = openSite(options);
    const selector = resolveSelector(site, options);
    const lease = await transact(site.registry, (moment) => selectLease(moment, selector));
    return new Device(site, lease, { owns: false, renews: false, secrets: options.secrets });
  });
}
