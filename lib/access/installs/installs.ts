/** Puts on record whose builds arrive on a leased device, by asking for its apps before and after whatever may install one. */
import { createHash } from 'node:crypto';
import { ignoring } from '../../base/debug.js';
import { uniqueName } from '../../base/text.js';
import { stopwatch } from '../../base/time.js';
import { driverFor } from '../../drivers/index.js';
import type { Context } from '../../lease/context.js';
import {
  type AppReading,
  beginInstall,
  endInstalls,
  pendingInstalls,
} from '../../lease/rules/devices/builds.js';
import { preview, withLease } from '../../lease/transact.js';
import type { Revision } from '../../registry/builds.js';
import type { DeviceLease } from '../../registry/state.js';
import { withAccess } from '../access.js';
import { ownerRevision } from './revision.js';

export type StampReader = () => Promise<Record<string, string>>;

const DIGEST_LENGTH = 7;
/** We install these by ourselves, at any time. */
const HELPER_APPS = 'com.callstack.agentdevice.';

export async function takeReading(readStamps: StampReader): Promise<AppReading> {
  const elapsedMs = stopwatch();
  const apps = Object.entries(await readStamps()).filter(([id]) => !id.startsWith(HELPER_APPS));
  const digestOf = (stamp: string): string =>
    createHash('sha256').update(stamp).digest('base64url').slice(0, DIGEST_LENGTH);
  return {
    stamps: Object.fromEntries(apps),
    digests: Object.fromEntries(apps.map(([id, stamp]) => [id, digestOf(stamp)])),
    get ageMs() {
      return elapsedMs();
    },
  };
}

/** The command may be the one that mends the device, so it runs without a reading too. The rules allow for that. */
const readingIfAny = (readStamps: StampReader): Promise<AppReading | undefined> =>
  takeReading(readStamps).catch(ignoring('listing the apps around an install'));

/** Reads under an access of its own, for a caller that has none. */
export function stampsUnderLease(
  context: Context,
  { token }: DeviceLease,
  signal?: AbortSignal,
): StampReader {
  return () =>
    withAccess(context, { token }, { purpose: 'look', signal }, async (access) =>
      (await driverFor(access.device, context).apps(access)).stamps(),
    );
}

/** Call it before anything is installed. Until `finishInstalls`, or the run's end, what arrives is the lease's owner's. */
export async function announceInstall(
  context: Context,
  lease: DeviceLease,
  runId: string,
  readStamps: StampReader,
): Promise<{ id: string; revision: Revision }> {
  const id = uniqueName();
  const [revision, reading] = await Promise.all([
    // A keeper's gate runs in the root folder, and does not know its client's.
    ownerRevision(
      { ...context, cwd: context.cwd === '/' ? (lease.notes.takenIn ?? '/') : context.cwd },
      lease.owner,
    ),
    readingIfAny(readStamps),
  ]);
  await withLease(context.registry, lease.token, (transaction, current) =>
    beginInstall(transaction, current, { id, runId, ...revision }, reading),
  );
  return { id, revision };
}

/** Never throws: what could not be settled stays on record, and the next reading settles it. */
export async function finishInstalls(
  context: Context,
  { token }: DeviceLease,
  ids: string[],
  readStamps: StampReader,
): Promise<void> {
  const reading = await readingIfAny(readStamps);
  await withLease(context.registry, token, (transaction, current) =>
    endInstalls(transaction, current, ids, reading),
  ).catch(ignoring('recording whose builds were installed'));
}

/** Finishes what a wrapped command has announced, or the shims under it. The device is asked only if there is any. */
export async function finishInstallsOfRun(
  context: Context,
  lease: DeviceLease,
  runId: string,
  signal?: AbortSignal,
): Promise<void> {
  const { state } = await preview(context.registry);
  const ids = pendingInstalls(state, lease).flatMap((each) => (each.runId === runId ? each.id : []));
  if (ids.length > 0) await finishInstalls(context, lease, ids, stampsUnderLease(context, lease, signal));
}
