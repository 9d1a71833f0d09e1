// One history from one seed: a few clients share a few phones, on one machine or on three, under faults.
import { seeded } from '../support/random.js';
import { endSession, findOwnLease, startAgent } from './agents.js';
import { handOver } from './apps.js';
import { acquire, act, exec, keepAlive, release } from './clients.js';
import { strike } from './faults.js';
import { Judge } from './judge.js';
import { serveBareCalls } from './keeper.js';
import { SimulatedRegistry } from './registry.js';
import { orUntilWoken, Scheduler } from './scheduler.js';

const LEASES = 200;
const LONGEST_MS = 12 * 3_600_000;

export function emptyTally() {
  const faults =
    'kills pauses keepersStruck otherLeases ownApps forcedReleases deletedWorktrees absences adbRestarts cuts clockChanges lostReplies failedCleanups';
  return Object.fromEntries(
    `leases commits groups takeOvers keptPlaces yields lateCalls sessionEnds appsRemoved ${faults}`
      .split(' ')
      .map((name) => [name, 0]),
  );
}

function phone(name) {
  const proof = { property: 'ro.serialno', value: name };
  const info = {
    key: `phone:${name}`,
    platform: 'android',
    kind: 'phone',
    deviceId: name,
    name,
    proof,
    server: 'adb',
  };
  const apps = new Map([['resident', { stamp: 'first', installedMs: -60_000 }]]);
  return { name, info, apps, setting: 'usual', isAway: false, lentUntil: 0 };
}

function newPlace(seed, tally, tellsStory) {
  const random = seeded(seed);
  const isShared = seed % 4 === 0;
  const phones = Array.from({ length: 1 + random.below(5) }, (_, index) => phone(`P${index}`));
  let names = 0;
  const place = {
    ...{ random, tally, isShared, scheduler: new Scheduler(), hasFaults: true },
    /** Only these histories pay for a hand-over and a clean-up with every lease. */
    hasApps: seed % 3 === 1,
    hosts: isShared ? ['a', 'b', 'c'] : ['a'],
    devices: new Map(phones.map((each) => [each.name, each])),
    clients: phones.length + 1 + random.below(3),
    patience: 2 * phones.length,
    ...{ jobs: new Map(), liveJobs: new Set(), deletedFolders: new Set() },
    /** What is left in the process group of each command that has ended. */
    orphans: new Map(),
    uniqueName: () => `n${names++}`,
    listing: () =>
      phones.map(({ info, isAway, lentUntil }) => ({
        device: { ...info },
        status: isAway ? 'offline' : 'running',
        reservations: [{ registry: 'other', holder: {}, remainingMs: lentUntil - place.scheduler.time }],
      })),
    /** One that cannot be met while a device is set aside is rightly passed over. */
    disturbGroups() {
      for (const job of place.liveJobs) job.isDisturbed ||= job.count > 1;
    },
  };
  place.judge = new Judge(place, tellsStory);
  place.registry = new SimulatedRegistry(place);
  place.registry.lossRate = isShared ? 0.01 : 0;
  return place;
}

function newJob(place, host, fixed = {}) {
  const { random, devices, scheduler, isShared } = place;
  const label = String(place.jobs.size + 1);
  const count = random.chance(0.1) ? 1 + random.below(devices.size) : 1;
  const device = count === 1 && random.chance(0.1) ? random.pick([...devices.keys()]) : undefined;
  const name = random.chance(0.1) ? 'helper' : undefined;
  const job = {
    ...{ label, host, count, device, owner: { id: `/job-${label}`, name }, worktree: `/job-${label}` },
    token: `t${label}`,
    kind: random.pick(['session', 'session', 'worktree', 'worktree', 'agent']),
    priority: random.chance(0.1) ? random.pick(['high', 'low']) : 'normal',
    takeOver: device && random.chance(0.15) ? 'a demo' : undefined,
    ttlMs: isShared ? 70_000 : random.pick([3000, 10_000]),
    ...{ standing: 0, overtaken: 0, commands: [], streams: new Set(), startedAt: scheduler.time },
    // What has struck before it started may strike it too.
    isDisturbed:
      place.registry.cutUntil.get(host) > scheduler.time ||
      [...devices.values()].some(({ isAway, lentUntil }) => isAway || lentUntil > scheduler.time) ||
      (count > 1 && Object.values(place.registry.state.devices).some(({ cleanup }) => cleanup?.retryAt)),
    ...fixed,
  };
  if (!job.takeOver && !fixed.device && random.chance(0.1)) job.callMs = 1000 + random.below(3000);
  if (job.kind === 'worktree' && random.chance(0.15)) job.yieldAfterMs = 500 + random.below(1500);
  if (job.kind === 'worktree' && random.chance(0.3))
    Object.assign(job, { owner: { id: '/job-of-agents', agent: `claude:${label}` }, worktree: undefined });
  place.jobs.set(label, job);
  place.tally.groups += Number(job.count > 1);
  place.tally.takeOvers += Number(job.takeOver !== undefined);
  return job;
}

