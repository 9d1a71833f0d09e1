/** Between a lease's end and the next grant: whoever releases or waits stops what the lease left running. */
import { describeDevice } from '../base/device.js';
import { DeviceLeaseError } from '../base/errors.js';
import { GRACE_MS, signalProcess, stopTree } from '../processes/stop.js';
import { lookUp, ownScope, type ProcessId } from '../processes/table.js';
import { sameProcess } from '../processes/tree.js';
import { Changes } from '../registry/changes.js';
import type { Registry } from '../registry/registry.js';
import type { Lease, Run } from '../registry/state.js';
import { UNSEEN_RUN_MS } from './settle.js';
import { findRun } from './tenure.js';
import { transact } from './transact.js';

export const DRAIN_POLL_MS = 40;
const DRAIN_PATIENCE_MS = 10_000;

/** Adds to what is known of a run's processes. Allowed after the lease has ended, when it matters most. */
export async function recordDescendants(
  registry: Registry,
  runId: string,
  found: ProcessId[],
): Promise<void> {
  await transact(registry, ({ state, world }) => {
    const tree = findRun(state, runId)?.run.tree;
    if (!tree) return;
    const others = tree.descendants.filter(
      (id) => !found.some((each) => sameProcess(each, id)) && world.isAlive(id),
    );
    tree.descendants = [...others, ...found];
  });
}

/** Stops the runs of ended leases, each once, without making its caller wait. */
export class Sweeper {
  readonly #registry: Registry;
  readonly #stopping = new Set<string>();

  constructor(registry: Registry) {
    this.#registry = registry;
  }

  sweep(lease: Lease, now: number): void {
    if (!lease.ended) return;
    for (const run of lease.runs) {
      if (run.scope === ownScope() && !this.#stopping.has(run.id)) this.#stop(run, now - lease.ended.at);
    }
  }

  #stop({ id, supervisor, tree }: Run, endedForMs: number): void {
    const attending = supervisor && lookUp(supervisor);
    // A healthy supervisor stops its own run, and a second SIGTERM would cut short the command's clean-up.
    if (attending && !attending.frozen && endedForMs < GRACE_MS) return;
    if (tree) {
      this.#stopping.add(id);
      stopTree(tree, (found) => recordDescendants(this.#registry, id, found)).catch(() =>
        this.#stopping.delete(id),
      );
    } else if (attending && attending.pid !== process.pid) {
      // It is in the middle of an action, which it would carry on with when it woke.
      signalProcess(attending.pid, 'SIGKILL');
    }
  }
}

/** Resolves once an ended lease has left the registry, and its device can be granted again. */
export async function drain(registry: Registry, token: string, signal?: AbortSignal): Promise<void> {
  const sweeper = new Sweeper(registry);
  const startedAt = Date.now();
  let changes: Changes | undefined;
  try {
    for (;;) {
      const { lease, now } = await transact(registry, ({ state, now }) => ({
        lease: state.leases.find((each) => each.token === token),
        now,
      }));
      if (!lease) return;
      const hasUnseenRuns = lease.runs.some(({ scope }) => scope !== ownScope());
      if (Date.now() - startedAt > DRAIN_PATIENCE_MS + (hasUnseenRuns ? UNSEEN_RUN_MS : 0))
        throw stillDraining(lease);
      sweeper.sweep(lease, now);
      changes ??= new Changes(registry);
      await changes.next(DRAIN_POLL_MS, signal);
    }
  } finally {
    changes?.close();
  }
}

function stillDraining({ device, runs }: Lease): DeviceLeaseError {
  const survivors = runs.flatMap(({ tree, supervisor }) =>
    tree ? [tree.root, ...tree.descendants] : (supervisor ?? []),
  );
  const pids = survivors.filter(lookUp).map(({ pid }) => pid);
  return new DeviceLeaseError(
    'STILL_DRAINING',
    `the lease on ${describeDevice(device)} has ended, but its processes would not stop (pid ${pids.join(', ')})`,
    'They may belong to root, or hang in the kernel. The device is free as soon as they are gone.',
    { retryable: true },
  );
}
