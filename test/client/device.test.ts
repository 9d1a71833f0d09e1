import assert from 'node:assert/strict';
import { once } from 'node:events';
import { join } from 'node:path';
import { test } from 'node:test';
import { acquire, connect, DeviceLeaseError, events, release, watchList } from '../../lib/client/index.js';
import { needs, ONE_PHONE, ROOT, rig, sleep } from '../support/rig.js';

test('a device renews until it is released, and its signal tells of a loss', async (t) => {
  const r = await rig(t, ONE_PHONE);
  // On a cold cache, compiling the modules of a first tap blocks this process for longer than the TTL below.
  const first = await acquire(r.client());
  await first.tap('Email');
  await first.release();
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
  // An aborted wait keeps its place, but no device is held for it.
  const waiting = r.registry().queue.filter(({ isKept, unresponsive }) => !(isKept && unresponsive));
  assert.deepEqual([screen.events, r.registry().leases[0].runs, waiting], [[], [], []]);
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

test('a misspelt option is refused before anything is leased, and one object tells every call who asks', async (t) => {
  const r = await rig(t, ONE_PHONE);
  const slips = {
    devcie: 'device',
    deviceId: 'device',
    noBoot: 'boot',
    ttlMinutes: 'ttl',
    waitSeconds: 'wait',
    apiLevel: 'api',
    'allow-physical': 'allowPhysical',
  };
  for (const [name, meant] of Object.entries(slips))
    await assert.rejects(acquire({ ...r.client(), [name]: 1 }), {
      code: 'USAGE',
      hint: `Did you mean ${meant}?`,
    });
  await assert.rejects(acquire('android'), { code: 'USAGE', message: /the options must be an object/ });
  const shared = { ...r.client(), owner: 'ann', platform: 'android' };
  assert.deepEqual(await events(shared), []);
  await acquire({ ...shared, holder: 'owner' });
  assert.equal((await release(shared)).length, 1);
});

test("a missing or failing callback is the caller's fault, and keeps its cause", async (t) => {
  const r = await rig(t, ONE_PHONE);
  const device = await acquire(r.client());
  const cause = new Error('mine');
  const fail = () => {
    throw cause;
  };
  const flow = join(r.lab.folder, 'flow.jsonl');
  await device.tap('1,1', { record: flow });
  for (const call of [() => device.apps.logs({ onLine: 1 }), () => watchList(r.client())])
    await assert.rejects(call, { code: 'USAGE', message: /must be a function/ });
  for (const call of [
    () => watchList(fail, r.client()),
    () => device.replay(flow, { onStep: fail }),
    () => device.system.record(join(r.lab.folder, 'a.mp4'), { onStart: fail }),
  ])
    await assert.rejects(call, { code: 'USAGE', message: /threw: mine/, cause });
  await device.release();
});

test("reverse takes the owner's port by default", needs('adb'), async (t) => {
  const r = await rig(t, ONE_PHONE);
  const device = await acquire(r.client());
  await device.system.reverse();
  const port = `tcp:${device.info.port}`;
  assert.deepEqual([...r.lab.phones[0].ports.reversed], [[port, port]]);
  await device.release();
});
