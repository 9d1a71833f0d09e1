import { setTimeout as sleep } from 'node:timers/promises';
import { ignoring } from '../base/debug.js';
import { isDisposable, type UndoStep, type Upkeep } from '../base/device.js';
import { DeviceLeaseError } from '../base/errors.js';
import { uniqueName } from '../base/text.js';
import { type Stopwatch, stopwatch } from '../base/time.js';
import { asSupervisor } from '../processes/own-command.js';
import type { Registry } from '../registry/registry.js';
import type { DeviceLease, Run } from '../registry/state.js';
import { afterHandOver, requireHandedOver } from './awaited-hand-over.js';
import type { Context } from './context.js';
import { Heartbeat } from './heartbeat.js';
import { keepReserved } from './reservations/reserve.js';
import { isUnreserved, reservationOf } from './rules/devices/reservations.js';
import { everyDeviceLease, groupOf, numberOf } from './rules/leases.js';
import {
  activeLease,
  findRun,
  finishRun,
  isUse,
  type NewRun,
  recordRun,
  renewLease,
} from './rules/lifecycle.js';
import { type LeaseSelector, selectLease, selectLeases } from './rules/select.js';
import type { Transaction } from './rules/transaction.js';
import { addStep, replaceStep } from './rules/undo-steps.js';
import { type LockKind, tryRunLock } from './run-lock.js';
import { finishLater, recordStreamsClosed, undoingLater } from './run-processes.js';
import { transact } from './transact.js';

/** How long an unreachable registry may hold up the report that the lease is lost. */
const CLOSING_MS = 2000;
/** A script's adb calls come in bursts, which need not each be put on record. */
const STREAM_PAUSE_MS = 500;

export type RunDetails = Partial<
  Pick<NewRun, 'id' | 'tree' | 'purpose' | 'isTidying' | 'callerPid' | 'parent' | 'gradleFolder'>
>;

interface OpenOptions extends RunDetails {
  isHoldersAction?: boolean;
  isHandOver?: boolean;
  /** Ends the wait for a hand-over that is under way. */
  signal?: AbortSignal;
}

/** A run, as it concerns one of its devices. */
export type RunOnDevice = Pick<
  ActiveRun,
  'lease' | 'signal' | 'heartbeat' | 'confirmStream' | 'addUndo' | 'changeUpkeep'
>;

/** A run that is registered under a verified lease. While it is open, the device is granted to nobody else. */
export class ActiveRun {
  readonly runId: string;
  readonly heartbeat: Heartbeat;
  /** This run's latest look. Anybody else's may have been taken in the middle of its input. */
  ownLook: string | undefined;
  /** One for each of its devices. The methods of this object itself concern the first. */
  readonly devices: RunOnDevice[];
  readonly #registry: Registry;
  /** Locks that it no longer needs, and may still have on record. */
  readonly #spentLocks = new Set<LockKind>();
  #unlocking: NodeJS.Immediate | undefined;
  #streams = 0;
  #streamPause: NodeJS.Timeout | undefined;

