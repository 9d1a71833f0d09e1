import assert from 'node:assert/strict';
import { test } from 'node:test';
import { followDevice } from '../../lib/lease/rules/following.js';
import { MAX_EVENTS } from '../../lib/lease/rules/history.js';
import { recordRun, releaseLease, renewLease } from '../../lib/lease/rules/lifecycle.js';
import { MAX_OWNERS } from '../../lib/lease/rules/owners.js';
import { selectLease } from '../../lib/lease/rules/select.js';
import { avd, processOf, tableTop, treeOf } from './table-top.js';

const onLease = (table, token, rule) =>
  table.apply((transaction) => rule(transaction, selectLease(transaction, { token })));
const release = (table, { token }, how) =>
  onLease(table, token, (transaction, lease) => releaseLease(transaction, lease, how));
const startRun = (table, { token }, wrapper, command) =>
  onLease(table, token, (transaction, lease) =>
    recordRun(transaction, lease, { id: 'run', supervisor: processOf(wrapper), tree: treeOf(command) }),
  );

test('acquiring again renews the same lease with its remembered TTL, unless exclusive', () => {
  const table = tableTop([avd('A'), avd('B')]);
  const first = table.acquire('ann', { ttlMs: 5000 }).lease;
  table.now += 4000;
  const again = table.acquire('ann').lease;
  assert.deepEqual([again.token, again.expiresAt], [first.token, table.now + 5000]);
  assert.throws(() => table.acquire('ann', { exclusive: true }), { code: 'DEVICE_IN_USE' });
  assert.throws(
    () => table.acquire('ann', { criteria: { device: 'B' } }),
    /already holds A .*which is not B/,
  );
});

test('the last device is preferred, then a running one', () => {
  const table = tableTop([
    { ...avd('A', 'a', { kind: 'simulator' }), status: 'stopped' },
    avd('B'),
    avd('C'),
  ]);
  release(table, table.acquire('ann', { criteria: { device: 'c' } }).lease);
  assert.equal(table.acquire('bob').lease.device.name, 'B');
  release(table, table.acquire('cy', { criteria: { device: 'A' } }).lease);
  assert.equal(table.acquire('cy').lease.device.name, 'A');
  assert.equal(table.acquire('ann').lease.device.name, 'C');
});

for (const [actual, wanted, fits] of [
  ['14', '14.0', true],
  ['18.2', '18', true],
  ['18.2', '18.2', true],
  ['18.20', '18.2', false],
  ['14', '1', false],
]) {
  test(`version ${actual} ${fits ? 'fits' : 'does not fit'} --os ${wanted}`, () => {
    const attempt = () =>
      tableTop([avd('A', 'a', { os: actual })]).acquire('ann', { criteria: { os: wanted } });
    if (fits) assert.ok(attempt().lease);
    else assert.throws(attempt, { code: 'DEVICE_NOT_FOUND' });
  });
}

test('when nothing could fit, each device is explained and nobody queues', () => {
  const phone = avd('P', 'R5', { kind: 'phone', key: 'phone:R5', api: 35 });
  const table = tableTop([avd('A'), avd('N', 'n', { api: 35 }), phone]);
  assert.throws(
    () => table.acquire('ann', { criteria: { api: 35, neverLend: ['n'] } }),
    /A \(serial-A\) has API level 34, not 35\n.*neverLend.*\n.*physical phone; add --allow-physical/,
  );
  assert.deepEqual(table.state.queue, []);
  assert.throws(() => table.acquire('ann', { criteria: { device: 'N', neverLend: ['N'] } }), /neverLend/);
  assert.equal(table.acquire('ann', { criteria: { device: 'R5' } }).lease.device.name, 'P');
});

test('an expired lease cannot be renewed, and its token says what happened', () => {
  const table = tableTop();
  const { token } = table.acquire('ann').lease;
  table.now += 60_000;
  assert.throws(() => onLease(table, token, renewLease), { code: 'LEASE_NOT_HELD', message: /A expired at/ });
  assert.notEqual(table.acquire('ann').lease.token, token);
  assert.throws(() => onLease(table, token, renewLease), { code: 'LEASE_NOT_HELD' });
});

test('waiters are served in order, and a newcomer cannot jump in', () => {
  const table = tableTop();
  const held = table.acquire('ann').lease;
  const [bob, cy] = [table.caller('bob'), table.caller('cy')];
  assert.deepEqual([bob.step().place, cy.step().place], [1, 2]);
  release(table, held);
  assert.equal(table.acquire('dee', { waitMs: 0 }).timedOut, true);
  assert.equal(cy.step().lease, undefined);
  assert.equal(bob.step().lease.owner.id, 'bob');
});

test('a waiter for a busy device does not block one for a free device', () => {
  const table = tableTop([avd('A'), avd('B')]);
  table.acquire('ann', { criteria: { device: 'A' } });
  table.acquire('bob', { criteria: { device: 'A' } });
  assert.equal(table.acquire('cy').lease.device.name, 'B');
});

test('a dead waiter blocks nobody, and a frozen one only briefly, keeping its place', () => {
  const table = tableTop();
  const held = table.acquire('ann').lease;
  const [dead, frozen, third, fourth] = ['b', 'c', 'd', 'e'].map((owner) => table.caller(owner));
  for (const caller of [dead, frozen, third, fourth]) caller.step();
  table.dead.add(dead.pid);
  release(table, held);
  assert.equal(third.step().lease, undefined);
  table.now += 3000;
  const next = third.step().lease;
  assert.equal(frozen.step().turn, 1);
  release(table, next);
  assert.equal(fourth.step().lease, undefined);
  assert.ok(frozen.step().lease);
});

