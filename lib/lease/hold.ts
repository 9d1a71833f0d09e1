import type { Cleanup } from '../base/device.js';
import { hasCode } from '../base/errors.js';
import { uniqueName } from '../base/text.js';
import { idOf, ownProcess } from '../processes/table.js';
import type { Registry } from '../registry/registry.js';
import type { Lease, Run } from '../registry/state.js';
import { Heartbeat } from './heartbeat.js';
import type { Moment } from './moment.js';
import {
  activeLease,
  findRun,
  finishRun,
  type LeaseSelector,
  recordRun,
  renewLease,
  selectLease,
} from './tenure.js';
import { transact } from './transact.js';

export type RunDetails = Partial<Pick<Run, 'id' | 'tree' | 'purpose' | 'parent'>>;

/** A run that is registered under a verified lease. While it is open, the device is granted to nobody else. */
export class Hold {
  readonly runId: string;
  readonly heartbeat: Heartbeat;
  readonly #registry: Registry;

  private constructor(registry: Registry, lease: Lease, runId: string) {
    this.#registry = registry;
    this.runId = runId;
    this.heartbeat = new Heartbeat(registry, lease, (moment, current) => {
      const run = findRun(moment.state, runId)?.run;
      if (run) recordRun(moment, current, run);
    });
  }

  /** Verifies the lease, renews it and registers the run, in one commit. */
  static async open(registry: Registry, selector: LeaseSelector, details: RunDetails = {}): Promise<Hold> {
    const run = { ...details, id: details.id ?? uniqueName(), supervisor: idOf(ownProcess()) };
    const lease = await transact(registry, (moment) => {
      const selected = selectLease(moment, selector);
      recordRun(moment, selected, run);
      if (!run.purpose) selected.look = undefined;
      return selected;
    });
    return new Hold(registry, lease, run.id);
  }

  get lease(): Lease {
    return this.heartbeat.lease;
  }

  /** Aborted when the lease is lost. */
  get signal(): AbortSignal {
    return this.heartbeat.signal;
  }

  /** Changes the lease's record, if it still stands. */
  async update<T>(change: (lease: Lease, moment: Moment) => T): Promise<T> {
    let result: T | undefined;
    await this.heartbeat.confirm((lease, moment) => {
      result = change(lease, moment);
    });
    return result as T;
  }

  async liveTokens(): Promise<string[]> {
    return (await this.#registry.read()).state.leases.map(({ token }) => token);
  }

  /** Confirms the lease just before an input, after which no earlier look at the screen can be trusted. */
  confirmInput(): Promise<void> {
    return this.update((lease) => {
      lease.look = undefined;
    });
  }

  /** Records what to undo when the lease ends. Call it before making the change. The first of a kind stands. */
  addCleanup(cleanup: Cleanup): Promise<void> {
    return this.update((lease) => {
      lease.cleanups ??= [];
      if (!lease.cleanups.some(({ kind }) => kind === cleanup.kind)) lease.cleanups.push(cleanup);
    });
  }

  /**
   * Takes the run off the record, and throws unless the lease stood until now.
   * Resolves to whether a release had been waiting for this run.
   */
  async close(leftovers?: Run['tree']): Promise<{ released: boolean }> {
    this.heartbeat.stop();
    const closing = transact(this.#registry, (moment) => {
      const isCommand = !findRun(moment.state, this.runId)?.run.purpose;
      finishRun(moment, this.runId, leftovers);
      const lease = renewLease(moment, activeLease(moment.state, this.lease.token, 'LEASE_LOST'));
      if (isCommand) lease.look = undefined;
      return { released: lease.releaseAfterRun === this.runId };
    });
    if (!this.signal.aborted) return closing;
    // The first cause is the one to report, whatever has become of the registry since.
    await closing.catch((error: unknown) => {
      if (!hasCode(error, 'LEASE_LOST', 'REGISTRY_FAILED')) throw error;
    });
    throw this.signal.reason;
  }
}
