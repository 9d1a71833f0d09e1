// Everybody gets a turn.
import { jobIn, storiesIn } from './history.js';

/** More than the 20 s for which a kept place holds a device, and a stubborn command's end, take together. */
const IDLE_MS = 30_000;

/** From when each job could queue to its grant, or else to its end. */
export function waitsIn(journal) {
  const stories = storiesIn(journal);
  const endOf = ({ grants, steps }) => grants[0]?.at ?? steps[0].endedAt;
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
    if (steps.some(({ status, isHung }) => (status === 120 && rank >= 0) || isHung))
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
