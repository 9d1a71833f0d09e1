/**
 * What a lease's holder is doing, for `device-lease watch`. Steps go to a small file beside the registry, at the cost of an
 * append each, and losing it loses only that list. That the holder has secrets goes to the registry, which every watcher reads.
 */
import { appendFileSync, constants, readFileSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { attempt, ignoring } from '../base/debug.js';
import { namesIn } from '../base/files.js';
import type { Environment } from '../base/programs.js';
import type { Secrets } from '../base/secrets.js';
import { createUnlessPresent, makeSubfolder, replaceFile } from '../base/shared-files.js';
import { registryFolder } from '../base/user-folders.js';
import type { Context } from '../lease/context.js';
import { groupOf } from '../lease/rules/leases.js';
import { transact } from '../lease/transact.js';
import type { DeviceLease } from '../registry/state.js';

const APPEND = (constants.O_WRONLY |
  constants.O_APPEND |
  constants.O_NOFOLLOW |
  constants.O_NONBLOCK) as never;
const MAX_BYTES = 128 * 1024;
const KEPT_ENTRIES = 40;
/** The files of leases that are over are deleted once there are this many. */
const MAX_FILES = 100;
const MAX_SECRET_NAMES = 100;
/** Stands for the names beyond that limit. No look knows a secret of this name. */
const MORE_SECRETS = '*';

/** Its texts are redacted by the holder's own command, since only that knows the secrets. */
export interface Activity {
  at: number;
  /** A wrapped command is `exec`. */
  verb: string;
  target?: string;
  /** Set on the entry that begins a step. The step lasts as long as this run. */
  run?: string;
  /** Set on the entry that ends a step. */
  outcome?: { success: boolean; durationMs: number; message?: string };
}

const nameFor = (token: string): string => `${token.slice(0, 13)}.jsonl`;

export function activityFile(env: Environment, { token }: Pick<DeviceLease, 'token'>): string {
  return join(registryFolder(env), 'activity', nameFor(token));
}

/** Oldest first. A line that a full disk has cut short is left out. */
export function readActivity(file: string): Activity[] {
  return readFileSync(file, 'utf8')
    .split('\n')
    .flatMap(
      (line) => (line ? attempt('reading a step', () => JSON.parse(line) as Activity) : undefined) ?? [],
    )
    .filter((entry) => Number.isFinite(entry.at) && typeof entry.verb === 'string');
}

/** The last entries of a lease's file, and those that began a step which is still running. */
export function readRecentActivity(file: string, { runs }: DeviceLease, count: number): Activity[] {
  return readActivity(file).filter(
    ({ run }, index, all) => index >= all.length - count || runs.some(({ id }) => id === run),
  );
}

/** Never throws. */
export async function noteActivity(context: Context, lease: DeviceLease, entry: Activity): Promise<void> {
  const isNew = attempt('noting a step', () => append(activityFile(context.env, lease), lease, entry));
  if (isNew) await pruneActivity(context, lease).catch(ignoring('deleting old steps'));
}

const lineFor = (entry: Activity): string => `\n${JSON.stringify(entry)}`;

/** Returns whether the file is new. */
function append(file: string, lease: DeviceLease, entry: Activity): boolean {
  const size = statSync(file, { throwIfNoEntry: false })?.size;
  if (size === undefined) {
    makeSubfolder(dirname(file));
    createUnlessPresent(file, '');
  } else if (size > MAX_BYTES) {
    replaceFile(file, readRecentActivity(file, lease, KEPT_ENTRIES).map(lineFor).join(''));
  }
  appendFileSync(file, lineFor(entry), { flag: APPEND });
  return size === undefined;
}

async function pruneActivity({ env, registry }: Context, lease: DeviceLease): Promise<void> {
  const folder = dirname(activityFile(env, lease));
  // The names are read first, so that each is of a lease that the state has by now, or never will again.
  const names = namesIn(folder);
  if (names.length <= MAX_FILES) return;
  const { leases } = (await registry.read()).state;
  const live = leases.flatMap(({ devices }) => devices.map(({ token }) => nameFor(token)));
  for (const name of names)
    if (!live.some((each) => name.startsWith(each))) rmSync(join(folder, name), { force: true });
}

/**
 * Records that the lease's holder has these secrets. Call it before anything that could put one on a screen. It costs a
 * commit only for a name that is new to the lease.
 */
export async function noteSecrets(
  { registry }: Context,
  lease: DeviceLease,
  secrets: Secrets,
): Promise<void> {
  const names = secrets.typableNames;
  const known = lease.notes.secrets ?? [];
  if (known.includes(MORE_SECRETS) || names.every((name) => known.includes(name))) return;
  await transact(registry, ({ state }) => {
    for (const { notes } of groupOf(state, lease)) {
      const all = [...new Set([...(notes.secrets ?? []), ...names])];
      notes.secrets = all.length > MAX_SECRET_NAMES ? [MORE_SECRETS] : all;
    }
  });
}
