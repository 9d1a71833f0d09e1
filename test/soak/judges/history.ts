// What the journal says of each job.

const LOSSES = ['forced', 'expired', 'worktree-deleted', 'session-died', 'yielded'];
/** A request that was sent before its sender was stopped may reach a busy lab this much later. */
export const IN_FLIGHT_MS = 1000;

/** A lease's label is its job's id. Shards have the ids that follow it. */
export function jobIn(label) {
  const [, id, shard = 0] = /^(\d+)(?:, shard (\d+))?/.exec(label) ?? [];
  return Number(id) + Number(shard);
}

/** The jobs by id, each with its `grants`, its first `ending` and `loss`, and its `acts`. */
export function storiesIn({ jobs, events, acts }) {
  const stories = new Map(
    jobs.map((job) => [job.id, { size: 1, rank: 0, keeperStrikes: [], ...job, grants: [], acts: [] }]),
  );
  for (const act of acts) stories.get(act.job)?.acts.push(act);
  for (const event of events) {
    const story = stories.get(jobIn(event.label));
    if (event.type === 'granted') story?.grants.push(event);
    else if (story) story.ending ??= event;
    if (story && LOSSES.includes(event.type)) story.loss ??= event;
  }
  return stories;
}

/** Until when the step is known to have worked. What it left running may act later, until the device is wanted. */
export function busyUntil({ acts }, { startedAt, finishedAt }) {
  return Math.max(startedAt, finishedAt, ...acts.map(({ at, isOrphan }) => (isOrphan ? 0 : at)));
}

/** How its lease had ended by then, if it had. */
export function lossBefore({ loss, takenAt }, at) {
  return loss?.at < at || takenAt < at ? (loss?.type ?? 'taken') : undefined;
}

export const meets = ({ from, to }, { startedAt, endedAt }) =>
  startedAt < to + IN_FLIGHT_MS && endedAt > from;
