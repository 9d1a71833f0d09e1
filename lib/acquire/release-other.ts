/** `release --force` for a device that another registry has lent. */
import { ignoring } from '../base/debug.js';
import {
  describeClaim,
  describeDevice,
  type FoundDevice,
  type Platform,
  qualifiedId,
} from '../base/device.js';
import { DeviceLeaseError, usageError } from '../base/errors.js';
import { Deadline, until } from '../base/time.js';
import { DRAIN_PATIENCE_MS } from '../base/timings.js';
import { discover } from '../drivers/discover.js';
import type { Context } from '../lease/context.js';
import { revokeOtherLease } from '../lease/reservations/revoke.js';
import { rivalsHere, withOtherLeases } from '../lease/rules/devices/reservations.js';
import { isCalled } from '../lease/rules/fit.js';
import { preview } from '../lease/transact.js';

/** Undefined if no other registry has lent a device of that name. Resolves once that lease has drained. */
export async function releaseOtherLease(
  context: Context,
  { device: name = '', platform }: { device?: string; platform?: Platform },
  by: string,
  signal?: AbortSignal,
): Promise<FoundDevice | undefined> {
  // The caller goes on to our own registry, which needs no tools.
  const found = (await discover(context, platform).catch(ignoring('listing the devices'))) ?? [];
  const named = withOtherLeases(await preview(context.registry), found).filter(
    ({ device, claim }) => claim?.lease && isCalled(device, name),
  );
  const [only, second] = named;
  if (second) {
    const choices = named.map(({ device }) => `${device.name} at ${qualifiedId(device)}`).join(', ');
    throw usageError(`${name} could mean ${choices}`, 'Give the name or id that only one of them has.');
  }
  if (!only) return undefined;
  const ids = rivalsHere(await preview(context.registry), only.device).map(({ id }) => id);
  await revokeOtherLease(context, only, { by });
  const left = await until(
    new Deadline(DRAIN_PATIENCE_MS, signal),
    async () => rivalsHere(await preview(context.registry), only.device).find(({ id }) => ids.includes(id)),
    { isDone: (rival) => rival === undefined },
  );
  if (!left) return only;
  throw new DeviceLeaseError(
    'STILL_DRAINING',
    `the lease on ${describeDevice(only.device)} has ended, but it is still held by ${describeClaim(left.claim)}`,
    'The device is free when those processes are gone. That user can stop them with device-lease release --force.',
    { retryable: true },
  );
}