/** Runs `body` as a command of the job, and waits for its end. */
function* command({ scheduler }, client, job, body) {
  const child = scheduler.spawn({ job, host: job.host, onExit: () => scheduler.wake(client) }, body);
  while (scheduler.isAlive(child)) yield orUntilWoken(LONGEST_MS);
}

function* runJob(place, client, job) {
  const { random, judge, liveJobs } = place;
  liveJobs.add(job);
  if (job.owner.agent) startAgent(place, job);
  const call = function* (self) {
    const names = yield* acquire(place, self, job);
    if (!names) return;
    job.isGranted = true;
    if (place.hasApps && !(yield* handOver(place, self, job, names))) return;
    job.names = names;
    if (job.kind === 'worktree') return;
    yield* work(place, self, job);
    yield* releaseOwn(place, self, job);
  };
  yield* command(place, client, job, call);
  // An agent thinks between its calls, and a CI job never comes back.
  while (job.leftAt !== undefined && !job.isGranted && !job.isDisturbed && random.chance(0.9)) {
    yield random.below(random.chance(0.05) ? 40_000 : 5000);
    yield* command(place, client, job, call);
  }
  judge.stoppedWaiting(job);
  if (job.names && job.kind === 'worktree') yield* useAcquired(place, client, job);
  if (job.agent && !job.isSessionEnding) place.scheduler.kill(job.agent);
  liveJobs.delete(job);
}

function work(place, self, job) {
  return (place.random.chance(0.5) ? exec : act)(place, self, job, job.names);
}

function releaseOwn(place, self, job) {
  job.isLeaving = true;
  return release(place, self, ({ label }) => label === job.label);
}

function* useAcquired(place, client, job) {
  const { random, scheduler } = place;
  const run = (body, ...rest) => command(place, client, job, (self) => body(place, self, job, ...rest));
  // A lease that is kept alive would pass from its agent to the worktree.
  if (job.yieldAfterMs && !job.agent && random.chance(0.3)) yield* run(keepAlive, random.below(4000));
  for (let left = random.below(3); left > 0; left--) yield* run(work);
  const workedAt = scheduler.time;
  if (random.chance(0.3)) {
    scheduler.spawn({ job, host: job.host, isKeeper: true }, (self) => serveBareCalls(place, self, job));
    yield random.below(600);
  }
  if (job.yieldAfterMs) yield random.below(9000);
  // A client that idles for all of its TTL, or all but the time of its next commits, lets its own lease expire.
  if (scheduler.time - workedAt > job.ttlMs - 200) job.isDisturbed = true;
  if (job.agent) yield* run(findOwnLease);
  const fate = job.agent ? random.pick(['release', 'session ends', 'killed']) : 'release';
  if (fate === 'release' && random.chance(0.98)) yield* run(releaseOwn);
  if (fate !== 'session ends') return;
  // A command that runs at that moment must be left to finish.
  const last =
    random.chance(0.3) &&
    scheduler.spawn({ job, host: job.host }, (self) => exec(place, self, job, job.names));
  const hasBegun = () => !scheduler.isAlive(last) || job.commands.some(({ pid }) => pid > last.pid);
  while (last && !hasBegun()) yield 50;
  yield* run(endSession);
  // The agent stays for a while, or its death would end the lease whatever the hook had done.
  job.isSessionEnding = true;
  scheduler.spawn({}, function* () {
    yield 2 * job.ttlMs;
    scheduler.kill(job.agent);
  });
  while (last && scheduler.isAlive(last)) yield 200;
}

/** Adds to `tally`, and gives the violations, with the story if it is wanted. */
export function simulate(seed, tally = emptyTally(), { tellsStory = false } = {}) {
  const place = newPlace(seed, tally, tellsStory);
  const { scheduler, random, judge, hosts } = place;
  const runClient = (body) => scheduler.spawn({}, body);
  for (let index = 0; index < place.clients; index++)
    runClient(function* (self) {
      for (; judge.leases < LEASES; yield random.below(500))
        yield* runJob(place, self, newJob(place, hosts[index % hosts.length]));
      place.hasFaults = false;
    });
  scheduler.spawn({ paceMs: 1500 }, (self) => strike(place, self));
  scheduler.run(LONGEST_MS);

  // With the faults over, every device must be there to be had.
  for (const device of place.devices.keys()) {
    const job = newJob(place, 'a', { device, count: 1, kind: 'session', takeOver: undefined });
    runClient((self) => runJob(place, self, job));
    scheduler.run(scheduler.time + LONGEST_MS);
    if (!job.names) judge.find(`stuck: ${device}`);
  }
  // A waiter that has died on another host stays in the queue, passed over, until its time is up.
  scheduler.spawn({ host: 'a' }, function* (self) {
    yield LONGEST_MS;
    yield* place.registry.commit(self, () => {});
  });
  scheduler.run(scheduler.time + 2 * LONGEST_MS);
  const { leases, queue, devices } = place.registry.state;
  const unclean = Object.values(devices).filter(
    ({ undo, cleanup, setAside }) => undo.length > 0 || cleanup || setAside,
  );
  if (leases.length + queue.length + unclean.length > 0)
    judge.find(`left over: ${JSON.stringify({ leases, queue, unclean })}`);
  tally.leases += judge.leases;
  return { violations: judge.violations, story: judge.story };
}
