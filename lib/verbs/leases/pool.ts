/** Starting, restarting and making devices. */

import { type DeviceDescription, deviceDescription } from '../../access/lease-info.js';
import { type PoolChanges, resizePool } from '../../acquire/pool/resize.js';
import { bootHeld, describeRecovery, recoverHeld, validateHeld } from '../../acquire/recover.js';
import { postponedCleanups, recoverSetAside } from '../../acquire/set-aside.js';
import { describeDevice } from '../../base/device.js';
import { usageError } from '../../base/errors.js';
import { withAvdPrefix } from '../../base/pool-prefix.js';
import { boolean, wholeNumber } from '../../base/readers.js';
import type { Recovery } from '../../drivers/fleet.js';
import { resolvePlatform, resolveSelector } from '../../lease/selection.js';
import { preview } from '../../lease/transact.js';
import type { ListedDevice } from '../../listing/listing.js';
import { listPool } from '../../listing/pool.js';
import { renderListing } from '../../listing/render.js';
import { AVD_PREFIX, option, PLATFORM, required, WHICH_LEASE } from '../fields.js';
import { name } from '../values.js';
import { hostVerb, leaseVerb } from '../verb.js';
import { WINDOW } from './acquire-options.js';

export interface Pool extends PoolChanges {
  devices: ListedDevice[];
}

export const boot = leaseVerb({
  summary: 'Start the leased device, and wait until it is ready',
  examples: ['device-lease boot --platform ios'],
  input: WINDOW,
  acts: true,
  run: bootHeld,
  text: (info) => `${describeDevice(info)} is running`,
});

const RECOVERING = { reboot: option(boolean, 'Restart it even if it answers'), ...WINDOW };

export const recoverDevice = hostVerb({
  summary: 'Bring back a device of yours, or one that is set aside, by its name',
  input: {
    ...WHICH_LEASE,
    device: required(name, 'A device of your lease, or one that is set aside, which needs no lease'),
    ...RECOVERING,
  },
  chosenBy: ['device'],
  acts: true,
  async run(input, call): Promise<DeviceDescription & { recovery: Recovery }> {
    const { context, signal, caller, dispatch } = call;
    const { device, platform } = input;
    const transaction = await preview(context.registry);
    if (postponedCleanups(transaction, device, platform).length === 0) {
      validateHeld(transaction, resolveSelector(context, input));
      return dispatch('recover', input, caller);
    }
    const { lease, how } = await recoverSetAside(context, device, { ...input, signal });
    return { ...deviceDescription(lease.device), recovery: how };
  },
  text: ({ recovery, ...info }) =>
    'token' in info
      ? describeRecovery({ ...info, recovery })
      : `${describeDevice(info)} was ${recovery === 'nothing' ? '' : `${recovery} and `}cleaned up, and can be lent again`,
});

export const recover = leaseVerb({
  summary: 'Bring a wedged device back, under the same lease',
  examples: [
    'device-lease recover',
    'device-lease recover --reboot',
    'device-lease recover --device Pixel_8',
  ],
  input: RECOVERING,
  acts: true,
  run: recoverHeld,
  text: describeRecovery,
});

export const pool = hostVerb({
  summary: 'List, create or shut down the devices that are started on demand',
  examples: [
    'device-lease pool --platform android --size 3',
    'device-lease pool',
    'device-lease pool --prune --delete',
  ],
  input: {
    ...PLATFORM,
    size: option(wholeNumber(1, 64), 'Create what is missing of mobile-agent-1 to mobile-agent-N'),
    prune: option(boolean, 'Shut down the idle ones'),
    delete: option(boolean, 'With --prune: also remove those that this tool created'),
    ...AVD_PREFIX,
  },
  acts: ({ size, prune }) => Boolean(size || prune),
  check({ size, prune, delete: deletes }) {
    if (deletes && !prune)
      throw usageError('--delete needs --prune', 'As in: device-lease pool --prune --delete');
    if (size && prune) throw usageError('--size and --prune were both given', 'Do one at a time.');
  },
  async run(input, call): Promise<Pool> {
    const context = withAvdPrefix(call.context, input.avdPrefix);
    const platform = input.size ? resolvePlatform(context, input) : input.platform;
    const changes = await resizePool(context, { ...input, platform, signal: call.signal });
    return { devices: await listPool(context, platform), ...changes };
  },
  text: ({ devices, ...changes }) => [
    ...Object.entries(changes).flatMap(([change, names]) => names.map((name) => `${change} ${name}`)),
    ...(devices.length > 0
      ? renderListing({ devices, queue: [] })
      : ['the pool is empty; --platform P --size N fills it']),
  ],
});
