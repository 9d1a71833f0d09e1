/** The pool: devices named `mobile-agent-N`, or for AVDs after a chosen prefix, which are started on demand. */

import {
  type DeviceInfo,
  describeClaim,
  type FoundDevice,
  isPooled,
  type Platform,
  POOL_PREFIX,
} from '../../base/device.js';
import { DeviceLeaseError, hasCode } from '../../base/errors.js';
import { avdPrefixIn } from '../../base/pool-prefix.js';
import { discover } from '../../drivers/discover.js';
import { platformDriver } from '../../drivers/index.js';
import { patiently } from '../../drivers/probes.js';
import { withClaims } from '../../lease/claims.js';
import type { Context } from '../../lease/context.js';
import { drain } from '../../lease/drain.js';
import { forgetStart } from '../../lease/rules/devices/idle-devices.js';
import { recordOf, uncleanDevice } from '../../lease/rules/devices/records.js';
import { hasFailedToBoot } from '../../lease/rules/devices/set-aside.js';
import { isNeverLent } from '../../lease/rules/fit.js';
import { claim, claimUnclean } from '../../lease/rules/grant.js';
import { releaseLease } from '../../lease/rules/lifecycle.js';
import { isAnothersEmulator } from '../../lease/rules/other-users.js';
import type { Transaction } from '../../lease/rules/transaction.js';
import { preview, transact, withLease } from '../../lease/transact.js';
import { withFleet } from '../booting.js';
import { maintenanceRequest } from '../request.js';
import { DEFAULT_MAX_RUNNING } from './capacity.js';
import { asOnlyKeeper } from './keeper.js';

export async function members(
  context: Context,
  platform: Platform | undefined,
  isMember: (device: DeviceInfo) => boolean = isPooled,
): Promise<FoundDevice[]> {
  // One that is only slow must not pass for stopped.
  const found = await patiently((probes) => discover(context, platform, probes, false));
  return withClaims(
    context,
    found.filter(({ device }) => isMember(device)),
  );
}

/** Creates those of the first `size` that are missing. */
export async function grow(
  context: Context,
  platform: Platform,
  size: number,
  signal?: AbortSignal,
): Promise<string[]> {
  const { pool: settings = {} } = context.config;
  const fleet = await platformDriver(platform, context).fleet();
  const created: string[] = [];
  const prefix = (platform === 'android' && avdPrefixIn(context.env)) || POOL_PREFIX;
  await asOnlyKeeper(context, async () => {
    const present = (await members(context, platform)).map(({ device }) => device.name);
    for (const name of Array.from({ length: size }, (_, index) => prefix + (index + 1))) {
      if (present.includes(name)) continue;
      context.notify(`creating ${name}`);
      await fleet.create(name, settings, signal);
      // Only afterwards: what may be deleted must be known to be ours.
      const made = (await members(context, platform)).find(({ device }) => device.name === name)?.device;
      if (!made)
        throw new DeviceLeaseError(
          'TOOL_FAILED',
          `${name} was created, but is not listed`,
          'Check that the emulator is installed, with device-lease doctor.',
        );
      await transact(context.registry, ({ state }) => {
        recordOf(state, made.key).created = `${fleet.stampOf(made)}`;
      });
      created.push(name);
    }
  });
  const { maxRunning = DEFAULT_MAX_RUNNING } = settings;
  if (platform === 'android' && size > maxRunning)
    context.notify(`at most ${maxRunning} run at once; pool.maxRunning in the configuration changes that`);
  return created;
}

/** Shuts an idle device down under a lease of its own, so that nobody is granted it meanwhile. */
export async function retire(
  context: Context,
  found: FoundDevice,
  options: { delete?: boolean; signal?: AbortSignal; onlyIf?(transaction: Transaction): boolean },
): Promise<('stopped' | 'deleted')[]> {
  const { key, platform } = found.device;
  const name = `${found.device.name} (${platform})`;
  const stamp = `${(await platformDriver(platform, context).fleet()).stampOf(found.device)}`;
  const seen = await preview(context.registry);
  const record = seen.state.devices[key];
  const deletes = options.delete === true && record?.created === stamp;
  const isUp = found.status === 'running' || found.status === 'booting' || record?.launch !== undefined;
  if (options.delete && !deletes) context.notify(`${name} was not created by device-lease, so it is kept`);
  if (isNeverLent(found.device, context.config.neverLend) || !(deletes || isUp)) return [];
  if (found.claim || isAnothersEmulator(seen, key)) {
    const why = found.claim ? `is claimed by ${describeClaim(found.claim)}` : 'was started by another user';
    context.notify(`${name} ${why}, so it is kept`);
    return [];
  }
  const request = maintenanceRequest(context, 'device-lease pool', 'shutting down');
  const lease = await transact(context.registry, (transaction) => {
    if (options.onlyIf?.(transaction) === false) return undefined;
    const unclean = uncleanDevice(transaction.state, key);
    // Deleting it, and making it again, is the cure for a member that cannot boot.
    return deletes && unclean && hasFailedToBoot(transaction.state, key)
      ? claimUnclean(transaction, request, unclean, found)
      : claim(transaction, request, found);
  });
  if (!lease) {
    context.notify(`${name} is in use, so it is kept`);
    return [];
  }
  try {
    await withFleet(context, lease.token, options, async (fleet, access) => {
      await fleet.shutDown(access);
      await withLease(context.registry, lease.token, (transaction) => forgetStart(transaction, key));
      await access.confirm();
      if (deletes) await fleet.delete(access);
      return access;
    });
  } finally {
    await withLease(context.registry, lease.token, releaseLease).catch((error: unknown) => {
      if (!hasCode(error, 'LEASE_LOST')) throw error;
    });
    await drain(context, lease.token);
  }
  if (deletes) {
    await transact(context.registry, ({ state }) => {
      // A later device of this name has had no holder, and needs nothing undone.
      Object.assign(recordOf(state, key), { created: undefined, lastHolder: undefined, undo: [] });
    });
  }
  return [...(isUp ? (['stopped'] as const) : []), ...(deletes ? (['deleted'] as const) : [])];
}