for (const [awayMs, place] of [
  [299_000, 1],
  [301_000, 2],
]) {
  test(`an owner back ${awayMs / 1000}s after its wait timed out gets place ${place}`, () => {
    const table = tableTop();
    table.acquire('ann', { ttlMs: 3_600_000 });
    const bob = table.caller('bob', { waitMs: 1000 });
    bob.step();
    table.now += 1000;
    table.acquire('cy');
    assert.equal(bob.step().timedOut, true);
    table.now += awayMs;
    assert.equal(table.acquire('bob').place, place);
  });
}

test('a device drains until its command is gone, though the wrapper be frozen', () => {
  const table = tableTop();
  const held = table.acquire('ann').lease;
  startRun(table, held, 1, 2);
  release(table, held);
  const bob = table.caller('bob');
  table.now += 500_000;
  assert.equal(bob.step().lease, undefined);
  table.dead.add(2);
  assert.ok(bob.step().lease);
});

test('a release from inside a run waits for that run, and one with a stale run id does not', () => {
  const table = tableTop();
  const held = table.acquire('ann').lease;
  startRun(table, held, 1, 2);
  assert.equal(release(table, held, { callerRun: 'run' }), 'deferred');
  assert.equal(table.state.leases[0].ended, undefined);
  table.dead.add(1).add(2);
  assert.equal(release(table, table.acquire('bob').lease, { callerRun: 'run' }), 'ended');
});

test('pids and paths of another namespace are left to the TTL', () => {
  const table = tableTop([avd('A'), avd('B')]);
  const session = table.caller('ann', { holder: 'session' });
  session.step();
  table.acquire('bob', { worktree: '/w' });
  table.dead.add(session.pid);
  table.deleted.add('/w');
  table.scope = 'container';
  assert.equal(table.acquire('cy', { waitMs: 0 }).timedOut, true);
  table.scope = 'here';
  table.apply(() => {});
  assert.deepEqual(
    table.state.events.slice(2).map(({ type }) => type),
    ['session-died', 'worktree-deleted'],
  );
});

test('a session does not wait for its own acquired lease', () => {
  const table = tableTop();
  table.acquire('ann');
  assert.throws(() => table.acquire('ann', { holder: 'session' }), /own acquired lease/);
  assert.equal(table.acquire('bob', { holder: 'session' }).place, 1);
});

test('a device that is away keeps its lease, and the AVD on its serial is another device', () => {
  const table = tableTop([avd('A', 'emulator-5554')]);
  table.acquire('ann');
  table.devices = [avd('B', 'emulator-5554')];
  assert.equal(table.acquire('bob', { criteria: { device: 'A' } }).place, 1);
  table.devices = [avd('A', 'emulator-5556')];
  assert.equal(table.acquire('cy', { waitMs: 0 }).timedOut, true);
  assert.equal(table.acquire('ann').lease.device.deviceId, 'emulator-5556');
});

test('instances of one AVD are lent apart, and a lease never follows to its twin', () => {
  const table = tableTop([avd('A', 'e-1')]);
  const first = table.acquire('ann').lease;
  table.devices = ['e-1', 'e-2'].map((serial) => avd('A', serial, { key: `avd:A#${serial}` }));
  assert.equal(table.acquire('bob').lease.device.deviceId, 'e-2');
  const survivor = avd('A', 'e-2').device;
  assert.throws(
    () => onLease(table, first.token, (transaction, lease) => followDevice(transaction, lease, survivor)),
    {
      code: 'REFUSED',
    },
  );
});

test('history and owners stay bounded', () => {
  const table = tableTop();
  for (let owner = 0; owner < MAX_OWNERS + 20; owner++) release(table, table.acquire(`o${owner}`).lease);
  assert.deepEqual([table.state.events.length, table.state.owners.length], [MAX_EVENTS, MAX_OWNERS]);
});

test('a name matches however its spaces and accents were encoded', () => {
  const table = tableTop([avd('Caf\u00e9 Phone')]);
  assert.throws(
    () => table.acquire('ann', { criteria: { neverLend: ['cafe\u0301\u00a0phone'] } }),
    /neverLend/,
  );
});

test('a short session beside a long lease does not become the device to come back to', () => {
  const table = tableTop([avd('A'), avd('B')]);
  const long = table.acquire('ann', { criteria: { device: 'B' } }).lease;
  release(table, table.acquire('ann', { holder: 'session' }).lease);
  release(table, long);
  assert.equal(table.acquire('ann').lease.device.name, 'B');
});

test("a name that is only spelt otherwise, or is another host's, is explained", () => {
  const table = Object.assign(tableTop([avd('Pixel_8')]), { host: 'mac-1' });
  for (const [device, hint] of [
    ['pixel 8', 'Did you mean --device Pixel_8?'],
    ['Pixel_9', /Change the request/],
    ['mac-2/Pixel_8', /of mac-2 can be leased only there/],
  ])
    assert.throws(() => table.acquire('ann', { criteria: { device } }), { code: 'DEVICE_NOT_FOUND', hint });
});
