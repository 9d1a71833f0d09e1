/** Finding a lease again, and keeping it. */

import { keepRenewing, renewHandle } from '../../access/keep-alive.js';
import { type LeaseHandle, leasesOf, letGo } from '../../access/lease-handle.js';
import { describeLease, holdingInfo, leaseInfo } from '../../access/lease-info.js';
import { wholeNumber } from '../../base/readers.js';
import { option, required } from '../fields.js';
import { milliseconds } from '../values.js';
import { leaseVerb } from '../verb.js';
import { TTL } from './lease-terms.js';

const RENEWED = {
  takesGroup: true,
  findsAgents: true,
  json: holdingInfo,
  text: (leaseHandle: LeaseHandle): string[] => leasesOf(leaseHandle).map(leaseInfo).map(describeLease),
};

export const connect = leaseVerb({
  summary: 'Use a lease that exists',
  input: {},
  acts: false,
  run: async (_, { leaseHandle }) => leaseHandle,
});

export const leave = leaseVerb({
  summary: 'End a lease of our own, or stop using a borrowed one',
  input: {
    /** For the receipt: 0 is a pass. Default: 1 if the last step or the last `mark` failed. */
    status: option(wholeNumber(0, 255)),
  },
  acts: true,
  run: ({ status }, { context, leaseHandle, signal }) =>
    letGo({ ...leaseHandle, context }, { signal, status }),
});

export const renew = leaseVerb({
  summary: "Move the lease's end to one TTL from now",
  examples: ['device-lease renew', 'device-lease renew --ttl 3h'],
  input: TTL,
  acts: true,
  async run({ ttl }, call) {
    const leaseHandle = await renewHandle(call, { ttl });
    await (await import('../../confine/shell-variables.js')).reviveKeeper(
      call.context,
      leaseHandle.lease.owner,
    );
    return leaseHandle;
  },
  ...RENEWED,
});

export const keepAlive = leaseVerb({
  summary: 'Keep renewing, in the foreground, while a person tests',
  examples: ['device-lease keep-alive --for 2h', 'device-lease keep-alive --for 8h --while-pid $$ &'],
  input: {
    /** Required, so that a forgotten call cannot hold a device for ever. */
    for: required(milliseconds, 'How long to keep at it (default: 2h)', {
      unit: 'minutes',
      unitFlag: 'duration-minutes',
    }),
    whilePid: option(wholeNumber(1), 'Stop sooner when this process ends'),
    ...TTL,
  },
  presets: { for: '2h' },
  acts: true,
  run: keepRenewing,
  ...RENEWED,
});
