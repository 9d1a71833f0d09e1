import assert from 'node:assert/strict';
import { once } from 'node:events';
import { join } from 'node:path';
import { test } from 'node:test';
import { acquire, connect, DeviceLeaseError } from '../../lib/client/index.js';
import { ONE_PHONE, ROOT, rig, sleep } from '../support/rig.js';

test('a device renews until it is released, and its signal tells of a loss', async (t) => {
  const r = await rig(t, ONE_PHONE);
  const device = await acquire({ ...r.client(), ttl: '1500ms' });
  await sleep(2500);
  assert.equal((await device.act({ version: 1, action: 'tap', target: 'Remember me' })).changed, true);
  const lost = once(device.signal, 'abort');
  await r.ok('device-lease release --force --device Pixel_A', { cwd: 'other' });
  await lost;
  assert.equal(device.signal.reason.code, 'LEASE_LOST');
  for (const call of [() => device.tap('1,1'), () => device.apps.list(), () => device.exec(['true'])])
    await assert.rejects(
      call,
      (error) => error instanceof DeviceLeaseError && error.exitStatus === 123 && !error.retryable,
    );
  await device.release();
});

test('connect does not release, and leaving the scope of acquire does', async (t) => {
  const r = await rig(t, ONE_PHONE);
  const device = await acquire(r.client());
  await (await connect({ ...r.client('other'), token: device.token }))[Symbol.asyncDispose]();
  assert.equal(r.registry().leases.length, 1);
  await device[Symbol.asyncDispose]();
  assert.deepEqual([r.registry().leases, device.signal.aborted], [[], true]);
});

test('every call can be aborted, before it starts or while it waits, and bad arguments are typed errors', async (t) => {
  const r = await rig(t, ONE_PHONE);
  const device = await acquire(r.client());
  const [{ screen }] = r.lab.phones;
  const signal = AbortSignal.abort();
  const calls = [
    () => device.tap('1,1', { signal }),
    () => device.observe({ signal }),
    () => device.apps.stop(undefined, { signal }),
    () => device.system.rotate('landscape', { signal }),
    () => device.exec(['true'], { signal }),
    () => device.boot({ signal }),
    () => device.renew({ signal }),
    () => device.waitFor('Never', { signal: AbortSignal.timeout(200) }),
    () => acquire({ ...r.client('other'), signal: AbortSignal.timeout(200) }),
  ];
  for (const call of calls) await assert.rejects(call, { code: 'ABORTED', retryable: true }, String(call));
  for (const call of [
    () => device.tap(undefined),
    () => device.act(null),
    () => device.press('nope'),
    () => device.exec('ls -l'),
    () => device.find(/x/),
    () => device.apps.open(),
    () => device.apps.install(),
    () => device.system.record(),
    () => device.type('Email', 'x'),
  ])
    await assert.rejects(call, { code: 'USAGE' });
  assert.deepEqual([screen.events, r.registry().leases[0].runs, r.registry().queue], [[], [], []]);
  await device.release();
});

test('importing does nothing, and a forgotten device neither keeps the process nor the device', async (t) => {
  const r = await rig(t, ONE_PHONE);
  const script = `
    const listeners = () => process.eventNames().map(String).sort().join();
    const before = listeners();
    const { acquire } = await import(${JSON.stringify(join(ROOT, 'dist/index.js'))});
    console.log(listeners() === before);
    const device = await acquire();
    console.log((await device.tap('Remember me')).success, (await device.exec(['true'])).status);`;
  assert.equal((await r.ok(['node', '--input-type=module', '-e', script])).stdout, 'true\ntrue 0\n');
  await r.acquire('--wait 0', { cwd: 'other' });
});
