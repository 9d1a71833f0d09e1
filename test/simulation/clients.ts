// The commands, reduced to their commits and their waits. Each follows the file that its comment names.

import { POOL_RULES } from '../../lib/acquire/pool/capacity.js';
import { CHECK_MS, OUTAGE_MS, RENEWAL_MS } from '../../lib/base/timings.js';
import { withOtherLeases } from '../../lib/lease/rules/devices/reservations.js';
import { tryAcquire } from '../../lib/lease/rules/grant.js';
import { everyDeviceLease, storedLease } from '../../lib/lease/rules/leases.js';
import {
  activeLease,
  activeLeases,
  finishRun,
  recordRun,
  releaseLease,
  renewLease,
} from '../../lib/lease/rules/lifecycle.js';
import { saveSettings } from '../../lib/lease/rules/undo-steps.js';
import { refTo } from '../../lib/processes/process-ref.js';
import { install } from './apps.js';
import { choresIn, stop, sweep } from './draining.js';
import { orUntilWoken } from './scheduler.js';

const WAIT_MS = 2 * 3_600_000;

const treeOf = (command) => ({ root: command.id, ownGroup: true, descendants: [] });

/** lease/wait.ts. Gives the names of the devices, or nothing. With `callMs`, the job waits in calls that short. */
export function* acquire(place, self, job) {
  const { registry, scheduler, judge } = place;
  const { label, token, owner, count, priority, takeOver, ttlMs, maxHoldMs, worktree, yieldAfterMs } = job;
  const waitMs = job.callMs ?? WAIT_MS;
  const request = {
    ...{
      id: place.uniqueName(),
      yieldAfterMs,
      label,
      token,
      owner,
      priority,
      takeOver,
      ttlMs,
      maxHoldMs,
      worktree,
    },
    ...{ process: self.id, waitMs, maxRunning: 4, poolRules: POOL_RULES },
    criteria: { platform: 'android', device: job.device, allowPhysical: true },
    group:
      count > 1
        ? { count, deviceTokens: Array.from({ length: count }, (_, at) => `${token}-${at}`) }
        : undefined,
    holder: job.kind,
    endsWith: job.agent && { process: refTo(job.agent.id, `${job.host} 1`) },
  };
  const until = scheduler.time + waitMs;
  const step = (transaction) => {
    if (request.since !== undefined) request.deadline = transaction.now + until - scheduler.time;
    // A first listing waits for adb to be back.
    const isBlind = request.since !== undefined && scheduler.time < job.blindUntil;
    const outcome = tryAcquire(
      transaction,
      request,
      isBlind ? [] : withOtherLeases(transaction, place.listing()),
    );
    if (outcome.timedOut && job.callMs) judge.leftPlace(job);
    if (outcome.lease) judge.ledTo(job, outcome.lease.group?.token ?? outcome.lease.token);
    if (!outcome.lease) return { ...outcome, chores: choresIn(transaction) };
    return { names: [outcome, ...(outcome.others ?? [])].map(({ lease }) => lease.device.name) };
  };
  judge.started(job);
  for (;;) {
    const { value, refusal } = yield* registry.commit(self, step);
    if (value?.names) return value.names;
    if (value?.timedOut && job.callMs) {
      job.queuedAt ??= scheduler.time;
      return undefined;
    }
    if (!value || value.timedOut) {
      judge.stoppedWaiting(job);
      if (value) judge.find(`starved: job ${label} never got a device`);
      else judge.failed(job, refusal?.message ?? 'no answer');
      return undefined;
    }
    job.queuedAt ??= scheduler.time;
    judge.isInCall(job);
    request.since ??= value.since;
    yield* sweep(place, self, value.chores);
    registry.watchers.add(self);
    yield orUntilWoken(value.mustListAgain || (value.chores.length > 0 && value.turn === 1) ? 500 : 2000);
    registry.watchers.delete(self);
  }
}

/** A user's program, which goes round the gate, so that only its end keeps it from the devices. */
function startCommand(place, { job, host }, names, forMs) {
  const { scheduler, random, judge } = place;
  const command = scheduler.spawn(
    { job, host, isStubborn: random.chance(0.1), isHeld: true },
    function* (self) {
      while (self.isHeld) yield orUntilWoken(60_000);
      for (const until = scheduler.time + forMs; scheduler.time < until; yield 100 + random.below(900)) {
        for (const name of names) judge.acted(job, name, forMs === Number.POSITIVE_INFINITY);
        self.actedAfterLoss = job.hasEnded;
      }
      self.isDone = true;
      // Only its own machine could stop what a command leaves behind.
      if (place.isShared || !random.chance(0.05) || self.isDoomed) return;
      const orphan = startCommand(place, self, names, Number.POSITIVE_INFINITY);
      place.orphans.set(self.pid, orphan);
      orphan.letGo();
    },
  );
  const letGo = () => {
    command.isHeld = false;
    job.commands.push(command);
    scheduler.wake(command);
  };
  return Object.assign(command, { letGo });
}

const register = (job, run) => (transaction) => {
  recordRun(transaction, activeLease(transaction.state, job.token, 'LEASE_LOST'), run);
  return activeLease(transaction.state, job.token, 'LEASE_LOST').expiresAt - transaction.now;
};

