// Everybody gets a turn.
import { jobIn, meets, storiesIn } from './history.js';

/** More than the 20 s for which a kept place holds a device, and a stubborn command's end, take together. */
const IDLE_MS = 30_000;

/** From when each job could queue to its grant, or else to its end. */
export function waitsIn(journal) {
  const stories = storiesIn(journal);
  const endOf = ({ grants, steps }) =>
    grants[0]?.at ?? (steps.find(({ name }) => name !== 'short call') ?? steps.at(-1)).endedAt;
  return [...stories.values()].map((story) => ({
    ...story,
    startedAt: story.follows ? endOf(stories.get(story.follows)) : story.startedAt,
    until: endOf(story),
  }));
}

export function* waits(journal) {
  const { events, clients } = journal;
  const waiting = waitsIn(journal);
  const served = waiting.filter(({ grants }) => grants.length > 0);
  for (const { id, rank, steps, startedAt, until, freezes } of waiting) {
    // In a queue that never empties, a low priority rightly waits for longer than the soak lets it.
    if (
      steps.some(
        ({ name, status, isHung }) => (status === 120 && rank >= 0 && name !== 'short call') || isHung,
      )
    )
      yield `starved: job ${id} never got a device`;
    // Processes that start together may join the queue in any order, but not a whole round later. A frozen one is
    // rightly passed over.
    const wasFrozenAt = (at) => freezes.some(({ from, to }) => from <= at && at <= to);
    const isJunior = (other) =>
      other.rank === rank ? other.startedAt > startedAt : other.rank < rank && other.until > startedAt;
    const overtakers = served.filter(
      (other) => isJunior(other) && other.until < until && !wasFrozenAt(other.until),
    ).length;
    if (overtakers > clients) yield `starved: job ${id} was overtaken ${overtakers} times`;
  }
  yield* idleDevices(events, waiting);
  yield* lostPlaces(journal, waiting);
}

/**
 * A junior gets a device only if another is held for the kept place, whose next call must then be its last. A higher
 * priority may take what was held, and an outage may hide it. So may a phone's slowness, which is why it takes two calls.
 */
function* lostPlaces({ outages }, waiting) {
  for (const { id, steps, freezes } of waiting) {
    const calls = steps.filter(({ name }) => name === 'short call');
    if (calls.length === 0 || freezes.length > 0) continue;
    const juniors = waiting.filter(
      ({ rank, startedAt, grants }) => rank <= 0 && startedAt > calls[0].endedAt && grants.length > 0,
    );
    const inVain = calls.slice(1).filter(({ startedAt: calledAt, endedAt }, index) => {
      const { startedAt } = calls[index];
      return (
        juniors.some(({ until }) => until > startedAt && until < calledAt) &&
        !waiting.some((other) => other.rank > 0 && other.startedAt < endedAt && other.until > startedAt) &&
        !outages.some((outage) => meets(outage, { startedAt, endedAt }))
      );
    });
    if (inVain.length >= 2)
      yield `place lost: job ${id} called ${inVain.length} times in vain after juniors were served`;
  }
}

function* idleDevices(events, waiting) {
  const groups = waiting.filter(({ size }) => size > 1);
  const freeSince = new Map();
  for (const { type, name, label, at } of events) {
    if (type !== 'granted') {
      freeSince.set(name, at);
      continue;
    }
    // Free devices are kept for a group. It can have them once the last is free, and others once it has left the queue.
    const own = groups.find(({ id }) => id === jobIn(label));
    const freedAt = Math.max(...(own?.grants ?? [{ name }]).map((grant) => freeSince.get(grant.name)));
    const keptUntil = groups.flatMap((group) =>
      group !== own && group.startedAt < freedAt + IDLE_MS ? Math.min(group.until, at) : [],
    );
    const since = Math.max(freedAt, ...keptUntil);
    const waiter =
      at > since + IDLE_MS &&
      waiting.find(({ startedAt, until }) => Math.min(until, at) - Math.max(startedAt, since) > IDLE_MS);
    if (waiter) yield `starved: ${name} stood idle for ${at - since} ms while job ${waiter.id} waited`;
  }
}
