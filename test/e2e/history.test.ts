import assert from 'node:assert/strict';
import { appendFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { acquire, events } from '../../lib/client/index.js';
import { readHistory } from '../../lib/lease/history.js';
import { addToHistory, recordEvent } from '../../lib/lease/rules/history.js';
import { transact } from '../../lib/lease/transact.js';
import { FileRegistry } from '../../lib/registry/file.js';
import { openRedis } from '../../lib/registry/redis.js';
import { startRedis } from '../support/redis.js';
import { isAlive, needs, ONE_PHONE, rig, sleep } from '../support/rig.js';
import { scratch } from '../support/scratch.js';

const DAY_MS = 86_400_000;
const lease = (id) => ({
  owner: { id },
  token: 't',
  acquiredAt: 0,
  device: { platform: 'android', deviceId: 'a', name: 'A' },
});

test('a pass, a failure, a timeout and a wait that ran out each read differently', async (t) => {
  const r = await rig(t, ONE_PHONE);
  await r.ok('device-session -- echo hunter22', { env: { MOBILE_SECRET_PIN: 'hunter22' } });
  await r.run("device-session -- sh -c 'exit 3'");
  const hung = await r.fails(
    124,
    /did not end in 1s/,
    "device-session --timeout 1s -- sh -c 'sleep 300 & echo $!; wait'",
  );
  assert.equal(isAlive(Number(hung.stdout)), false);
  const device = await acquire(r.client());
  assert.deepEqual(await device.exec(['sleep', '300'], { timeout: 100 }), { status: 124, timedOut: true });
  await assert.rejects(acquire({ ...r.client('other'), wait: 200 }), { code: 'DEVICE_IN_USE' });
  await device.release();

  const endings = (await events(r.client())).filter(({ type }) => type !== 'granted');
  assert.deepEqual(
    endings.map(({ type, status, command }) => [type, status, command?.slice(0, 10)]),
    [
      ['released', 0, 'echo %pin%'],
      ['released', 3, "sh -c 'exi"],
      ['released', 124, "sh -c 'sle"],
      ['wait-timed-out', null, undefined],
      ['released', null, undefined],
    ],
  );
  for (const flags of ['--since 1h', ''])
    assert.match(
      (await r.ok(`device-lease events ${flags}`)).stdout,
      /passed.*failed with status 3.*timed out.*queued 200ms/s,
    );
  assert.deepEqual(await events({ ...r.client(), since: '2999-01-01' }), []);
  assert.doesNotMatch(JSON.stringify(r.registry()), /exit 3|wait-timed-out/);
});

test('no renewal moves a hard end', async (t) => {
  const r = await rig(t, ONE_PHONE);
  const device = await acquire({ ...r.client(), holder: 'owner', maxHold: '1h', ttl: '5h' });
  const { endsAt, expiresAt } = await device.renew({ ttl: '9h' });
  assert.equal(expiresAt, endsAt);
  assert.equal((await acquire({ ...r.client(), holder: 'owner', maxHold: '2h' })).info.endsAt, endsAt);
  await acquire({ ...r.client(), holder: 'owner', maxHold: 100 });
  await sleep(100);
  await assert.rejects(device.renew(), { code: 'LEASE_LOST', message: /expired/ });
});

test('the history outlasts the state, and forgets after eight days', async (t) => {
  const folder = scratch(t);
  let now = Date.UTC(2030, 0, 1);
  const registry = new FileRegistry(folder, () => now);
  const grant = (owners) =>
    transact(registry, ({ state }) => {
      for (const owner of owners) recordEvent(state, lease(owner), { at: now, type: 'granted' });
    });
  await grant(['first']);
  now += 2 * DAY_MS;
  await grant(['second']);
  appendFileSync(join(folder, 'history', readdirSync(join(folder, 'history'))[0]), '\n{"at":1,"cut sho');
  await grant(Array.from({ length: 300 }, (_, index) => `owner ${index}`));
  const owners = async (since) => (await readHistory(registry, since)).map(({ owner }) => owner.id);
  assert.deepEqual(
    [(await owners()).slice(0, 3), (await owners()).length],
    [['first', 'second', 'owner 0'], 302],
  );
  assert.equal((await registry.read()).state.events.length, 200);
  assert.equal((await owners((at) => at - DAY_MS))[0], 'second');
  now += 7 * DAY_MS;
  await grant(['last']);
  assert.equal((await owners())[0], 'second');
});

test('the newest entries are the end of the whole history, in whatever order they were written', async (t) => {
  let now = Date.UTC(2030, 0, 1);
  const registry = new FileRegistry(scratch(t), () => now);
  for (let day = 0; day < 3; day++) {
    now += DAY_MS;
    const lines = Array.from({ length: 900 }, (_, index) => {
      const entry = {
        // Some are written a day late, many share a time, and one is longer than a block.
        at: now - (index % 50 === 0 ? DAY_MS : 0) - ((index * 37) % 300),
        type: 'granted',
        owner: { id: `${day} ${index}` },
        label: 'é,"at":1,'.repeat(index === 400 ? 20_000 : 9),
      };
      return [entry, ...(index % 7 === 0 ? [{ ...entry, isCopy: true }] : [])].map((each) =>
        JSON.stringify(each),
      );
    });
    await registry.history.append(lines.flat().join('\n'));
  }
  const whole = await readHistory(registry);
  assert.equal(new Set(whole.map(({ owner }) => owner.id)).size, 2700);
  assert.equal(whole.length, 2700);
  const isWanted = ({ owner }) => owner.id.endsWith('0');
  for (const limit of [1, 200, 890, 2000]) {
    assert.deepEqual(await readHistory(registry, undefined, { limit }), whole.slice(-limit));
    assert.deepEqual(
      await readHistory(registry, undefined, { limit, isWanted }),
      whole.filter(isWanted).slice(-limit),
    );
  }
});

test('Redis gives back more entries than fit a page, in order', needs('redis-server'), async (t) => {
  const registry = openRedis((await startRedis(t)).url, 'host');
  const owners = Array.from({ length: 1100 }, (_, index) => `owner ${index}`);
  await Promise.all(
    owners.map((owner) => registry.history.append(JSON.stringify({ at: 1, owner: { id: owner } }))),
  );
  await transact(registry, ({ state, now }) =>
    addToHistory(state, { at: now, type: 'recovered', owner: { id: 'last' } }),
  );
  assert.deepEqual(
    (await readHistory(registry)).map(({ owner }) => owner.id),
    [...owners, 'last'],
  );
  assert.deepEqual(
    (await readHistory(registry, undefined, { limit: 3 })).map(({ owner }) => owner.id),
    [...owners.slice(-2), 'last'],
  );
  assert.deepEqual(await readHistory(registry, (now) => now + 5000), []);
});

test("a command's credentials reach neither the history nor the receipt", async (t) => {
  const { ok } = await rig(t, ONE_PHONE);
  await ok('device-session --evidence out -- true --password hunter22 --api-token=abcd1234 --user ann');
  const { stdout } = await ok('device-lease events --json; cat out/receipt.json out/index.html');
  assert.doesNotMatch(stdout, /hunter22|abcd1234/);
  assert.match(stdout, /--password REDACTED .*--user ann/);
});
