import assert from 'node:assert/strict';
import { test } from 'node:test';
import { arrivalsIn, isOwnChange } from '../../lib/evidence/app-changes.js';

const reading = (from, until, stamp = undefined) => ({ from, until, stamps: stamp ? { 'a.b': stamp } : {} });
const install = (span, from, until) => [
  { type: 'installing', span, at: from },
  { type: 'done', span, at: until },
];
const foreign = (notes, ...readings) =>
  arrivalsIn(reading(0, 1), readings)
    .filter((change) => !isOwnChange(change, notes))
    .map(({ stamp }) => stamp);

/** The readings before and after the run's own install, which lasts from 10 to 20. */
const AROUND = [reading(5, 9), reading(20, 25, 'own')];

test('a slow reading that spans an install does not excuse a later build from outside', () => {
  const notes = install('one', 10, 20);
  assert.deepEqual(foreign(notes, ...AROUND, reading(15, 30, 'own'), reading(40, 45, 'other')), ['other']);
});

test('a build from outside is not excused because a slow reading was the first to see it', () => {
  const notes = install('one', 10, 20);
  assert.deepEqual(foreign(notes, ...AROUND, reading(15, 42, 'other'), reading(40, 45, 'other')), ['other']);
});

test("a slow reading that reports the run's own build after it was replaced raises no doubt", () => {
  const notes = [...install('one', 10, 20), ...install('two', 21, 30)];
  assert.deepEqual(foreign(notes, reading(5, 9), reading(18, 50, 'own'), reading(30, 35, 'next')), []);
});