const close = (job, id, leftovers) => (transaction) => {
  finishRun(transaction, id, leftovers);
  renewLease(transaction, activeLeases(transaction.state, job.token, 'LEASE_LOST')[0]);
};

/** confine/exec.ts and lease/heartbeat.ts. */
export function* exec(place, self, job, names) {
  const { registry, scheduler, random, judge } = place;
  const command = startCommand(place, self, names, random.chance(0.01) ? 80_000 : 1 + random.below(1500));
  command.onExit = () => scheduler.wake(self);
  const { onExit } = self;
  // The watchdog. On one machine it may have been killed too.
  self.onExit = () => {
    if (command.isHeld || place.isShared || random.chance(0.8)) stop(place, command, random.below(1000));
    onExit?.();
  };
  const run = { id: place.uniqueName(), supervisor: self.id, tree: treeOf(command) };
  let renewedAt = scheduler.time;
  let answer = yield* registry.commit(self, register(job, run));
  let remainingMs = answer.value;
  if ('value' in answer) command.letGo();
  while ('value' in answer && scheduler.isAlive(command)) {
    registry.watchers.add(self);
    yield orUntilWoken(Math.min(CHECK_MS, job.ttlMs / 6));
    registry.watchers.delete(self);
    if (!scheduler.isAlive(command)) break;
    const askedAt = scheduler.time;
    const isDue = askedAt - renewedAt >= Math.min(RENEWAL_MS, job.ttlMs / 3);
    const check = isDue ? register(job, run) : ({ state }) => activeLeases(state, job.token, 'LEASE_LOST');
    answer = yield* registry.commit(self, check, renewedAt + Math.min(remainingMs, OUTAGE_MS));
    if (isDue) [renewedAt, remainingMs] = [askedAt, answer.value];
  }
  if (!('value' in answer)) stop(place, command);
  while (scheduler.isAlive(command)) yield orUntilWoken(CHECK_MS);
  const leftovers = place.orphans.has(command.pid) ? run.tree : undefined;
  const closed = yield* registry.commit(self, close(job, run.id, leftovers));
  if (command.isDone && 'value' in closed) judge.succeeded(job, command.actedAfterLoss);
  else judge.failed(job, (closed.refusal ?? answer.refusal)?.message ?? 'cut short');
}

/** access/access.ts: a tap, or a change of a setting, by the process itself. */
export function* act(place, self, job, names) {
  const { registry, random, judge, devices } = place;
  const device = devices.get(random.pick(names));
  const run = {
    id: place.uniqueName(),
    supervisor: self.id,
    purpose: 'action',
    devices: [names.indexOf(device.name) + 1],
  };
  const changesSetting = random.chance(0.4);
  const confirm = ({ state }) => {
    const lease = activeLeases(state, job.token, 'LEASE_LOST').find(
      (each) => each.device.name === device.name,
    );
    if (changesSetting) saveSettings(state, lease, { setting: device.setting });
  };
  let answer = yield* registry.commit(self, register(job, run));
  if ('value' in answer) answer = yield* registry.commit(self, confirm);
  let wasLost;
  if ('value' in answer) {
    yield random.below(100);
    judge.acted(job, device.name);
    wasLost = job.hasEnded;
    if (changesSetting) device.setting = `job ${job.label}'s`;
    else if (place.hasApps) {
      // One that was paused may install after its lease has expired, and then the app may as well be a person's.
      const origin = { worktree: job.owner.id, isInDoubt: self.frozenUntil > 0 || job.hasMetClockChange };
      install(place, device, random.pick(['resident', `app-${job.label}`, `app-${job.label}`]), origin);
    }
  }
  const closed = yield* registry.commit(self, close(job, run.id));
  if ('value' in answer && 'value' in closed) judge.succeeded(job, wasLost);
  else judge.failed(job, closed.refusal?.message ?? 'no answer');
}

/** access/keep-alive.ts, whose command is killed at once, as an agent's exit does. */
export function* keepAlive({ registry, scheduler }, self, job, forMs) {
  yield* registry.commit(self, (transaction) => {
    const [lease] = activeLeases(transaction.state, job.token, 'LEASE_LOST');
    storedLease(transaction.state, lease).holder.keptUntil = transaction.now + forMs;
    job.keptUntil = scheduler.time + forMs;
  });
}

/** acquire/release.ts and lease/drain.ts. `isMeant` picks a device's lease. */
export function* release(place, self, isMeant, how) {
  const { value: tokens = [] } = yield* place.registry.commit(self, (transaction) => {
    const leases = everyDeviceLease(transaction.state).filter((lease) => !lease.ended && isMeant(lease));
    for (const lease of leases) releaseLease(transaction, lease, how);
    return leases.flatMap(({ token, group }) => group?.deviceTokens ?? token);
  });
  for (let round = 0; round < 10; round++) {
    const own = (transaction) => choresIn(transaction).filter(({ token }) => tokens.includes(token));
    const { value: chores = [] } = yield* place.registry.commit(self, own);
    if (chores.length === 0) return;
    yield* sweep(place, self, chores);
    if (!chores[0].isDue) yield 300;
  }
}
