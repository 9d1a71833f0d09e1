import { eitherSignal } from '../base/time.js';
import { driverFor } from '../drivers/index.js';
import type { Warrant } from '../drivers/warrant.js';
import { Hold } from '../lease/hold.js';
import type { Site } from '../lease/site.js';
import { locateLeased } from '../lease/whereabouts.js';
import type { Run } from '../registry/state.js';

/** Does one action of our own under a verified lease. It counts as done only if the lease stood to its end. */
export async function underWarrant<T>(
  site: Site,
  token: string,
  { purpose, signal: callerSignal }: { purpose: Run['purpose']; signal?: AbortSignal },
  work: (warrant: Warrant, hold: Hold) => Promise<T>,
): Promise<T> {
  const hold = await Hold.open(site.registry, { token }, { purpose });
  const signal = eitherSignal(hold.signal, callerSignal);
  let { device } = hold.lease;
  const warrant: Warrant = {
    get device() {
      return device;
    },
    signal,
    confirm: () => hold.confirmInput(),
    async relocate() {
      ({ device } = await locateLeased(
        site.registry,
        driverFor(device, site),
        { ...hold.lease, device },
        signal,
      ));
    },
    addCleanup: (cleanup) => hold.addCleanup(cleanup),
    async runTool(path, args, options) {
      const { runToolUnderLease } = await import('../run/tool.js');
      return runToolUnderLease(site, token, [path, ...args], { ...options, signal });
    },
  };
  try {
    return await work(warrant, hold);
  } finally {
    await hold.close();
  }
}
