import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { resolveOwner } from '../../lib/lease/selection.js';
import { startRedis } from '../support/redis.js';
import { needs, ONE_PHONE, rig, TWO_PHONES } from '../support/rig.js';

test('a folder is one owner in whatever letter case it is given', (t) => {
  const root = mkdtempSync(join(tmpdir(), 'owner-'));
  t.after(() => rmSync(root, { recursive: true }));
  for (const name of ['Shop', 'shop']) mkdirSync(join(root, name, '.git/refs'), { recursive: true });
  // On a Mac's disk both spellings exist, and only the system's own call says which is the real one.
  const { native } = realpathSync;
  t.mock.method(realpathSync, 'native', (path) => native(path).replace(/shop$/, 'Shop'));
  const ownerOf = (name) => resolveOwner({ env: {}, cwd: join(root, name) }, {}).owner;
  assert.equal(ownerOf('shop'), ownerOf('Shop'));
});

test("an owner whose text ends like a name is not that name's owner, and a receipt tells them apart", async (t) => {
  const { acquire, ok } = await rig(t, TWO_PHONES);
  const [named, lookAlike] = [await acquire('--owner ann --as x'), await acquire("--owner 'ann as x'")];
  assert.notEqual(named.deviceId, lookAlike.deviceId);
  for (const [flags, expected] of [
    ['--owner ann --as x', ['ann', 'x', named.name]],
    ["--owner 'ann as x'", ['ann as x', null, lookAlike.name]],
  ]) {
    const { json } = await ok(`device-lease exec ${flags} --evidence out -- true; cat out/receipt.json`);
    assert.deepEqual([json.owner, json.as, json.device.name], expected);
  }
  const { json } = await ok("device-lease release --owner 'ann as x' --json");
  assert.deepEqual(
    json.released.map(({ name }) => name),
    [lookAlike.name],
  );
});

test(
  'on Redis, the next holder is not told that doctor had the device last',
  needs('redis-server'),
  async (t) => {
    const { lab, acquire, ok } = await rig(t, ONE_PHONE);
    Object.assign(lab.env, { MOBILE_DEVICE_REGISTRY: (await startRedis(t)).url, MOBILE_DEVICE_HOST: 'mac' });
    await ok('device-session --owner ann -- true; device-lease doctor --platform android --smoke');
    assert.equal((await acquire()).handOver.lastHolder.owner, 'mac:ann');
  },
);
