import assert from 'node:assert/strict';
import { test } from 'node:test';
import { needs } from '../support/rig.js';
import { check } from './check.js';
import { soak } from './soak.js';

for (const [registry, programs] of [
  ['file', ['adb']],
  ['redis', ['adb', 'redis-server']],
]) {
  test(`a short soak on the ${registry} registry finds nothing`, needs(...programs), async (t) => {
    const { journal, faults } = await soak(t, { registry, seed: 7, clients: 8, devices: 3, leases: 40 });
    assert.deepEqual(check(journal), []);
    assert.ok(journal.acts.length > 20 && faults.kills + faults.stops > 0 && faults.adbRestarts > 0);
  });
}

test('the checker finds each kind of violation', () => {
  const act = (job, device = 'A', at = 10) => ({ job, device, at });
  const job = (id, status, more = {}) => ({
    id,
    startedAt: id,
    freezes: [],
    steps: [{ name: 'session', status, stderr: '', startedAt: 0, finishedAt: 1, ...more }],
  });
  const event = (type, id, at) => ({ type, label: String(id), name: 'A', at });
  const turn = (id, at) => [event('granted', id, at), event('released', id, at)];
  const cases = [
    ['overlap', { acts: [act(1), act(2), act(1)] }],
    ['overlap', { acts: [act(1, 'A', 5000)], events: [...turn(1, 1), ...turn(2, 2)] }],
    ['overlap', { acts: [act(1), { ...act(2), alongside: [1] }] }],
    ['overlap', { marks: [act(1), act(2), act(1)] }],
    ['double grant', { events: [event('granted', 1, 1), event('granted', 2, 2)] }],
    ['wrong device', { acts: [act(1), act(1, 'B')] }],
    [
      'success after a loss',
      {
        acts: [act(1)],
        jobs: [job(1, 0, { finishedAt: 30 })],
        events: [event('granted', 1, 1), event('forced', 1, 20)],
      },
    ],
    ['success after a loss', { acts: [act(1)], jobs: [job(1, 0, { finishedAt: 0 })], events: turn(1, 1) }],
    ['success after a loss', { acts: [act(1)], jobs: [{ ...job(1, 0), takenAt: 5 }], events: turn(1, 1) }],
    ['success without an act', { jobs: [job(1, 0)] }],
    ['act without a grant', { acts: [act(1)], jobs: [job(1, 0)] }],
    ['failure without a fault', { jobs: [job(1, 121)] }],
    ['starved', { jobs: [job(1, 120)] }],
    [
      'starved',
      { jobs: [1, 2, 3].map((id) => job(id, null)), events: [...turn(2, 5), ...turn(3, 6), ...turn(1, 7)] },
    ],
    [
      'starved',
      { jobs: [1, 2, 3].map((id) => job(id, null, { endedAt: 9 })), events: [...turn(2, 5), ...turn(3, 6)] },
    ],
    [
      'starved',
      {
        jobs: [{ ...job(1, null), freezes: [{ from: 2, to: 4 }] }, ...[2, 3, 4].map((id) => job(id, null))],
        events: [...turn(2, 5), ...turn(3, 6), ...turn(4, 7), ...turn(1, 8)],
      },
    ],
    ['starved', { jobs: [job(2, null)], events: [...turn(1, 5), ...turn(2, 60_000)] }],
    ['crash', { jobs: [job(1, null, { stderr: 'This is a bug in device-lease.' })] }],
    ['stuck', { stuck: ['A'] }],
    ['left over', { leftovers: ['12 sleep'] }],
  ];
  for (const [kind, journal] of cases) {
    const violations = check({
      acts: [],
      marks: [],
      jobs: [],
      events: [],
      outages: [],
      stuck: [],
      leftovers: [],
      clients: 1,
      ...journal,
    });
    assert.deepEqual(
      violations.map((line) => line.split(':')[0]),
      [kind],
    );
  }
});
