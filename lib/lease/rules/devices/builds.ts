/** Whose build of each app a device has. */
import type {
  DeviceLease,
  DeviceRecord,
  InstalledBuild,
  PendingInstall,
  Revision,
  State,
} from '../../../registry/state.js';
import type { Transaction } from '../transaction.js';
import { recordKey, recordOf } from './records.js';

/** Every command reads the whole state, so a device's oldest builds are forgotten beyond this many. */
export const MAX_BUILDS = 20;
/** Each step asks after these, besides the opened app. */
const MAX_WATCHED = 3;

/** The apps that users installed, as the device listed them. */
export interface AppReading {
  stamps: Record<string, string>;
  /** By app, the digest of its stamp. */
  digests: Record<string, string>;
  /** How long ago the device was asked. What has been recorded since is newer than this reading. */
  ageMs: number;
}

/** `own` also stands for an app of which nothing speaks against that: one that no worktree installed. */
export type BuildVerdict = { kind: 'own' } | { kind: 'foreign' | 'replaced'; build: InstalledBuild };

type OnDevice = Pick<DeviceLease, 'device'>;

/** Oldest first. Each owner's last build of an app is kept, so that it can be told when that has been replaced. */
export function recordedBuilds(state: State, { device }: OnDevice): InstalledBuild[] {
  return state.devices[recordKey(device)]?.builds ?? [];
}

/** The last build of each app. */
export function latestBuilds(state: State, lease: OnDevice): InstalledBuild[] {
  return recordedBuilds(state, lease).filter(
    (build, _, all) => all.findLast(({ id }) => id === build.id) === build,
  );
}

export function pendingInstalls(state: State, { device }: OnDevice): PendingInstall[] {
  return state.devices[recordKey(device)]?.pendingInstalls ?? [];
}

export function judgeBuild(state: State, lease: DeviceLease, id: string, stamp?: string): BuildVerdict {
  const builds = recordedBuilds(state, lease).filter((build) => build.id === id);
  const latest = builds.at(-1);
  if (!latest || !stamp) return { kind: 'own' };
  if (latest.stamp === stamp)
    return latest.owner === lease.owner.id ? { kind: 'own' } : { kind: 'foreign', build: latest };
  const own = builds.find(({ owner }) => owner === lease.owner.id);
  return own ? { kind: 'replaced', build: own } : { kind: 'own' };
}

export function recordBuild(state: State, lease: DeviceLease, build: InstalledBuild): void {
  const others = recordedBuilds(state, lease).filter(
    ({ id, owner }) => id !== build.id || owner !== build.owner,
  );
  recordOf(state, recordKey(lease.device)).builds = [...others, build].slice(-MAX_BUILDS);
  if (build.owner === lease.owner.id) watchBuild(lease, build.id, build.stamp);
}

/** For apps that have been uninstalled. */
export function forgetBuilds(state: State, { device }: OnDevice, ids: string[]): void {
  dropBuilds(recordOf(state, recordKey(device)), ids);
}

export function dropBuilds(record: DeviceRecord, ids: string[]): void {
  const left = record.builds?.filter(({ id }) => !ids.includes(id));
  record.builds = left?.length ? left : undefined;
}

/** We have installed the device's own copy again, which changes its stamp and not whose it is. */
export function moveBuild(state: State, lease: DeviceLease, id: string, from: string, to: string): void {
  for (const build of recordedBuilds(state, lease))
    if (build.id === id && build.stamp === from) build.stamp = to;
  if (lease.notes.watchedBuilds?.[id] === from) watchBuild(lease, id, to);
}

/** From now on, steps notice if the app no longer has this stamp. Without one, they stop asking. */
export function watchBuild({ notes }: DeviceLease, id: string, stamp: string | undefined): void {
  const others = Object.entries(notes.watchedBuilds ?? {}).filter(([each]) => each !== id);
  const all = stamp ? [...others, [id, stamp] as const] : others;
  const kept = all.filter(([each], at) => each === notes.openedApp || at >= all.length - MAX_WATCHED);
  if (notes.replacedApp === id) notes.replacedApp = undefined;
  notes.watchedBuilds = kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

export function beginInstall(
  transaction: Transaction,
  lease: DeviceLease,
  install: Pick<PendingInstall, 'id' | 'runId'> & Revision,
  reading: AppReading | undefined,
): void {
  const { state, now } = transaction;
  if (reading) applyReading(transaction, lease, reading);
  const before = reading && Object.values(reading.digests).join(' ');
  const pending = { ...install, owner: lease.owner.id, at: now, before };
  setPending(state, lease, [...pendingInstalls(state, lease), pending].slice(-MAX_BUILDS));
}

/** Ends pending installs. Without a reading, the next one settles them. */
export function endInstalls(
  transaction: Transaction,
  lease: DeviceLease,
  ids: string[],
  reading: AppReading | undefined,
): void {
  for (const pending of pendingInstalls(transaction.state, lease))
    if (ids.includes(pending.id)) pending.runId = undefined;
  if (reading) applyReading(transaction, lease, reading, ids);
}

/** For an install whose outcome is known, so that nothing else that arrived meanwhile counts as its doing. */
export function dropInstall(state: State, lease: DeviceLease, id: string): void {
  const others = pendingInstalls(state, lease).filter((pending) => pending.id !== id);
  setPending(state, lease, others);
}

/** Brings the record up to date with what the device has. `ended` are installs that are known to be older than the reading. */
export function applyReading(
  { state, now }: Transaction,
  lease: DeviceLease,
  { stamps, digests, ageMs }: AppReading,
  ended: string[] = [],
): void {
  const readAt = now - ageMs;
  const all = pendingInstalls(state, lease);
  const begun = all.filter(({ id, at }) => at <= readAt || ended.includes(id));
  const candidates = begun.map((pending) => ({ pending, before: new Set(pending.before?.split(' ')) }));
  const latest = new Map(latestBuilds(state, lease).map((build) => [build.id, build]));
  for (const [id, stamp] of Object.entries(stamps)) {
    const known = latest.get(id);
    if (known?.stamp === stamp) continue;
    const brought = candidates.findLast(({ pending, before }) =>
      pending.before === undefined ? known : !before.has(digests[id] ?? ''),
    );
    if (!brought) continue;
    const { owner, branch, commit } = brought.pending;
    recordBuild(state, lease, { id, owner, stamp, branch, commit, at: now });
  }
  const older = latestBuilds(state, lease).filter(({ at }) => at <= readAt);
  for (const build of older) build.isReplaced = stamps[build.id] !== build.stamp || undefined;
  const gone = older.flatMap(({ id }) => (stamps[id] === undefined ? id : []));
  forgetBuilds(state, lease, gone);
  const isRunning = ({ runId }: PendingInstall): boolean =>
    state.leases.some(({ runs }) => runs.some(({ id }) => id === runId));
  const lasting = all.filter((pending) => !begun.includes(pending) || isRunning(pending));
  setPending(state, lease, lasting);
}

function setPending(state: State, { device }: OnDevice, pending: PendingInstall[]): void {
  recordOf(state, recordKey(device)).pendingInstalls = pending.length > 0 ? pending : undefined;
}
