import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { acquire } from '../../lib/client/index.js';
import { needs, ONE_PHONE, rig } from '../support/rig.js';

const AGENT = { env: { MOBILE_DEVICE_AGENT: 'claude:7' } };

test('list shows a kept place, the device that is held for it, and a phone that is lent only on request', async (t) => {
  const r = await rig(t, { phones: [{ name: 'Pixel_A' }, { name: 'Galaxy', serialNumber: 'R5CT1234' }] });
  await r.acquire();
  const busy = await r.fails(
    120,
    /idle for .*place 1/s,
    'device-lease acquire --owner bob --wait 100ms',
    AGENT,
  );
  assert.doesNotMatch(busy.stderr, /take-over|Galaxy|physical/);
  await r.ok('device-lease release');
  const { devices, queue } = await r.list();
  assert.deepEqual(
    queue.map(({ owner, state, pid, holdsDevices }) => [owner, state, pid, holdsDevices]),
    [['bob', 'kept', null, true]],
  );
  assert.deepEqual(
    Object.fromEntries(
      devices.map(({ name, state, keptFor, onRequest }) => [name, [state, keptFor?.owner, onRequest]]),
    ),
    { Pixel_A: ['kept', 'bob', false], Galaxy: ['free', undefined, true] },
  );
  const { stdout } = await r.ok('device-lease list');
  for (const line of [/Galaxy.*only on request/, /Pixel_A.*kept.*held for bob/, /bob.*place kept/])
    assert.match(stdout, line);
  await r.fails(120, /is kept for bob/, 'device-lease acquire --wait 0');
  await r.acquire('--owner bob --wait 0', AGENT);
  const unfit = await r.fails(121, /only your user/, 'device-lease acquire --api 99', AGENT);
  assert.doesNotMatch(unfit.stderr, /allow-physical/);
});

test('--yield-after comes from a flag, the client or the configuration, and the holder hears why its lease ended', async (t) => {
  const r = await rig(t, ONE_PHONE);
  const config = join(r.lab.folder, 'yielding.json');
  const configured = (yieldAfter) => {
    writeFileSync(config, JSON.stringify({ defaults: { yieldAfter } }));
    return { env: { MOBILE_DEVICE_CONFIG: config } };
  };
  await r.fails(2, /yield-after/, 'device-lease acquire --yield-after soon');
  await r.fails(2, /yieldAfter is too short/, 'device-lease acquire', configured('0s'));
  await r.acquire('--yield-after 100ms');
  const second = await acquire({ ...r.client('second'), yieldAfter: '100ms' });
  await r.fails(123, /ended by .*second at .*idle for .*--yield-after 100ms/, 'device-tap 1,1');
  await r.acquire('--owner third', configured('100ms'));
  await assert.rejects(second.renew(), { code: 'LEASE_LOST', message: /ended by third/ });
  await r.start('device-lease keep-alive --owner third').says(/keeping/);
  await r.fails(120, /held by third/, 'device-lease acquire --wait 300ms');
  assert.equal((await r.list()).devices[0].lease.yieldAfterMs, 100);
  assert.equal((await r.ok('device-lease events')).stdout.match(/ yielded /g).length, 2);
});

test(
  'a person at a terminal is told of --take-over, and an agent at one is not',
  needs('python3'),
  async (t) => {
    const r = await rig(t, ONE_PHONE);
    await r.acquire('--owner ann');
    const typed = ['python3', '-c', 'import pty; pty.spawn(["device-lease", "acquire", "--wait", "0"])'];
    assert.match((await r.run(typed)).stdout, /--device Pixel_A --take-over --reason/);
    assert.match((await r.run(typed, AGENT)).stdout, /held by ann(?!.*take-over)/s);
  },
);
