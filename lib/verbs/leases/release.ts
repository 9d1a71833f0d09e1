import { releaseLeases } from '../../acquire/release.js';
import { describeDevice } from '../../base/device.js';
import { usageError } from '../../base/errors.js';
import { boolean } from '../../base/readers.js';
import { option, WHICH_LEASE } from '../fields.js';
import { name } from '../values.js';
import { hostVerb } from '../verb.js';

export const release = hostVerb({
  summary: 'End a lease, and wait until its processes are gone',
  examples: [
    'device-lease release',
    'device-lease release --all',
    'device-lease release --force --device emulator-5554',
  ],
  input: {
    ...WHICH_LEASE,
    device: option(name, 'Only the lease on this device'),
    all: option(boolean, "Named leases too, and at a terminal those of the worktree's agents"),
    force: option(boolean, 'Take --device back from anybody; this is logged'),
  },
  acts: true,
  check({ force, device, all, token }) {
    if (force && !device) throw usageError('--force needs a device', 'Name it with --device ID.');
    if (all && (device || token))
      throw usageError('--all is for every lease of an owner', 'Leave out --device and --token.');
  },
  run: releaseLeases,
  json: ({ released }) => ({ released }),
  text({ released, leftShared }, { force }) {
    if (released.length === 0 && !leftShared) return 'no lease to release';
    return released.map((each) =>
      each.deferred
        ? `${describeDevice(each)} will be released when the wrapped command ends`
        : `released ${describeDevice(each)}${force ? ` from ${each.owner}` : ''}`,
    );
  },
});
