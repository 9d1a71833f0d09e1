import { sleep } from '../base/time.js';
import type { Lease } from '../registry/state.js';
import type { Hold } from './hold.js';

const POLL_MS = 25;

/** Does what only one run of a lease may do at a time. A run that dies loses its turn with its record. */
export async function inTurn<T>(
  hold: Hold,
  kind: keyof NonNullable<Lease['turns']>,
  { signal, onTaken }: { signal: AbortSignal; onTaken?(lease: Lease): void },
  work: () => Promise<T>,
): Promise<T> {
  const take = (lease: Lease): boolean => {
    if (lease.runs.some(({ id }) => id === lease.turns?.[kind] && id !== hold.runId)) return false;
    lease.turns = { ...lease.turns, [kind]: hold.runId };
    onTaken?.(lease);
    return true;
  };
  while (!(await hold.update(take))) await sleep(POLL_MS + Math.random() * POLL_MS, signal);
  try {
    return await work();
  } finally {
    await hold.update((lease) => delete lease.turns?.[kind]);
  }
}
