import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { transformSync } from 'esbuild';

const source = readFileSync(new URL('../../lib/base/timings.ts', import.meta.url), 'utf8');

for (const [name, ms, relation] of [
  ['RENEWAL_MS', 30_000, /survives one lost renewal/],
  ['RESERVE_AHEAD_MS', 1000, /reservation is extended/],
  ['OUTAGE_MS', 55_000, /stopped before others count it gone/],
  ['UNSEEN_RUN_MS', 50_000, /stopped before others count it gone/],
  ['CONFIRMATION_MS', 45_000, /confirmation runs out/],
  ['GIVE_UP_MS', 2000, /SIGKILL is tried/],
  ['STOPPING_MS', 2000, /notice a loss/],
  ['HANG_UP_MS', 10_000, /release outwaits/],
  ['CLEANUP_WORK_MS', 90_000, /clean-up has stopped/],
]) {
  test(`with ${name} at ${ms}, the timings refuse to load`, () => {
    const changed = source.replace(new RegExp(`(const ${name} = )\\w+`), `$1${ms}`);
    const { code } = transformSync(changed, { loader: 'ts', format: 'cjs' });
    assert.throws(() => new Function('module', code)({}), relation);
  });
}
