import type { Call } from '../access/call.js';
import { type DeviceDescription, deviceDescription } from '../access/lease-info.js';
import { describeDevice, type Platform, qualifiedId } from '../base/device.js';
import { DeviceLeaseError, usageError } from '../base/errors.js';
import { drain, drainAbandoned, undrained } from '../lease/drain.js';
import { thisUser } from '../lease/reservations/entry.js';
import { isCalled } from '../lease/rules/fit.js';
import { everyDeviceLease, groupOf } from '../lease/rules/leases.js';
import { releaseLease } from '../lease/rules/lifecycle.js';
import {
  everyLeaseOf,
  type LeaseSelector,
  leasesMeant,
  narrow,
  selectLeases,
} from '../lease/rules/select.js';
import type { Transaction } from '../lease/rules/transaction.js';
import { resolveNamedOwner, resolveSelector } from '../lease/selection.js';
import { preview, transact } from '../lease/transact.js';
import type { DeviceLease, Owner } from '../registry/state.js';
import { tendPool } from './pool/idle.js';

export interface Released extends DeviceDescription {
  owner: string;
  as: string | null;
  /** Asked for from inside a wrapped command, so it takes effect when that command ends. */
  deferred: boolean;
}

export interface ReleaseOutcome {
  released: Released[];
  /** An agent asked, and a person's lease that it shares was left standing. */
  leftShared: boolean;
}

/** A device under a lease, or one that still waits for the clean-up after its last. */
type Releasable = Pick<DeviceLease, 'token' | 'device' | 'owner'>;

type ReleaseOptions = Parameters<typeof resolveSelector>[1] & { force?: boolean; all?: boolean };

/** Ends the token's lease, or else all of the owner's acquired leases, and waits until they have drained. */
export async function releaseLeases(
  { force, all, ...which }: ReleaseOptions,
  { context, env, signal, notify }: Call,
): Promise<ReleaseOutcome> {
  const { device, platform } = which;
  const caller = force || all ? resolveNamedOwner(context, which) : undefined;
  const selector = force || all ? undefined : resolveSelector(context, which);
  const isOurs = async (): Promise<boolean> =>
    everyDeviceLease((await preview(context.registry)).state).some((each) =>
      isCalled(each.device, device ?? ''),
    );
  if (force && !(await isOurs())) {
    const { releaseOtherLease } = await import('./release-other.js');
    const other = await releaseOtherLease(context, which, (caller as Owner).id, signal);
    const owner = other?.claim?.lease?.owner;
    if (other && owner) {
      const released = [{ ...deviceDescription(other.device), owner, as: null, deferred: false }];
      return { released, leftShared: false };
    }
  }
  const how = { callerRun: env.MOBILE_DEVICE_RUN, forcedBy: force ? caller?.id : undefined };
  // A token does not say who is calling.
  const asker = caller ?? (selector && !('token' in selector) ? selector : undefined);
  const person = asker && !asker.agent ? `a person (${thisUser()})` : undefined;
  const { ended, left, shared } = await transact(context.registry, (transaction) => {
    const { state } = transaction;
    const meant: Releasable[] = selector
      ? ownLeases(transaction, selector)
      : force
        ? anybodysLease(transaction, device, platform)
        : everyLeaseOf(state, caller as Owner).filter(
            (lease) => !platform || lease.device.platform === platform,
          );
    // An agent only shares the lease that a person took, and is told to release when it is done.
    const agent = selector && !('token' in selector) ? selector.agent : undefined;
    const shared = agent ? meant.filter(({ owner }) => !owner.agent) : [];
    const chosen = meant.filter((each) => !shared.includes(each));
    // The other devices of a lease go with the chosen one.
    const released = new Map<string, { lease: Releasable; deferred: boolean }>();
    for (const each of chosen) {
      const releasedBy = each.owner.agent ? person : undefined;
      const deferred = releaseLease(transaction, each, { ...how, releasedBy }) === 'deferred';
      const group = groupOf(state, each);
      for (const lease of group.length > 0 ? group : [each]) released.set(lease.token, { lease, deferred });
    }
    const { id, name } = chosen[0]?.owner ?? { id: selector?.owner };
    const others = id && !force ? everyLeaseOf(state, { id, agent: agent ?? chosen[0]?.owner.agent }) : [];
    return {
      ended: [...released.values()],
      shared,
      // A sub-agent that gives back a named lease counts as its parent, and must not be led to end the parent's too.
      left: (agent && name ? [] : others).filter(
        ({ token, owner }) => owner.name !== name && !(owner.agent && !agent) && !released.has(token),
      ),
    };
  });
  if (ended.length === 0) await drainAbandoned(context);
  await Promise.all(ended.map(({ lease, deferred }) => deferred || drain(context, lease.token, signal)));
  await tendPool(context, await preview(context.registry));
  for (const lease of shared)
    notify(
      `left ${describeDevice(lease.device)} leased, since this session did not take it. Whoever took it releases it`,
    );
  const others = left.map(
    (lease) => `${lease.device.name}${lease.owner.name ? ` as ${lease.owner.name}` : ''}`,
  );
  if (others.length > 0)
    notify([`this owner still holds ${others.join(', ')}`, 'device-lease release --all ends every one.']);
  const released = ended.map(({ lease, deferred }) => ({
    ...deviceDescription(lease.device),
    owner: lease.owner.id,
    as: lease.owner.name ?? null,
    deferred,
  }));
  return { released, leftShared: shared.length > 0 };
}

/** An owner without a lease has nothing to release, which is no fault. */
function ownLeases(transaction: Transaction, selector: LeaseSelector): DeviceLease[] {
  if ('token' in selector) return selectLeases(transaction, selector);
  return narrow(leasesMeant(transaction.state, { ...selector, findsAgents: true }), selector.device);
}

function anybodysLease({ state }: Transaction, device = '', platform?: Platform): Releasable[] {
  const named = [...everyDeviceLease(state).filter(({ ended }) => !ended), ...undrained(state)].filter(
    (lease) => isCalled(lease.device, device) && (!platform || lease.device.platform === platform),
  );
  if (named.length === 1) return named;
  if (named.length === 0) {
    throw new DeviceLeaseError(
      'DEVICE_NOT_FOUND',
      `no leased device is called ${device}`,
      'See device-lease list.',
    );
  }
  const choices = named.map((lease) => `${lease.device.name} at ${qualifiedId(lease.device)}`).join(', ');
  throw usageError(`${device} could mean ${choices}`, 'Give the name or id that only one of them has.');
}
