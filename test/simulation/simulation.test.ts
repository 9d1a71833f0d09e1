import assert from 'node:assert/strict';
import { test } from 'node:test';
import { PLANTS, withPlant } from './plants.js';

const { emptyTally, simulate } = await withPlant();

test('simulated histories with every kind of fault break no promise', () => {
  const tally = emptyTally();
  for (let seed = 1; seed <= 16; seed++)
    assert.deepEqual(simulate(seed, tally).violations, [], `seed ${seed}`);
  assert.ok(tally.leases > 3000 && Object.values(tally).every(Boolean), JSON.stringify(tally));
});

test('a seed replays its history', () => {
  const [first, again] = [4, 4].map((seed) => simulate(seed, undefined, { tellsStory: true }).story);
  assert.ok(first.length > 500);
  assert.deepEqual(again, first);
});

/** Where the search for a rare one begins, to save time. It goes on through later seeds if the rules have changed. */
const FIRST_SEEDS = {
  'impatient-host': 4,
  'clean-up-dropped': 6,
  'kept-place-holds-nothing': 4,
  'kept-place-holds-on': 8,
  'unseen-device-given-up': 6,
  'gate-stays-open': 7,
  'own-apps-go': 16,
};

for (const [name, [, , , kind]] of Object.entries(PLANTS))
  test(`the simulation finds the planted fault ${name}`, async () => {
    const planted = await withPlant(name);
    const finds = (_, index) =>
      planted.simulate(index + (FIRST_SEEDS[name] ?? 1)).violations.some((line) => line.startsWith(kind));
    assert.ok(Array.from({ length: 40 }).some(finds));
  });