  private constructor(context: Context, leases: DeviceLease[], runId: string, sinceRenewal: Stopwatch) {
    this.#registry = context.registry;
    this.runId = runId;
    const renew = (transaction: Transaction): void => {
      const current = leases.map(({ token }) => activeLease(transaction.state, token, 'LEASE_LOST'));
      const [run] = current.map((each) => ownRun(each, runId));
      recordRun(transaction, current[0] as DeviceLease, run as Run);
    };
    this.heartbeat = new Heartbeat(context, leases[0] as DeviceLease, renew, sinceRenewal);
    this.devices = [this, ...leases.slice(1).map((lease) => this.#on(lease))];
  }

  #on(lease: DeviceLease): RunOnDevice {
    const { heartbeat } = this;
    const { token } = lease;
    return {
      heartbeat,
      signal: heartbeat.signal,
      get lease() {
        return heartbeat.group.find((each) => each.token === token) ?? lease;
      },
      confirmStream: (closed) => this.confirmStream(closed, token),
      addUndo: (step) => this.addUndo(step, token),
      changeUpkeep: (change) => this.changeUpkeep(change, token),
    };
  }

  /** Verifies the lease, renews it and registers the run, in one commit. With `wantsDevice`, that commit also takes the lock for acting, if it is free. */
  static async open(
    context: Context,
    selector: LeaseSelector,
    { isHoldersAction, isHandOver, signal, ...details }: OpenOptions = {},
    wantsDevice = false,
  ): Promise<ActiveRun> {
    const run = { ...details, id: details.id ?? uniqueName(), ...asSupervisor() };
    let sinceRenewal = stopwatch();
    let unreserved: DeviceLease[] = [];
    // A run with both a purpose and processes is a tool, whose action has been let through already.
    const prepares = isHandOver || run.purpose === 'boot' || Boolean(run.purpose && run.tree);
    const register = (transaction: Transaction): DeviceLease[] => {
      sinceRenewal = stopwatch();
      const selected = selector.mayBeGroup
        ? selectLeases(transaction, selector)
        : [selectLease(transaction, selector)];
      if (!prepares) for (const lease of selected) requireHandedOver(transaction, lease);
      const first = selected[0] as DeviceLease;
      recordRun(transaction, first, { ...run, devices: first.group && selected.map(numberOf) });
      const current = selected.map(({ token }) => {
        const lease = activeLease(transaction.state, token, 'LEASE_LOST');
        if (!run.purpose) prepareForCommand(lease);
        if (!run.purpose || isHoldersAction) lease.notes.hasActed = true;
        if (wantsDevice) tryRunLock(lease, 'act', run.id);
        return lease;
      });
      // A device that is being started or recovered may not answer, and gets its copy afterwards.
      const mayWait = ({ token }: DeviceLease): boolean =>
        run.purpose === 'boot' && reservationOf(transaction.state, token)?.takenAt !== undefined;
      unreserved = current.filter((lease) => isUnreserved(transaction, lease) && !mayWait(lease));
      return current;
    };
    const leases = await afterHandOver(
      () => transact(context.registry, register).catch(undoingLater(context.registry, run.id)),
      signal,
    );
    const activeRun = new ActiveRun(context, leases, run.id, sinceRenewal);
    try {
      for (const { token } of unreserved) {
        const { fault } = await keepReserved(context, token, activeRun.signal);
        if (fault && run.purpose !== 'boot') throw fault;
      }
    } catch (error) {
      await activeRun.close().catch(ignoring('closing a run'));
      throw error;
    }
    return activeRun;
  }

  get lease(): DeviceLease {
    return this.heartbeat.lease;
  }

  /** Aborted when the lease is lost. */
  get signal(): AbortSignal {
    return this.heartbeat.signal;
  }

  /** Changes the lease's record, if it still stands. */
  update<T>(change: (lease: DeviceLease, transaction: Transaction) => T, token?: string): Promise<T> {
    clearImmediate(this.#unlocking);
    return this.heartbeat.confirm((lease, transaction) => {
      this.#dropSpentLocks(lease);
      return change(token ? activeLease(transaction.state, token, 'LEASE_LOST') : lease, transaction);
    });
  }

  /** Gives a lock up in the next commit, which mostly follows at once. If none does, it gets one of its own. */
  unlockSoon(kind: LockKind): void {
    this.#spentLocks.add(kind);
    clearImmediate(this.#unlocking);
    this.#unlocking = setImmediate(() => this.update(() => {}).catch(ignoring('giving up a lock')));
  }

  /** Call it before taking a lock again. */
  cancelUnlock(kind: LockKind): void {
    this.#spentLocks.delete(kind);
  }

  async liveTokens(): Promise<string[]> {
    return everyDeviceLease((await this.#registry.read()).state).map(({ token }) => token);
  }

  /** Confirms the lease just before an input, after which no earlier look at the screen can be trusted. */
  confirmInput(): Promise<void> {
    return this.update((lease) => {
      lease.notes.look = undefined;
    });
  }

  /** As `confirmInput`, for a stream to the device that stays open until `closed` resolves. */
  confirmStream(closed: Promise<unknown>, token?: string): Promise<void> {
    this.#streams++;
    const areClosed = (): boolean => this.#streams === 0;
    void closed.then(() => {
      this.#streams--;
      clearTimeout(this.#streamPause);
      const record = (): unknown => recordStreamsClosed(this.#registry, this.runId, areClosed);
      this.#streamPause = setTimeout(record, STREAM_PAUSE_MS).unref();
    });
    return this.update((lease) => {
      lease.notes.look = undefined;
      lease.notes.hasActed = true;
      ownRun(lease, this.runId).hasStreams = true;
    }, token);
  }

  changeUpkeep(change: (upkeep: Upkeep) => void, token?: string): Promise<void> {
    return this.update((lease) => {
      lease.notes.upkeep ??= {};
      change(lease.notes.upkeep);
    }, token);
  }

  /** Records what to undo when the lease ends. Call it before making the change. The first of a kind stands. */
  addUndo(step: UndoStep, token?: string): Promise<void> {
    return this.update((lease) => addStep(lease.undo, step), token);
  }

  /**
   * Takes the run off the record, and throws unless the lease stood until now.
   * Resolves to whether a release had been waiting for this run.
   *
   * `leftovers` stay on record. If the lease has ended, `everything` does: the daemons that would have been let go, too.
   */
  async close(leftovers?: Run['tree'], everything = leftovers): Promise<{ released: boolean }> {
    this.heartbeat.stop();
    clearImmediate(this.#unlocking);
    clearTimeout(this.#streamPause);
    const closing = transact(this.#registry, (transaction) => {
      const { run, lease: before } = findRun(transaction.state, this.runId) ?? {};
      const touched = groupOf(transaction.state, this.lease).filter(({ runs }) => run && runs.includes(run));
      const { purpose, tree } = run ?? {};
      // A tool is only a part of some action, which answers for it.
      const mayHaveActed = purpose === undefined || (purpose !== 'look' && purpose !== 'gate' && !tree);
      finishRun(transaction, this.runId, before?.ended ? everything : leftovers);
      const lease = activeLease(transaction.state, this.lease.token, 'LEASE_LOST');
      this.#dropSpentLocks(lease);
      if (isUse(run ?? {})) renewLease(transaction, lease);
      if (touched.length < this.devices.length) throw placeLost(lease);
      for (const { notes } of touched)
        if (mayHaveActed && notes.look !== this.ownLook) notes.look = undefined;
      this.heartbeat.noteReservations(transaction);
      return { released: lease.deferredRelease?.runId === this.runId };
    });
    const closed = closing.catch(finishLater(this.#registry, this.runId, everything));
    if (!this.signal.aborted) return closing.finally(() => this.heartbeat.extendReservations());
    // The first cause is the one to report, whatever has become of the registry since.
    await Promise.race([closed, sleep(CLOSING_MS, undefined, { ref: false })]);
    throw this.signal.reason;
  }

  #dropSpentLocks({ notes: { turns } }: DeviceLease): void {
    for (const kind of this.#spentLocks) if (turns?.[kind] === this.runId) delete turns[kind];
  }
}

/** A wrapped command may do anything: change the screen, or start a test runner that outlives it. */
export function prepareForCommand({ device, notes, undo }: DeviceLease): void {
  notes.look = undefined;
  if (device.platform === 'android' && !isDisposable(device))
    replaceStep(undo, { kind: 'instrumentation', spared: notes.foundRunning });
}

function ownRun(lease: DeviceLease, runId: string): Run {
  const run = lease.runs.find(({ id }) => id === runId);
  if (run) return run;
  throw placeLost(lease);
}

/** Another host takes a run for over when it has been silent for a minute. From then on nothing would wait for it. */
function placeLost({ device }: DeviceLease): DeviceLeaseError {
  return new DeviceLeaseError(
    'LEASE_LOST',
    `this command was silent for too long, and lost its place on ${device.name}`,
    'Run it again.',
  );
}
