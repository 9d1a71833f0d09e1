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

for (const [name, [, , , kind]] of Object.entries(PLANTS))
  test(`the simulation finds the planted fault ${name}`, async () => {
    const planted = await withPlant(name);
    const finds = (_, index) => planted.simulate(index + 1).violations.some((line) => line.startsWith(kind));
    assert.ok(Array.from({ length: 40 }).some(finds));
  });
