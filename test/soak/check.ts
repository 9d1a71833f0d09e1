// Judges a soak from its journal. It imports nothing of the product.
//
// acts:   what reached each device, in its order of arrival: { device, job, at, isOrphan }
// jobs:   one for each attempt at a lease: { id, startedAt, wasFrozen, steps: [{ name, status, stderr, startedAt, … }] }
// events: the registry's history: { type, label, name, at }, in the order of its commits
// outages: when the adb server was down: { from, to }

const LOSSES = ['forced', 'expired', 'worktree-deleted', 'session-died'];
/** A request that was sent before its sender was stopped may reach a busy lab this much later. */
const IN_FLIGHT_MS = 1000;

export function check({ acts, jobs, events, outages, stuck, leftovers, clients }) {
  const violations = [];
  const report = (kind, detail) => violations.push(`${kind}: ${detail}`);

  const holders = new Map();
  const deviceOf = new Map();
  const lastActAt = new Map();
  for (const { device, job, at, isOrphan } of acts) {
    const seen = holders.get(device) ?? [];
    if (seen.at(-1) !== job && seen.includes(job))
      report('overlap', `job ${job} acted on ${device} after job ${seen.at(-1)} had`);
    if (seen.at(-1) !== job) holders.set(device, [...seen, job]);
    if ((deviceOf.get(job) ?? device) !== device)
      report('wrong device', `job ${job} reached ${deviceOf.get(job)} and ${device}`);
    deviceOf.set(job, device);
    // What a command left running may act after it has ended well, until the device is wanted.
    if (!isOrphan) lastActAt.set(job, at);
  }

  const holding = new Map();
  const regrantedAt = new Map();
  const lastGranted = new Map();
  for (const { type, name, label, at } of events) {
    if (type !== 'granted') holding.delete(name);
    else {
      if (holding.has(name))
        report('double grant', `${name} went to job ${label} while job ${holding.get(name)} had it`);
      regrantedAt.set(lastGranted.get(name), at);
      holding.set(name, label);
      lastGranted.set(name, label);
    }
  }
  for (const { job, at } of acts) {
    if (at > regrantedAt.get(String(job)) + IN_FLIGHT_MS)
      report('overlap', `job ${job} acted after its device was granted again`);
  }

  const grants = events.filter(({ type }) => type === 'granted').sort((a, b) => a.at - b.at);
  const startOf = new Map(jobs.map(({ id, startedAt }) => [String(id), startedAt]));
  for (const { id, steps, startedAt, wasFrozen } of jobs) {
    const grant = grants.find(({ label }) => label === String(id));
    const loss = events.find(({ label, type }) => label === String(id) && LOSSES.includes(type));
    if (grant && (deviceOf.get(id) ?? grant.name) !== grant.name)
      report('wrong device', `job ${id} was granted ${grant.name}`);
    const action = steps.find(({ name }) => ['session', 'exec', 'tap'].includes(name));
    if (
      loss &&
      action?.status === 0 &&
      loss.at < Math.max(action.startedAt, action.finishedAt, lastActAt.get(id) ?? 0)
    )
      report('success after a loss', `job ${id} exited 0, though its lease was ${loss.type}`);
    if (action?.status === 0 && !deviceOf.has(id)) report('success without an act', `job ${id}`);
    if (!grant && deviceOf.has(id)) report('act without a grant', `job ${id}`);
    const meetsOutage = (step) =>
      outages.some(({ from, to }) => step.startedAt < to + IN_FLIGHT_MS && step.endedAt > from);
    const unexplained = steps.find(
      (step) => step.status && step.status !== 120 && !loss && !wasFrozen && !meetsOutage(step),
    );
    if (unexplained)
      report(
        'failure without a fault',
        `job ${id} exited ${unexplained.status}: ${unexplained.stderr.slice(-300)}`,
      );
    if (steps.some(({ status, isHung }) => status === 120 || isHung))
      report('starved', `job ${id} never got a device`);
    // Processes that start together may join the queue in any order, but not a whole round later.
    const overtakers = grants.filter(
      ({ label, at }) => grant && at < grant.at && startOf.get(label) > startedAt,
    );
    if (!wasFrozen && overtakers.length > clients)
      report('starved', `job ${id} was overtaken ${overtakers.length} times`);
    const crash = steps.find(({ stderr }) => /This is a bug|\n {4}at /.test(stderr));
    if (crash) report('crash', `job ${id}: ${crash.stderr}`);
  }
  for (const device of stuck) report('stuck', device);
  for (const process of leftovers) report('left over', process);
  return violations;
}
