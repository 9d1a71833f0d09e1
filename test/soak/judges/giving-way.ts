// A lease gives way only if it was taken so, and only when it has been idle. Then it must.
import { storiesIn } from './history.js';
import { waitsIn } from './waits.js';

/** So much waiting beside an idle lease, by all waiters together, is not explained by devices that were about to come free. */
const IGNORED_MS = 25_000;

function lastUseOf({ grants, steps }) {
  return Math.max(grants[0].at, ...steps.map(({ status, finishedAt }) => (status === 0 && finishedAt) || 0));
}

export function* gaveWay(journal) {
  for (const story of storiesIn(journal).values()) {
    const { id, ending, yieldAfterMs, acts, steps, killedAt, freezes } = story;
    if (ending?.type !== 'yielded') continue;
    const command = steps.find(({ name }) => name === 'exec');
    // A wrapper that finds its lease ended under its command exits 123.
    const wasRunning = acts[0]?.at < ending.at && command?.status === 123 && command.endedAt > ending.at;
    if (!yieldAfterMs) yield `gave way unasked: job ${id}`;
    else if (wasRunning && !killedAt && freezes.length === 0) yield `gave way under a command: job ${id}`;
    else if (ending.at < lastUseOf(story) + yieldAfterMs) yield `gave way too soon: job ${id}`;
  }
}

export function* neverGaveWay(journal) {
  const all = waitsIn(journal);
  const plain = all.filter(({ size, device, freezes }) => size === 1 && !device && freezes.length === 0);
  for (const { id, ending, yieldAfterMs, steps } of all) {
    if (!yieldAfterMs || ending?.type !== 'expired') continue;
    const dueAt = Math.max(...steps.map(({ endedAt }) => endedAt)) + yieldAfterMs;
    const waitedMs = plain
      .map(({ startedAt, until }) => Math.max(0, Math.min(until, ending.at) - Math.max(startedAt, dueAt)))
      .reduce((sum, each) => sum + each, 0);
    if (waitedMs > IGNORED_MS) yield `never gave way: job ${id} was idle while others waited ${waitedMs} ms`;
  }
}
