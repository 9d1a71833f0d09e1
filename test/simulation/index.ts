// npm run simulate -- [--leases N] [--from SEED] [--plant NAME], or --replay SEED for one history in words.
import { parseArgs } from 'node:util';
import { PLANTS, withPlant } from './plants.js';

const { values } = parseArgs({
  options: {
    leases: { type: 'string', default: '1000000' },
    from: { type: 'string', default: '1' },
    replay: { type: 'string' },
    plant: { type: 'string' },
  },
});
if (values.plant && !PLANTS[values.plant])
  throw new Error(`the plants are ${Object.keys(PLANTS).join(', ')}`);
const { simulate, emptyTally } = await withPlant(values.plant);

const tally = emptyTally();
const startedAt = performance.now();
const first = Number(values.replay ?? values.from);
let seed = first;
let found;
let toldAt = startedAt;
do {
  if (performance.now() > toldAt + 60_000) {
    toldAt = performance.now();
    console.log(`${tally.leases} leases, at seed ${seed}`);
  }
  found = simulate(seed++, tally, { tellsStory: values.replay !== undefined });
} while (found.violations.length === 0 && !values.replay && tally.leases < Number(values.leases));

for (const line of found.story ?? found.violations) console.log(line);
console.log(
  `seeds ${first} to ${seed - 1}, in ${((performance.now() - startedAt) / 1000).toFixed(0)} s: ${JSON.stringify(tally)}`,
);
console.log(found.violations.length > 0 ? `To see it again, add --replay ${seed - 1}` : 'no violation');
process.exitCode = found.violations.length > 0 ? 1 : 0;
