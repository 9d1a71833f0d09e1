import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Hold } from '../../lib/lease/hold.js';
import { sleep } from '../support/rig.js';
import { tableTop } from './table-top.js';

test('time spent waiting for the registry does not count against the renewal that follows it', async () => {
  const table = tableTop();
  const { token } = table.acquire('ann', { defaultTtlMs: 1500 }).lease;
  // The first commit waits out a stale lock, and later ones are merely slow.
  const waits = [2000];
  const update = (change) =>
    sleep(waits.shift() ?? 300).then(() => change({ state: table.state, now: table.now }));
  const hold = await Hold.open({ registry: { location: 'here', update, watch: () => () => {} } }, { token });
  await sleep(900);
  assert.equal(hold.signal.aborted, false);
  await hold.close();
});
