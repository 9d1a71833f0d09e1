/** The times that keep two holders off one device. They depend on each other, as the checks at the end say. */

/** A holder checks its lease at least this often. */
export const CHECK_MS = 1000;
/** A holder renews its lease at least this often. */
export const RENEWAL_MS = 15_000;
/** A holder stops when it has not reached the registry for this long. */
export const OUTAGE_MS = 45_000;
/** How long a wrapper may go on relaying to the device after it last confirmed its lease. */
export const CONFIRMATION_MS = 250;
/** The most that a distant registry adds to `CONFIRMATION_MS`. */
export const MAX_LATENCY_MS = 5000;
/** From SIGTERM to SIGKILL. */
export const GRACE_MS = 2000;
/** From SIGTERM to giving up. A process in uninterruptible sleep, or one of root's, may outlast SIGKILL. */
export const GIVE_UP_MS = 5000;
/** What a wrapper gets to stop its command after the lease has expired. */
export const STOPPING_MS = 3000;
/** What a command that nobody has a record of gets to stop, after the registry was reset. */
export const UNKNOWN_RUN_MS = 5000;
/** What a holder whose processes we cannot see gets to stop, after its lease's end or its last renewal. */
export const UNSEEN_RUN_MS = 60_000;
/** What a suspended wrapper gets to close its streams once it is woken. It may have to wait out a stale lock. */
export const HANG_UP_MS = 5000;
/** How long a release waits for a lease's processes. */
export const DRAIN_PATIENCE_MS = 10_000;
/** The clean-ups of a lease are cut off after this. */
export const CLEANUP_WORK_MS = 80_000;
/** Other processes count a lease's clean-ups as abandoned after this. */
export const CLEANUP_MS = 90_000;
/** The reservation on an Android device is extended when it ends less than this after its lease. */
export const RESERVE_AHEAD_MS = 30_000;
/** How far two machines' clocks may differ. It matters only for a reservation whose device's uptime cannot date it. */
export const CLOCK_SKEW_MS = 5 * 60_000;

const RELATIONS = {
  'a holder survives one lost renewal': 2 * RENEWAL_MS < OUTAGE_MS,
  'a reservation is extended before it holds its lease back': RENEWAL_MS < RESERVE_AHEAD_MS,
  'a holder has stopped before others count it gone':
    OUTAGE_MS + CHECK_MS + MAX_LATENCY_MS + GIVE_UP_MS < UNSEEN_RUN_MS,
  'a confirmation runs out before the holder gives up': CONFIRMATION_MS + MAX_LATENCY_MS < OUTAGE_MS,
  'SIGKILL is tried before giving up': GRACE_MS < GIVE_UP_MS,
  'a wrapper has time to notice a loss and stop its command':
    CHECK_MS + GRACE_MS <= Math.min(STOPPING_MS, UNKNOWN_RUN_MS, HANG_UP_MS),
  'a release outwaits every way of stopping':
    Math.max(GRACE_MS + GIVE_UP_MS, CONFIRMATION_MS + HANG_UP_MS) < DRAIN_PATIENCE_MS,
  'a clean-up has stopped before others take it over': CLEANUP_WORK_MS + GIVE_UP_MS < CLEANUP_MS,
};

for (const [relation, holds] of Object.entries(RELATIONS))
  if (!holds) throw new Error(`the timings no longer ensure that ${relation}`);
