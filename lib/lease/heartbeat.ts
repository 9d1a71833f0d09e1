import { debug, ignoring } from '../base/debug.js';
import { DeviceLeaseError, normalizeError, throwIfAborted } from '../base/errors.js';
import { Deadline, type Stopwatch, stopwatch } from '../base/time.js';
import { CHECK_MS, CONFIRMATION_MS, MAX_LATENCY_MS, OUTAGE_MS, RENEWAL_MS } from '../base/timings.js';
import type { DeviceLease } from '../registry/state.js';
import type { Context } from './context.js';
import { touchSession } from './hosted.js';
import { extendInBackground } from './reservations/reserve.js';
import { copyStatus } from './rules/devices/reservations.js';
import { groupOf } from './rules/leases.js';
import { activeLease, renewLease } from './rules/lifecycle.js';
import type { Transaction } from './rules/transaction.js';
import { withLease } from './transact.js';

/** Most actions are over sooner, and closing a file watch costs the kernel more than they take. */
const WATCH_DELAY_MS = 100;
const LATENCY_SAMPLES = 3;
/** The pause before a device that did not answer is asked again to extend its reservation. */
const RESERVE_RETRY_MS = 5000;

type Renewal = (transaction: Transaction, lease: DeviceLease) => void;
type LeaseReading = { lease: DeviceLease; group: DeviceLease[]; now: number; sinceReading: Stopwatch };

/** Renews one lease, and aborts `signal` the moment it can no longer be confirmed. Keeps no process alive. */
export class Heartbeat {
  /** As last confirmed. */
  lease: DeviceLease;
  /** One for each of the lease's devices, as of the same moment. */
  group: DeviceLease[];
  /** The devices whose reservations are due to be extended. */
  #behind: DeviceLease[] = [];
  /** The first extension is left to the end of a short action, with which it would compete for the device. */
  #nextExtension = new Deadline(CHECK_MS);
  readonly #context: Context;
  readonly #renew: Renewal | null;
  #sinceTouch = stopwatch();
  readonly #loss = new AbortController();
  #sinceConfirmation: Stopwatch;
  #sinceRenewal: Stopwatch;
  /** From when `#remainingMs` was read, which may be a long wait for the lock after it was asked for. */
  #sinceReading: Stopwatch;
  #remainingMs: number;
  #timer: NodeJS.Timeout;
  #unwatch: (() => void) | undefined;
  #pending: Promise<void> | undefined;
  /** How long the last answers took. The shortest is the way to the registry, since a pause of this process lengthens only one. */
  #latenciesMs: number[] = Array(LATENCY_SAMPLES).fill(0);
  #asked = 0;
  #answered = 0;
  #isStale = false;
  #isStopped = false;

  /** `sinceRenewal` counts from when the lease's last renewal was sent. With `renew` null, it is only watched. */
  constructor(
    context: Context,
    lease: DeviceLease,
    renew: Renewal | null = renewLease,
    sinceRenewal: Stopwatch = stopwatch(),
  ) {
    this.#sinceConfirmation = sinceRenewal;
    this.#sinceRenewal = sinceRenewal;
    this.#sinceReading = sinceRenewal;
    this.lease = lease;
    this.group = [lease];
    this.#context = context;
    this.#renew = renew;
    this.#remainingMs = lease.ttlMs;
    this.#timer = setTimeout(() => this.#tick(), WATCH_DELAY_MS).unref();
  }

  get signal(): AbortSignal {
    return this.#loss.signal;
  }

