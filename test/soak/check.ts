// Judges a soak from its journal. It imports nothing of the product.
//
// acts:    what reached each device, in its order of arrival: { device, job, at, isOrphan, alongside: [job] }
// marks:   what the jobs' processes appended to a file for each device, in its order: { device, job }
// jobs:    one for each attempt at a lease: { id, startedAt, freezes: [{ from, to }], takenAt, steps: [{ name, status, … }] }
//          `takenAt` is by when the soak itself had forced its release or deleted its worktree
// events:  the registry's history: { type, label, name, at }, in the order of its commits
// outages: when the adb server was down: { from, to }

const LOSSES = ['forced', 'expired', 'worktree-deleted', 'session-died'];
/** A request that was sent before its sender was stopped may reach a busy lab this much later. */
const IN_FLIGHT_MS = 1000;
/** Several times what a stubborn command, a lapsed offer and a restart of adb take together. */
const IDLE_MS = 30_000;

export function check(journal) {
  return [overlaps, grants, outcomes, waits, remains].flatMap((judge) => [...judge(journal)]);
}

/** Needs no clock, and nothing that the product says. */
function* overlaps({ acts, marks }) {
  for (const [verb, sequence] of Object.entries({ acted: acts, ran: marks })) {
    const holders = new Map();
    const deviceOf = new Map();
    for (const { device, job, alongside = [] } of sequence) {
      const seen = holders.get(device) ?? [];
      if (seen.at(-1) !== job && seen.includes(job))
        yield `overlap: job ${job} ${verb} on ${device} after job ${seen.at(-1)} had`;
      if (seen.at(-1) !== job) holders.set(device, [...seen, job]);
      const other = alongside.find((each) => each !== job);
      if (other) yield `overlap: job ${job} acted on ${device} while a command of job ${other} ran there`;
      if ((deviceOf.get(job) ?? device) !== device)
        yield `wrong device: job ${job} reached ${deviceOf.get(job)} and ${device}`;
      deviceOf.set(job, device);
    }
  }
}

function* grants({ acts, events }) {
  const holding = new Map();
  const regrantedAt = new Map();
  const lastGranted = new Map();
  for (const { type, name, label, at } of events) {
    if (type !== 'granted') holding.delete(name);
    else {
      if (holding.has(name))
        yield `double grant: ${name} went to job ${label} while job ${holding.get(name)} had it`;
      regrantedAt.set(lastGranted.get(name), at);
      holding.set(name, label);
      lastGranted.set(name, label);
    }
  }
  for (const { job, at } of acts) {
    if (at > regrantedAt.get(String(job)) + IN_FLIGHT_MS)
      yield `overlap: job ${job} acted after its device was granted again`;
  }
}

const eventOf = (events, id, types) =>
  events.find(({ label, type }) => label === String(id) && types.includes(type));

function* outcomes({ acts, jobs, events, outages }) {
  const meetsOutage = (step) =>
    outages.some(({ from, to }) => step.startedAt < to + IN_FLIGHT_MS && step.endedAt > from);
  for (const { id, steps, freezes, takenAt } of jobs) {
    const [grant, loss] = [eventOf(events, id, ['granted']), eventOf(events, id, LOSSES)];
    const own = acts.filter(({ job }) => job === id);
    if (own.length > 0 && !grant) yield `act without a grant: job ${id}`;
    else if (own.some(({ device }) => device !== grant.name))
      yield `wrong device: job ${id} was granted ${grant.name}`;

    const action = steps.find(
      ({ name, status }) => ['session', 'exec', 'tap'].includes(name) && status === 0,
    );
    if (action) {
      // What a command left running may act after it has ended well, until the device is wanted.
      const lastAt = Math.max(
        action.startedAt,
        action.finishedAt,
        ...own.map(({ at, isOrphan }) => (isOrphan ? 0 : at)),
      );
      if (own.length === 0) yield `success without an act: job ${id}`;
      else if (action.name !== 'tap' && !action.finishedAt)
        yield `success after a loss: job ${id} exited 0, though its command was cut short`;
      else if (loss?.at < lastAt || takenAt < lastAt)
        yield `success after a loss: job ${id} exited 0, though its lease was ${loss?.type ?? 'taken'}`;
    }
    const unexplained = steps.find(
      (step) => step.status && step.status !== 120 && !loss && freezes.length === 0 && !meetsOutage(step),
    );
    if (unexplained)
      yield `failure without a fault: job ${id} exited ${unexplained.status}: ${unexplained.stderr.slice(-300)}`;
    const crash = steps.find(({ stderr }) => /This is a bug|\n {4}at /.test(stderr));
    if (crash) yield `crash: job ${id}: ${crash.stderr}`;
  }
}

/** From each job's start to its grant, or else to its end. */
export function waitsIn({ jobs, events }) {
  return jobs.map((job) => ({
    ...job,
    until: eventOf(events, job.id, ['granted'])?.at ?? job.steps[0].endedAt,
  }));
}

function* waits({ jobs, events, clients }) {
  const waiting = waitsIn({ jobs, events });
  const served = waiting.filter(({ id }) => eventOf(events, id, ['granted']));
  for (const { id, steps, startedAt, until, freezes } of waiting) {
    if (steps.some(({ status, isHung }) => status === 120 || isHung))
      yield `starved: job ${id} never got a device`;
    // Processes that start together may join the queue in any order, but not a whole round later. A frozen one is
    // rightly passed over, and may need another round to find the devices again.
    const wasFrozenAt = (at) => freezes.some(({ from, to }) => from <= at && at <= to);
    const overtakers = served.filter(
      (other) => other.startedAt > startedAt && other.until < until && !wasFrozenAt(other.until),
    ).length;
    if (overtakers > clients * (freezes.length > 0 ? 2 : 1))
      yield `starved: job ${id} was overtaken ${overtakers} times`;
  }
  const freeSince = new Map();
  for (const { type, name, at } of events) {
    const since = freeSince.get(name);
    const waiter =
      type === 'granted' &&
      at > since + IDLE_MS &&
      waiting.find(({ startedAt, until }) => Math.min(until, at) - Math.max(startedAt, since) > IDLE_MS);
    if (waiter) yield `starved: ${name} stood idle for ${at - since} ms while job ${waiter.id} waited`;
    freeSince.set(name, type === 'granted' ? undefined : at);
  }
}

function* remains({ stuck, leftovers }) {
  for (const device of stuck) yield `stuck: ${device}`;
  for (const process of leftovers) yield `left over: ${process}`;
}
