/** The program that a watchdog becomes when its wrapper has died. Arguments: the run's id and its tree, if any. */
import { drainAbandoned, recordDescendants } from '../lease/drain.js';
import { transact } from '../lease/transact.js';
import { stopTree } from '../processes/stop.js';
import type { ProcessTree } from '../processes/tree.js';
import { openRegistry } from '../registry/open.js';

async function reap(runId: string, tree: ProcessTree | null): Promise<void> {
  const registry = openRegistry(process.env);
  if (tree) await stopTree(tree, (found) => recordDescendants(registry, runId, found));
  // Commits the consequences, such as a dead session's end, which wakes the waiters.
  await transact(registry, () => {});
  await drainAbandoned({ registry, env: process.env, cwd: '/', notify() {} });
}

const [runId = '', tree = ''] = process.argv.slice(2);
void reap(runId, JSON.parse(tree) as ProcessTree | null);
