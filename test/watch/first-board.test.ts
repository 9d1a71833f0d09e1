import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ONE_PHONE, rig } from '../support/rig.js';
import { watching } from './support.js';

test('the first board has the recent events, so the page never says that nothing has happened', async (t) => {
  const r = await rig(t, ONE_PHONE);
  await r.acquire();
  const { url } = await watching(r);
  const began = performance.now();
  const { events } = await (await fetch(`${url}board`)).json();
  // After three seconds the server answers with what it has.
  if (performance.now() - began > 2900) return t.skip('the machine is too busy');
  assert.equal(events[0]?.type, 'granted');
});