  /** Whether the last confirmation is recent enough to act on. No answer can be newer than the way to the registry is long. */
  get isFresh(): boolean {
    const latencyMs = Math.min(...this.#latenciesMs, MAX_LATENCY_MS);
    return !this.signal.aborted && this.#sinceConfirmation() < CONFIRMATION_MS + latencyMs;
  }

  /** Asks the registry now, and throws unless the lease stands. Renews it when that is due. */
  async confirm<T = void>(change?: (lease: DeviceLease, transaction: Transaction) => T): Promise<T> {
    throwIfAborted(this.signal);
    const sinceAsking = stopwatch();
    const isDue = this.#sinceRenewal() >= this.#renewalIntervalMs;
    let question = 0;
    let result: T | undefined;
    const ask = (transaction: Transaction, lease: DeviceLease): LeaseReading => {
      question = ++this.#asked;
      if (isDue) this.#renew?.(transaction, lease);
      // Each step sees what the one before has changed.
      const latest = (): DeviceLease => activeLease(transaction.state, lease.token, 'LEASE_LOST');
      result = change?.(isDue ? latest() : lease, transaction);
      const group = groupOf(transaction.state, lease);
      this.noteReservations(transaction);
      return {
        lease: latest(),
        group,
        now: transaction.now,
        sinceReading: stopwatch(),
      };
    };
    try {
      const { lease, group, now, sinceReading } = await withLease(
        this.#context.registry,
        this.lease.token,
        ask,
      );
      // Answers may overtake each other, and an older one must not bring back an old address.
      if (question > this.#answered) Object.assign(this, { lease, group });
      this.#answered = Math.max(question, this.#answered);
      this.#sinceConfirmation = sinceAsking;
      this.#latenciesMs = [...this.#latenciesMs.slice(1), sinceAsking()];
      this.#sinceReading = sinceReading;
      this.#remainingMs = lease.expiresAt - now;
      if (isDue) this.#sinceRenewal = sinceReading;
      if (this.#nextExtension.hasPassed && !this.#isStopped) this.extendReservations();
    } catch (error) {
      const fault = normalizeError(error);
      if (!fault.retryable) this.abort(fault);
      throw fault;
    }
    throwIfAborted(this.signal);
    return result as T;
  }

  noteReservations(transaction: Transaction): void {
    const group = groupOf(transaction.state, this.lease);
    this.#behind = group.filter((each) => copyStatus(transaction, each) === 'behind');
  }

  /** Brings up to date the reservations that were last found to be behind, beside whatever the holder is doing. */
  extendReservations(): void {
    if (this.#behind.length === 0 || !this.#renew || this.signal.aborted) return;
    this.#nextExtension = new Deadline(RESERVE_RETRY_MS);
    for (const { token } of this.#behind) extendInBackground(this.#context, token);
  }

  /** For a stream of input: asks the registry only if the last answer is too old to act on. */
  async ensureFresh(): Promise<void> {
    while (!this.isFresh) await this.confirm();
  }

  abort(reason: DeviceLeaseError): void {
    debug('lost', reason.message);
    this.stop();
    this.#loss.abort(reason);
  }

  stop(): void {
    this.#isStopped = true;
    clearTimeout(this.#timer);
    this.#unwatch?.();
  }

  get #renewalIntervalMs(): number {
    const { ttlMs, hostedSession } = this.lease;
    return Math.min(ttlMs / 3, (hostedSession?.idleMs ?? ttlMs) / 3, RENEWAL_MS);
  }

  #tick(): void {
    this.#unwatch ??= this.#context.registry.watch(() => this.#check());
    this.#timer = setTimeout(() => this.#tick(), Math.min(CHECK_MS, this.#renewalIntervalMs / 2)).unref();
    // Only while a check is stuck or failing: after a freeze or a sleep, the registry gets asked first.
    if (this.#pending) this.#giveUpIfOverdue('it does not answer');
    this.#check();
    if (!this.#renew || !this.lease.hostedSession || this.#sinceTouch() < this.#renewalIntervalMs) return;
    this.#sinceTouch = stopwatch();
    // Apart from the checks, which a slow hub must not hold up. If it stays out of reach, the lease expires.
    for (const lease of this.group)
      touchSession(this.#context, lease, this.#renewalIntervalMs / 2).catch(
        ignoring('keeping a hosted session alive'),
      );
  }

  #check(): void {
    this.#isStale = true;
    if (this.#pending || this.#isStopped) return;
    this.#isStale = false;
    this.#pending = this.confirm()
      .catch((error: DeviceLeaseError) => this.#giveUpIfOverdue(error.message))
      .finally(() => {
        this.#pending = undefined;
        if (this.#isStale) this.#check();
      });
  }

  #giveUpIfOverdue(reason: string): void {
    debug('heartbeat', reason);
    if (this.#isStopped || (this.#sinceReading() < this.#remainingMs && this.#sinceRenewal() < OUTAGE_MS))
      return;
    this.abort(
      new DeviceLeaseError(
        'LEASE_LOST',
        `the lease on ${this.lease.device.name} could not be renewed in ${this.#context.registry.location}: ${reason}`,
        'Run device-lease doctor, then acquire again.',
      ),
    );
  }
}
