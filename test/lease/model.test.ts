// Random histories, judged by a model that shares no code with the rules: who holds what, until when, and
// which commands still run.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { recordRun, releaseLease, renewLease } from '../../lib/lease/rules/lifecycle.js';
import { selectLease } from '../../lib/lease/rules/select.js';
import { seeded } from '../support/random.js';
import { avd, processOf, tableTop, treeOf } from './table-top.js';

const NAMES = ['A', 'B', 'C'];

function playHistory(seed, tally) {
  const random = seeded(seed);
  const table = tableTop(NAMES.map((name) => avd(name)));
  const leases = [];
  let waiters = [];
  let nextPid = 10_000;
  const isValid = (lease) =>
    !lease.released && table.now < lease.expiresAt && !table.dead.has(lease.sessionPid);
  const isOccupying = (lease) => isValid(lease) || lease.commands.some((pid) => !table.dead.has(pid));

  function step(caller) {
    const { criteria, ttlMs } = caller.request;
    const [owner, isSession] = [caller.request.owner.id, caller.request.holder === 'session'];
    const own =
      !isSession && leases.find((each) => isValid(each) && each.owner === owner && !each.sessionPid);
    let outcome;
    try {
      outcome = caller.step();
    } catch (error) {
      assert.match(error.message, /already holds|own acquired lease/);
    }
    waiters = waiters.filter((other) => other !== caller);
    if (!outcome?.lease) return outcome && !outcome.timedOut && waiters.push(caller);
    const { token, device } = outcome.lease;
    if (criteria.device) assert.equal(device.name, criteria.device, 'a substitute was granted');
    if (own) {
      assert.deepEqual([token, device.name], [own.token, own.name], 'a lease was lost or moved');
      return Object.assign(own, { ttlMs, expiresAt: table.now + ttlMs });
    }
    assert.ok(!leases.some((each) => each.name === device.name && isOccupying(each)), 'double grant');
    tally.grants++;
    const sessionPid = isSession ? caller.pid : undefined;
    leases.push({
      token,
      owner,
      name: device.name,
      ttlMs,
      expiresAt: table.now + ttlMs,
      sessionPid,
      commands: [],
    });
  }

  /** The rules must accept a token exactly when the model holds it valid. */
  function use(rule, onAccepted) {
    const lease = random.pick(leases.slice(-5));
    if (!lease) return;
    const attempt = () =>
      table.apply((transaction) => rule(transaction, selectLease(transaction, { token: lease.token })));
    if (!isValid(lease)) {
      tally.refusals++;
      return assert.throws(attempt, { code: 'LEASE_NOT_HELD' });
    }
    attempt();
    lease.expiresAt = table.now + lease.ttlMs;
    onAccepted?.(lease);
  }

  const moves = [
    () =>
      step(
        table.caller(`owner${random.below(6)}`, {
          holder: random.chance(0.4) ? 'session' : 'worktree',
          ttlMs: 2000 + random.below(20_000),
          waitMs: random.pick([0, 5000, 60_000]),
          criteria: { device: random.chance(0.3) ? random.pick(NAMES) : undefined },
        }),
      ),
    () => waiters.length > 0 && step(random.pick(waiters)),
    () => use(renewLease),
    () => use(releaseLease, (lease) => Object.assign(lease, { released: true })),
    () => {
      const [wrapper, command] = [nextPid++, nextPid++];
      const run = { id: `r${command}`, supervisor: processOf(wrapper), tree: treeOf(command) };
      use(
        (transaction, lease) => recordRun(transaction, lease, run),
        (lease) => lease.commands.push(command),
      );
    },
    () => table.dead.add(nextPid - 1 - random.below(6)),
    () => {
      const victim = random.pick([
        ...waiters.map(({ pid }) => pid),
        ...leases.slice(-3).map(({ sessionPid }) => sessionPid),
      ]);
      if (victim && random.chance(0.3)) table.dead.add(victim);
      waiters = waiters.filter(({ pid }) => !table.dead.has(pid));
    },
    () => {
      table.now += random.below(2500);
    },
  ];
  for (let move = 0; move < 300; move++) random.pick(moves)();

  // Once everything has died or expired, every device must be free again.
  for (let pid = 0; pid < nextPid; pid++) table.dead.add(pid);
  table.now += 100_000;
  table.apply(() => {});
  // So must the places that were kept for dead waiters.
  table.now += 300_000;
  table.apply(() => {});
  assert.deepEqual([table.state.leases, table.state.queue], [[], []]);
}

test('no history of grants, renewals, deaths and expiries lends a device twice or loses a lease', () => {
  const tally = { grants: 0, refusals: 0 };
  for (let seed = 1; seed <= 50; seed++) {
    try {
      playHistory(seed, tally);
    } catch (error) {
      throw new Error(`seed ${seed}`, { cause: error });
    }
  }
  assert.ok(tally.grants > 300 && tally.refusals > 300, JSON.stringify(tally));
});
