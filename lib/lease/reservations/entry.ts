/** What a reservation's file says: enough of a lease for another registry to judge it, and no token. */
import { hostname, userInfo } from 'node:os';
import { attempt } from '../../base/debug.js';
import type { DeviceInfo, OtherHolder } from '../../base/device.js';
import type { Reservation } from '../../registry/reservation.js';
import type { DeviceLease, ProcessRef, Run, State } from '../../registry/state.js';
import { uncleanAfter } from '../rules/devices/records.js';
import { findDeviceLease } from '../rules/leases.js';
import { describeOwner } from '../rules/owners.js';
import { localKey } from './folder.js';

const LONGEST_TEXT = 200;

/** Times are by the registry's clock, and scopes have no host's name. */
export interface ReservationEntry {
  key: string;
  holder: Omit<OtherHolder, 'user'>;
  takenAt?: number;
  /** `ending`: it is about to be drained or cleaned up. `left`: its clean-up has been put off. */
  phase: 'held' | 'ending' | 'left';
  expiresAt: number;
  scope: string;
  process?: ProcessRef;
  worktree?: string;
  runs: Pick<Run, 'scope' | 'supervisor' | 'tree' | 'expiresAt'>[];
}

/** What the process that writes the file adds. */
export interface WrittenEntry extends ReservationEntry {
  user: string;
  /** Where the registry is. It holds no credentials. */
  location: string;
  writer: ProcessRef;
  writtenAt: number;
  /** How far this machine's clock is ahead of the registry's. */
  skewMs: number;
}

let user: string | undefined;

/** As in `ann@mac-2`. */
export function thisUser(): string {
  // A container's user may have no name.
  user ??= `${attempt('naming the user', () => userInfo().username) ?? `uid ${process.getuid?.()}`}@${hostname()}`;
  return user;
}

export function holderOf(
  lease: Pick<DeviceLease, 'owner' | 'label'> & Partial<DeviceLease>,
): ReservationEntry['holder'] {
  return {
    owner: describeOwner(lease.owner).slice(-LONGEST_TEXT),
    label: lease.label?.slice(0, LONGEST_TEXT),
    pid: lease.holder?.process?.pid,
  };
}

export function entryFor(
  state: State,
  { token, takenAt }: Reservation,
  host: string | undefined,
): { device: DeviceInfo; entry: ReservationEntry } | undefined {
  const lease = findDeviceLease(state, token);
  const unclean = uncleanAfter(state, token);
  const last = lease ?? unclean?.cleanup;
  if (!last) return undefined;
  const { device } = last;
  const local = (scope: string): string =>
    host !== undefined && scope.startsWith(`${host} `) ? scope.slice(host.length + 1) : scope;
  const localRef = (ref?: ProcessRef): ProcessRef | undefined => ref && { ...ref, scope: local(ref.scope) };
  const isLeft = !lease && (unclean?.setAside || unclean?.cleanup.retryAt !== undefined);
  const entry: ReservationEntry = {
    key: localKey(device),
    holder: holderOf(last),
    takenAt,
    phase: lease && !lease.ended ? 'held' : isLeft ? 'left' : 'ending',
    expiresAt: lease?.expiresAt ?? 0,
    scope: local(last.scope),
    process: localRef(lease?.holder.process),
    worktree: lease?.holder.worktree,
    runs: (lease?.runs ?? []).map(({ scope, supervisor, tree, expiresAt }) => ({
      ...{ scope: local(scope), supervisor: localRef(supervisor) },
      ...{ tree, expiresAt },
    })),
  };
  return { device, entry };
}
