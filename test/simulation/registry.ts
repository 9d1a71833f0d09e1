// The real rules on one state, at the far end of a network that delays and loses messages.
import { DeviceLeaseError } from '../../lib/base/errors.js';
import { OUTAGE_MS } from '../../lib/base/timings.js';
import { expire } from '../../lib/lease/rules/expire.js';
import { emptyState } from '../../lib/registry/state.js';

const EPOCH = 1_800_000_000_000;
const RESEND_MS = 700;

export class SimulatedRegistry {
  state = emptyState();
  /** How far the wall clock has been set from the true time. */
  skewMs = 0;
  /** Until when each host is cut off. */
  cutUntil = new Map();
  /** The share of messages that get lost. */
  lossRate = 0;
  watchers = new Set();
  #place;
  #machines = new Map();

  constructor(place) {
    this.#place = place;
    const { isAlive } = place.scheduler;
    for (const host of place.hosts)
      this.#machines.set(host, {
        scope: `${host} 1`,
        host: place.isShared ? host : undefined,
        isAlive,
        isRunning: ({ root }) => isAlive(place.orphans.get(root.pid) ?? root),
        isDeleted: (folder) => place.deletedFolders.has(folder),
        busyGradleDaemons: () => [],
        // The other registry is on another machine, so only its copies on the devices are seen.
        reservations: { on: () => [] },
      });
  }

  /**
   * Gives `{ value }`, `{ refusal }`, or `{}` if no answer came by `giveUpAt`. The commit may have happened then.
   * One that is sent again happens once, as Redis's receipts ensure.
   */
  *commit(process, rule, giveUpAt = Number.POSITIVE_INFINITY) {
    const { scheduler, random, isShared, tally } = this.#place;
    const limit = Math.min(giveUpAt, scheduler.time + OUTAGE_MS);
    const arrives = () => !(this.cutUntil.get(process.host) > scheduler.time || random.chance(this.lossRate));
    let outcome;
    for (;;) {
      yield 1 + random.below(isShared ? 30 : 5);
      if (arrives()) outcome ??= this.#apply(process, rule);
      yield 1 + random.below(isShared ? 30 : 2);
      if (outcome && arrives()) return outcome;
      if (outcome) tally.lostReplies++;
      if (scheduler.time >= limit) return {};
      yield RESEND_MS;
    }
  }

  #apply(process, rule) {
    const { scheduler, random, judge, tally } = this.#place;
    tally.commits++;
    // Every real commit does this, which would here be most of the time.
    if (random.chance(0.002)) this.state = JSON.parse(JSON.stringify(this.state));
    const { state } = this;
    const before = state.leases.length;
    const transaction = {
      state,
      now: EPOCH + scheduler.time + this.skewMs,
      machine: this.#machines.get(process.host),
    };
    let outcome;
    expire(transaction);
    try {
      outcome = { value: rule(transaction) };
    } catch (refusal) {
      if (!(refusal instanceof DeviceLeaseError)) throw refusal;
      outcome = { refusal };
    }
    expire(transaction);
    const { newHistory } = state;
    state.newHistory = undefined;
    if (newHistory) judge.committed(newHistory);
    if (newHistory || state.leases.length !== before) for (const each of this.watchers) scheduler.wake(each);
    return outcome;
  }
}
