/** What the registry keeps for those who look at a screen: whose turn it is, and whether the last look still holds. */
import { DeviceLeaseError } from '../base/errors.js';
import { uniqueName } from '../base/text.js';
import { sleep } from '../base/time.js';
import type { Hold } from './hold.js';

const POLL_MS = 25;

/** A device admits one dump at a time. `work` gets the look's id. A run that dies loses its turn with its record. */
export async function inTurn<T>(
  hold: Hold,
  { deadline, signal }: { deadline: number; signal: AbortSignal },
  work: (lookId: string) => Promise<T>,
): Promise<T> {
  const lookId = uniqueName();
  const take = (): Promise<boolean> =>
    hold.update((lease) => {
      if (lease.runs.some(({ id }) => id === lease.dumper && id !== hold.runId)) return false;
      Object.assign(lease, { dumper: hold.runId, look: lookId });
      return true;
    });
  while (!(await take())) {
    if (Date.now() > deadline) {
      throw new DeviceLeaseError(
        'DUMP_FAILED',
        'another command under this lease is still reading the screen',
        'Wait for it, or stop it if it hangs.',
      );
    }
    await sleep(POLL_MS + Math.random() * POLL_MS, signal);
  }
  try {
    return await work(lookId);
  } finally {
    await hold.update((lease) => {
      lease.dumper = undefined;
    });
  }
}

/** The first of `count` numbers that this lease has never given out. */
export function reserveRefs(hold: Hold, count: number): Promise<number> {
  return hold.update((lease) => {
    const first = lease.nextRef ?? 1;
    lease.nextRef = first + count;
    return first;
  });
}

/**
 * Whether nothing has acted under the lease since a look began, and nothing runs that could. The wrapper
 * `exempt`, and those around it, are known to report what their commands do.
 */
export function isUntouchedSince(
  { lease, runId }: Hold,
  lookId: string | undefined,
  exempt?: string,
): boolean {
  const known = new Set([runId, exempt]);
  for (const id of known) known.add(lease.runs.find((run) => run.id === id)?.parent);
  const mayAct = lease.runs.some(({ id, purpose }) => !known.has(id) && purpose !== 'look');
  return lookId !== undefined && lease.look === lookId && !mayAct;
}
