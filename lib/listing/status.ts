/** What the caller holds and waits for. It asks no device, so it answers at once. */

import type { BuildInfo } from '../access/installs/describe.js';
import { type DeviceDescription, deviceDescription } from '../access/lease-info.js';
import { tendPool } from '../acquire/pool/idle.js';
import { type Platform, qualifiedId } from '../base/device.js';
import { DeviceLeaseError } from '../base/errors.js';
import { table } from '../base/text.js';
import { formatDuration, isoTime } from '../base/time.js';
import type { Context } from '../lease/context.js';
import { deviceLeases, storedLease } from '../lease/rules/leases.js';
import { enclosingRuns } from '../lease/rules/lifecycle.js';
import { describeOwner } from '../lease/rules/owners.js';
import { keepPlacesOfDead } from '../lease/rules/queue/kept-places.js';
import { rivalsAhead } from '../lease/rules/queue/queue.js';
import { wantsOf } from '../lease/rules/queue/wanted-devices.js';
import { type LeaseSelector, selectLeases } from '../lease/rules/select.js';
import type { Transaction } from '../lease/rules/transaction.js';
import { resolveNamedOwner, resolveSelector } from '../lease/selection.js';
import { preview } from '../lease/transact.js';
import type { DeviceLease, Waiter } from '../registry/state.js';
import { listedBuilds, renderBuilds } from './builds.js';
import { type ListedLease, type ListedWaiter, listedLease, listedWaiter } from './listing.js';
import { expiry, waiterNote } from './render.js';

export interface OwnLease extends DeviceDescription, ListedLease {
  state: 'leased' | 'draining';
  /** Whether a command that is run here, with the same options and variables, means this lease. */
  current: boolean;
  /** Its place among devices that were granted together, from 1. */
  group: { number: number; size: number } | null;
  port: number;
  /** The end that no renewal moves, if it has one. */
  endsAt: string | null;
  /** How many in the queue would take this device. */
  wantedBy: number;
  /** The apps that worktrees have installed on the device, the newest first. */
  builds: BuildInfo[];
}

export interface OwnWaiter extends ListedWaiter {
  /** From 1, among those who want one of the same devices. */
  place: number;
  waitedMs: number;
}

export interface Status {
  owner: string;
  /** The coding agent's session that asks. */
  agent: string | null;
  leases: OwnLease[];
  queue: OwnWaiter[];
  /** Why no lease is `current`, with the next step. */
  problem: string | null;
}

type Which = Parameters<typeof resolveSelector>[1];

export async function readStatus(context: Context, which: Which): Promise<Status> {
  const { id: owner, agent = null } = resolveNamedOwner(context, which);
  const transaction = await preview(context.registry);
  const { state, now } = transaction;
  const { current, problem } = meantBy(transaction, resolveSelector(context, which));
  const around = which.owner === undefined ? enclosingRuns(transaction, context.env.MOBILE_DEVICE_RUN) : [];
  const own = [
    ...current,
    ...around.map(({ lease }) => lease),
    ...state.leases.filter((lease) => lease.owner.id === owner),
  ];
  const fits = (platform: Platform): boolean => !which.platform || platform === which.platform;
  keepPlacesOfDead(transaction, state.queue);
  const waiters = state.queue;
  await tendPool(context, transaction);
  return {
    owner,
    agent,
    leases: [...new Set(own.map((lease) => storedLease(state, lease)))]
      .flatMap(deviceLeases)
      .filter(({ device }) => fits(device.platform))
      .map((lease) =>
        ownLease(
          transaction,
          lease,
          current.some(({ token }) => token === lease.token),
          waiters,
        ),
      ),
    queue: waiters
      .filter((waiter) => waiter.owner.id === owner && fits(waiter.platform))
      .map((waiter) => ({
        ...listedWaiter(waiter),
        place: 1 + rivalsAhead(state, waiter).length,
        waitedMs: Math.max(0, now - waiter.joinedAt),
      })),
    problem,
  };
}

function meantBy(
  transaction: Transaction,
  selector: LeaseSelector,
): { current: DeviceLease[]; problem: string | null } {
  try {
    return { current: selectLeases(transaction, selector), problem: null };
  } catch (error) {
    if (!(error instanceof DeviceLeaseError)) throw error;
    return { current: [], problem: `${error.message}. ${error.hint}` };
  }
}

function ownLease(
  transaction: Transaction,
  lease: DeviceLease,
  current: boolean,
  waiters: Waiter[],
): OwnLease {
  const { device, group, ended, endsAt, port } = lease;
  const wantsIt = (waiter: Waiter): boolean => wantsOf(transaction.state, waiter).includes(device.key);
  return {
    ...deviceDescription(device),
    ...listedLease(transaction, lease),
    state: ended ? 'draining' : 'leased',
    current,
    group: group ? { number: group.number, size: group.size } : null,
    builds: listedBuilds(transaction.state, lease),
    port,
    endsAt: endsAt ? isoTime(endsAt) : null,
    wantedBy: waiters.filter(wantsIt).length,
  };
}

export function renderStatus({ owner, agent, leases, queue, problem }: Status): string[] {
  const held = leases.map((lease) => [
    lease.current ? '*' : '',
    lease.as ?? '',
    lease.platform,
    qualifiedId(lease),
    lease.name,
    ...(lease.state === 'draining' ? ['draining', '', ''] : timeCells(lease)),
    String(lease.port),
    [
      lease.group && `${lease.group.number} of ${lease.group.size}`,
      lease.agent,
      lease.label,
      lease.pid && `pid ${lease.pid}`,
      lease.owner !== owner && `owned by ${lease.owner}`,
      lease.endsAt && `not past ${lease.endsAt}`,
      lease.wantedBy > 0 && `${lease.wantedBy} waiting for it`,
    ]
      .filter(Boolean)
      .join(', '),
  ]);
  const waits = queue.map((waiter) => [
    String(waiter.place),
    waiter.as ?? '',
    waiter.platform,
    formatDuration(waiter.waitedMs),
    [waiter.agent, waiterNote(waiter), waiter.pid && `pid ${waiter.pid}`].filter(Boolean).join(', '),
  ]);
  const parts = [
    held.length > 0 &&
      table(['', 'AS', 'PLATFORM', 'DEVICE', 'NAME', 'EXPIRES', 'HELD', 'IDLE', 'PORT', 'NOTE'], held),
    renderBuilds(leases),
    waits.length > 0 && table(['PLACE', 'AS', 'PLATFORM', 'WAITED', 'NOTE'], waits),
    [problem ?? '* is what commands use here'],
  ];
  return [
    `owner: ${describeOwner({ id: owner, agent: agent ?? undefined })}`,
    ...parts.flatMap((lines) => (lines ? ['', ...lines] : [])),
  ];
}

function timeCells(lease: ListedLease): string[] {
  const { heldMs, idleMs } = lease;
  return [expiry(lease), formatDuration(heldMs), idleMs === null ? 'in use' : formatDuration(idleMs)];
}
