// Tells how a long soak is going, and prints a violation soon after it happens.
import { writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { checkSoFar } from './check.js';

const CHECK_EVERY_MS = 15_000;

export function saveJournal(name, journal) {
  const file = join(tmpdir(), `soak-${name}-${process.pid}.json`);
  writeFileSync(file, JSON.stringify(journal));
  return file;
}

/** With each new violation it saves the journal so far and the registry's state, so the run can be stopped there. */
export function reportProgress(registry) {
  const told = new Set();
  const startedAt = Date.now();
  let checks = 0;
  return (granted, journal, state) => {
    const now = Date.now();
    if (now < startedAt + (checks + 1) * CHECK_EVERY_MS) return;
    const place = `${registry}: ${granted} leases in ${Math.round((now - startedAt) / 1000)} s`;
    if (++checks % 4 === 0) console.log(place);
    const fresh = checkSoFar(journal, now).filter((line) => !told.has(line) && told.add(line));
    for (const line of fresh) console.log(`${place}: ${line}`);
    if (fresh.length > 0)
      console.log(`  the journal so far is ${saveJournal(`${registry}-so-far`, { ...journal, state })}`);
  };
}
