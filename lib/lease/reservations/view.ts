/** Reads the reservations in this machine's folder, and judges each by its processes and its time. */
import { attempt } from '../../base/debug.js';
import { mayBeSameDevice, type UndoStep } from '../../base/device.js';
import { CHECK_MS, DRAIN_PATIENCE_MS, UNSEEN_RUN_MS } from '../../base/timings.js';
import { isRunning } from '../../processes/liveness.js';
import { processStatus } from '../../processes/process-ref.js';
import { exists } from '../../processes/table.js';
import { viewProcesses } from '../../processes/view.js';
import {
  claimOf,
  type JudgedReservation,
  othersText,
  type ReservationsView,
  type Revocation,
} from '../rules/devices/reservations.js';
import { CARRIED_STEPS, thisUser, type WrittenEntry } from './entry.js';
import { deviceInName, localKey, type ReservationFile, type ReservationFolder } from './folder.js';

/** A step that we take over is read by every command. All of a device's settings take a tenth of this. */
const LONGEST_STEP = 16_000;

interface Surroundings {
  /** Our own registry's. */
  location: string;
  isDeleted(folder: string): boolean;
}

export function viewReservations(folder: ReservationFolder, around: Surroundings): ReservationsView {
  const revocationOf = (id: string): Revocation | undefined => {
    const file = folder.files.find((each) => each.id === id && each.part === 'revoked');
    return (
      file &&
      attempt('reading a revocation', () => {
        const { by, why } = JSON.parse(folder.read(file) ?? '');
        return { by: othersText(by), why: why ? othersText(why) : undefined };
      })
    );
  };
  return {
    folderId: folder.id,
    get isWritable() {
      return folder.isWritable;
    },
    revocationOf,
    on(device, except) {
      const name = deviceInName(device);
      const ids = folder.files
        .filter((file) => file.device === name && file.id !== except)
        .map(({ id }) => id);
      const judgeOne = (id: string): JudgedReservation | undefined => {
        const read = readLatest(folder, id);
        if (!read || !mayBeSameDevice(read.entry.key, localKey(device))) return undefined;
        return judge(read.file, read.entry, revocationOf(id) !== undefined, around);
      };
      return [...new Set(ids)].flatMap((id) => attempt('reading a reservation', () => judgeOne(id)) ?? []);
    },
  };
}

function readLatest(
  folder: ReservationFolder,
  id: string,
): { file: ReservationFile; entry: WrittenEntry } | undefined {
  for (;;) {
    const file = folder.latest(id);
    if (!file || file.part === 'over') return undefined;
    const text = folder.read(file);
    if (text !== undefined) return { file, entry: JSON.parse(text) as WrittenEntry };
    // A newer revision has replaced it since the listing.
    folder.list();
  }
}

function judge(
  { id, registry }: ReservationFile,
  entry: WrittenEntry,
  isRevoked: boolean,
  { location, isDeleted }: Surroundings,
): JudgedReservation {
  const { phase, expiresAt, scope, process: holding, worktree, takenAt } = entry;
  const view = viewProcesses(undefined);
  const now = Date.now() - entry.skewMs;
  const sharesFolders = scope === view.scope || view.acrossSandbox(scope) !== undefined;
  const stands =
    phase === 'held' &&
    !isRevoked &&
    // A renewal in the lease's last moment needs time to reach the file.
    now < expiresAt + CHECK_MS &&
    !(holding && processStatus(view, holding) === 'gone') &&
    !(sharesFolders && worktree && isDeleted(worktree));
  const runs = stands
    ? []
    : entry.runs.filter(({ scope: runScope, supervisor, tree, expiresAt: runEndsAt }) => {
        const status = supervisor && processStatus(view, supervisor);
        if (runScope === view.scope) return status === 'alive' || (tree !== undefined && isRunning(tree));
        const sandbox = view.acrossSandbox(runScope);
        if (sandbox && status !== 'out-of-sight' && !(tree && sandbox.mayBeRunning(tree))) return false;
        return now < (supervisor ? runEndsAt : Math.min(expiresAt, entry.writtenAt) + UNSEEN_RUN_MS);
      });
  // Between a lease's end and its clean-up, no run is on record.
  const isAttended =
    phase === 'ending' &&
    now < entry.writtenAt + DRAIN_PATIENCE_MS &&
    processStatus(view, entry.writer) !== 'gone';
  const awaited = runs
    .filter((run) => run.scope === view.scope)
    .flatMap(({ supervisor, tree }) => [supervisor ?? [], tree?.root ?? [], tree?.descendants ?? []].flat())
    .map(({ pid }) => pid)
    .filter(exists);
  const details = { isHere: true, awaited: [...new Set(awaited)] };
  return {
    ...{ id, registry, takenAt },
    isFromBeforeReset: sharesFolders && entry.location === location && entry.user === thisUser(),
    isLive: stands || runs.length > 0 || isAttended,
    claim: claimOf({ ...entry.holder, user: entry.user }, stands ? Math.max(1, expiresAt - now) : 0, details),
    undo: entry.undo.filter(isCarried),
  };
}

/** A malformed step would make our own registry unreadable, or fail every clean-up of the device. */
function isCarried(step: UndoStep): boolean {
  const isText = (value: unknown): boolean => typeof value === 'string';
  if (JSON.stringify(step).length > LONGEST_STEP) return false;
  if (step?.kind === 'instrumentation')
    return step.spared === undefined || (Array.isArray(step.spared) && step.spared.every(isText));
  if (step?.kind !== 'settings') return CARRIED_STEPS.includes(step?.kind);
  return (
    step.before instanceof Object &&
    Object.values(step.before).every((each) => isText(each?.value) && isText(each.saved ?? ''))
  );
}
