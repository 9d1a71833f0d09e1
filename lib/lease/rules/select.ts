/** Which leases a caller means. */
import { describeDevice, type Platform } from '../../base/device.js';
import { DeviceLeaseError, usageError } from '../../base/errors.js';
import type { DeviceLease, Owner, State } from '../../registry/state.js';
import { isCalled } from './fit.js';
import { deviceLeases, everyDeviceLease, findLease } from './leases.js';
import { activeLeases, describeEnding, endingOf } from './lifecycle.js';
import { describeOwner, isSession, sameOwner } from './owners.js';
import { acquiredLeases } from './reach.js';
import type { Transaction } from './transaction.js';

/** An owner, in the words of the options. */
export interface OwnerSelector {
  owner: string;
  as?: string;
  agent?: string;
}

export function ownerIn({ owner, as, agent }: OwnerSelector): Owner {
  return { id: owner, name: as, agent };
}

/** With a token, `owner` is a check, and `instead` is who is meant unless the token's lease has that name. */
export type LeaseSelector = ({ token: string; owner?: string; instead?: OwnerSelector } | OwnerSelector) & {
  platform?: Platform;
  /** A name, an id, or a number in the group. */
  device?: string;
  /** A run is to cover every device that the rest selects. */
  mayBeGroup?: boolean;
};

export function selectLease(transaction: Transaction, selector: LeaseSelector): DeviceLease {
  const leases = selectLeases(transaction, selector);
  if (leases.length === 1) return leases[0] as DeviceLease;
  throw sayWhichDevice(leases);
}

export function sayWhichDevice(leases: DeviceLease[]): DeviceLeaseError {
  return usageError(
    ['the lease has several devices, and this command is for one:', ...leases.map(numbered)],
    'Say which, as in --device 1.',
  );
}

/** One device, or several of one lease. */
export function selectLeases({ state }: Transaction, selector: LeaseSelector): DeviceLease[] {
  const [first, ...others] = narrow(leasesOf(state, selector), selector.device) as [
    DeviceLease,
    ...DeviceLease[],
  ];
  if (others.every(({ group }) => group && group.token === first.group?.token)) return [first, ...others];
  throw usageError(
    `${describeOwner(first.owner)} holds an android and an ios lease`,
    'Choose one with --platform or --token.',
  );
}

export function narrow(leases: DeviceLease[], device: string | undefined): DeviceLease[] {
  if (device === undefined) return leases;
  const number = Number(device.trim().replace(/^MOBILE_DEVICE_/, ''));
  const named = leases.filter((lease) => lease.group?.number === number || isCalled(lease.device, device));
  if (named.length > 0) return named;
  throw new DeviceLeaseError(
    'LEASE_NOT_HELD',
    [`you hold no lease on ${device}`, ...leases.map(numbered)],
    Number.isInteger(number)
      ? 'Name a device of yours.'
      : 'Name a device of yours. To take one back from somebody else, use device-lease release --force.',
  );
}

function numbered({ group, device }: DeviceLease): string {
  return `  ${group ? `${group.number}: ` : ''}${describeDevice(device)}`;
}

/** Never empty. */
function leasesOf(state: State, selector: LeaseSelector): DeviceLease[] {
  const { platform } = selector;
  if (!('token' in selector)) return ownersLeases(state, selector, platform);
  const { token, owner, instead } = selector;
  // A lost token of this very name stays lost, though the name may have a new lease.
  const known = findLease(state, token) ?? endingOf(state, token);
  if (instead && known && known.owner.name !== instead.as) return ownersLeases(state, instead, platform);
  const live = activeLeases(state, token, 'LEASE_NOT_HELD');
  const lease = live[0] as DeviceLease;
  if (owner !== undefined && owner !== lease.owner.id)
    throw new DeviceLeaseError(
      'LEASE_NOT_HELD',
      `MOBILE_DEVICE_TOKEN is for a lease of ${describeOwner(lease.owner)}, not of ${owner}`,
      'Unset it, or leave out --owner.',
    );
  const fitting = live.filter(({ device }) => !platform || device.platform === platform);
  if (fitting.length > 0) return fitting;
  throw new DeviceLeaseError(
    'LEASE_NOT_HELD',
    `the token is for ${describeDevice(lease.device)}, which is not an ${platform} device`,
    `Pass the ${platform} lease's --token, or unset MOBILE_DEVICE_TOKEN to use the owner's lease.`,
    { topic: 'token' },
  );
}

function ownersLeases(state: State, who: OwnerSelector, platform?: Platform): DeviceLease[] {
  const owner = ownerIn(who);
  const leases = acquiredLeases(state, owner, platform);
  if (leases.length > 0) return leases;
  const session = everyDeviceLease(state).find(
    (lease) =>
      isSession(lease.holder.kind) &&
      !lease.ended &&
      sameOwner(lease.owner, owner) &&
      (!platform || lease.device.platform === platform),
  );
  const last = state.events.findLast(
    (event) => sameOwner(event.owner, owner) && (!platform || event.platform === platform),
  );
  const ending = last && last.type !== 'granted' ? `; its last one ${describeEnding(last)}` : '';
  const past = session
    ? ` for commands outside its session (pid ${session.holder.process?.pid}), which has ${session.device.name} to itself`
    : ending;
  const names = [
    ...new Set(
      everyLeaseOf(state, who.owner).flatMap(({ owner: { name } }) =>
        name && name !== who.as ? `--as ${name}` : [],
      ),
    ),
  ];
  const flags = `${platform ? ` --platform ${platform}` : ''}${who.as ? ` --as ${who.as}` : ''}`;
  throw new DeviceLeaseError(
    'LEASE_NOT_HELD',
    `${describeOwner(owner)} holds no ${platform ? `${platform} ` : ''}lease${past}`,
    `${names.length > 0 ? `If a named one is yours, add ${names.join(' or ')}. ` : ''}Take one with: device-lease acquire${flags}`,
  );
}

/** Its acquired leases under any name, or none. */
export function everyLeaseOf({ leases }: State, ownerId: string): DeviceLease[] {
  return leases
    .filter(({ ended, holder, owner }) => !ended && !isSession(holder.kind) && owner.id === ownerId)
    .flatMap(deviceLeases);
}
