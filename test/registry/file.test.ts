import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fencedWrite } from '../../lib/registry/fence.js';
import { FileRegistry } from '../../lib/registry/file.js';
import { scratch } from '../support/scratch.js';

test('processes racing over a stale lock lose no update, and exactly one comes first', async (t) => {
  const folder = scratch(t);
  const racers = Array.from({ length: 8 }, () =>
    fork(new URL('./racer.ts', import.meta.url), [folder], { execArgv: ['--import', 'tsx'] }),
  );
  t.after(() => racers.map((racer) => racer.kill()));
  const answers = () => Promise.all(racers.map(async (racer) => (await once(racer, 'message'))[0]));
  await answers();
  const lock = join(folder, 'registry.json.lock');
  for (let round = 0; round < 60; round++) {
    mkdirSync(lock, { recursive: true });
    utimesSync(lock, 1, 1);
    for (const [index, racer] of racers.entries()) racer.send(`round ${round}./${index}`);
    assert.equal((await answers()).filter(Boolean).length, 1);
  }
  assert.equal((await new FileRegistry(folder).read()).state.owners.length, 60 * 8);
});

test('a writer that is overtaken between its read and its rename writes nothing', (t) => {
  const file = join(scratch(t), 'state');
  const overtaken = fencedWrite(file, () => (fencedWrite(file, () => 'rival') ? 'stale' : 'unreachable'));
  assert.deepEqual([overtaken, readFileSync(file, 'utf8')], [false, 'rival']);
});

test("a crashed writer's pending file is cleared away", async (t) => {
  const folder = scratch(t);
  writeFileSync(join(folder, 'pending-crashed'), '{"half');
  await new FileRegistry(folder).update(({ state }) => state.owners.push({ owner: 'a', lastDevice: {} }));
  assert.deepEqual(readdirSync(folder), ['registry.json']);
});

test('a change of nothing writes nothing', async (t) => {
  const folder = scratch(t);
  assert.equal(await new FileRegistry(join(folder, 'new')).update(() => 7), 7);
  assert.deepEqual(readdirSync(folder), []);
});
