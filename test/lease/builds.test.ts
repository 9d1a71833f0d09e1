import assert from 'node:assert/strict';
import { test } from 'node:test';
import { changesPackages } from '../../lib/access/builds-seen.js';
import {
  applyReading,
  beginInstall,
  endInstalls,
  judgeBuild,
  MAX_BUILDS,
  pendingInstalls,
  recordBuild,
  recordedBuilds,
} from '../../lib/lease/rules/devices/builds.js';
import type { Transaction } from '../../lib/lease/rules/transaction.js';
import { type DeviceLease, emptyState, type State } from '../../lib/registry/state.js';

const leaseOf = (id, more = {}) =>
  ({ owner: { id, ...more }, device: { key: 'avd:A' }, notes: {} }) as DeviceLease;
const [a, b] = [leaseOf('/a'), leaseOf('/b')];
const reading = (stamps, ageMs = 0) => ({ stamps, digests: stamps, ageMs });

function device() {
  const state = { ...emptyState(), leases: [{ runs: [{ id: 'run' }] }] } as State;
  const at = (now) => ({ state, now }) as Transaction;
  const install = (lease, stamp, now = 0, id = 'app') =>
    recordBuild(state, lease, { id, owner: lease.owner.id, stamp, at: now });
  return { state, at, install, verdict: (lease, stamp) => judgeBuild(state, lease, 'app', stamp).kind };
}

test('a build belongs to a worktree, whatever its name or agent, and only its installers are told of a replacement', () => {
  const { install, verdict } = device();
  assert.equal(verdict(a, 's0'), 'own');
  install(a, 's1');
  assert.equal(verdict(leaseOf('/a', { name: 'x', agent: 'claude:1' }), 's1'), 'own');
  assert.deepEqual([verdict(b, 's1'), verdict(a, 's2'), verdict(b, 's2')], ['foreign', 'replaced', 'own']);
  install(b, 's3');
  assert.deepEqual([verdict(a, 's3'), verdict(a, 's4')], ['foreign', 'replaced']);
  // Old versions of Android take turns between two folders.
  install(b, 's1');
  assert.equal(verdict(a, 's1'), 'foreign');
});

test('an install claims only what arrives while it is pending', () => {
  const { state, at, install, verdict } = device();
  install(a, 's1');
  beginInstall(at(10), a, { id: 'i', runId: 'run' }, reading({ app: 'outside', old: 'o1' }));
  endInstalls(at(20), a, ['i'], reading({ app: 'outside', old: 'o1', tests: 't1' }));
  applyReading(at(30), a, reading({ app: 'outside', old: 'o2', tests: 't1' }));
  assert.deepEqual(
    recordedBuilds(state, a).map(({ stamp }) => stamp),
    ['s1', 't1'],
  );
  assert.equal(verdict(a, 'outside'), 'replaced');
});

test('an install around which the device did not answer is settled by the next reading, and claims no unknown app', () => {
  const { state, at, install } = device();
  install(b, 's1');
  beginInstall(at(10), a, { id: 'i', runId: 'run' }, undefined);
  endInstalls(at(20), a, ['i'], undefined);
  applyReading(at(30), b, reading({ app: 's2', old: 'o1' }));
  assert.deepEqual(
    recordedBuilds(state, a).map(({ owner, stamp }) => owner + stamp),
    ['/bs1', '/as2'],
  );
  assert.deepEqual(pendingInstalls(state, a), []);
});

test('a reading forgets what has been uninstalled, but nothing that was recorded after it began', () => {
  const { state, at, install } = device();
  install(a, 's1', 5, 'gone');
  install(a, 's2', 15);
  applyReading(at(20), a, reading({}, 10));
  assert.deepEqual(
    recordedBuilds(state, a).map(({ id }) => id),
    ['app'],
  );
});

test('the record stays small, and the opened app stays watched', () => {
  const { state, install } = device();
  const lease: DeviceLease = { ...a, notes: { openedApp: 'app0' } };
  for (let count = 0; count < 300; count++) install(lease, `s${count}`, count, `app${count}`);
  assert.equal(recordedBuilds(state, a).length, MAX_BUILDS);
  assert.deepEqual(Object.keys(lease.notes.watchedBuilds ?? {}), ['app0', 'app297', 'app298', 'app299']);
});

test("the gate knows each client's way to install, and asks nothing around a session's uploads", () => {
  const installs = [
    'shell:pm install -r -t "/data/local/tmp/app-debug.apk"',
    "exec:cmd package 'install' '-r' -S 1024",
    'exec:cmd package install-commit 1234',
    'abb_exec:package\0install-commit\u00001234',
    'shell,v2,raw:pm uninstall a.b',
  ];
  const others = [
    'exec:cmd package install-create -r',
    'exec:pm install-write -S 9 1234 base.apk -',
    'shell:pm list packages',
  ];
  assert.deepEqual([...installs, ...others].filter(changesPackages), installs);
});
