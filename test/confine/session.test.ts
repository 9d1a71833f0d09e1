import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { isAlive, ONE_PHONE, rig, TWO_PHONES } from '../support/rig.js';

test('sessions from one worktree share two devices without overlap', async (t) => {
  const r = await rig(t, TWO_PHONES);
  const script = 'echo in >> $MOBILE_DEVICE_NAME; sleep 0.3; echo out >> $MOBILE_DEVICE_NAME';
  await Promise.all(Array.from({ length: 6 }, () => r.ok(['device-session', '--', 'sh', '-c', script])));
  const logs = ['Pixel_A', 'Pixel_B'].map((name) => readFileSync(join(r.worktree('main'), name), 'utf8'));
  for (const log of logs) assert.match(log, /^(in\nout\n)+$/);
  assert.equal(logs.join('').length, 6 * 7);
});

test('a session stops its leftovers and releases, on failure and on a signal', async (t) => {
  const r = await rig(t, ONE_PHONE);
  const failed = await r.run(['device-session', '--', 'sh', '-c', 'sleep 60 & echo $!; exit 3']);
  assert.deepEqual([failed.status, isAlive(Number(failed.stdout)), r.registry().leases], [3, false, []]);
  const job = r.start(['device-session', '--', 'sh', '-c', 'echo up; sleep 60']);
  await job.prints(/up/);
  job.child.kill('SIGTERM');
  assert.deepEqual([(await job.done).status, r.registry().leases], [143, []]);
});

test('a killed session frees its device once its command is gone', async (t) => {
  const r = await rig(t, ONE_PHONE);
  const job = r.start(['device-session', '--', 'sh', '-c', "trap '' TERM; echo $$; exec sleep 60"]);
  await job.prints(/\d\n/);
  job.child.kill('SIGKILL');
  await r.acquire('--wait 20s');
  assert.ok(!isAlive(Number(job.stdout)));
  assert.match((await r.ok('device-lease events')).stdout, /session-died/);
});

test('a session leaves the acquired lease alone, also after eval, and will not wait for it', async (t) => {
  const r = await rig(t, TWO_PHONES);
  const { token } = await r.acquire('--device Pixel_A');
  const other = await r.ok('eval "$(device-lease acquire)"; device-session -- printenv MOBILE_DEVICE_NAME');
  assert.equal(other.stdout, 'Pixel_B\n');
  await r.fails(120, /own acquired lease\n.*device-lease exec/, 'device-session --device Pixel_A -- true');
  assert.equal((await r.acquire()).token, token);
});

test("inside a live wrapper a session reuses the wrapper's lease if it fits", async (t) => {
  const r = await rig(t, TWO_PHONES);
  const { token } = await r.acquire('--device Pixel_A');
  const nested = (flags) =>
    r.ok(`device-lease exec -- device-session ${flags} -- adb shell getprop ro.boot.qemu.avd_name`);
  assert.equal((await nested('')).stdout, 'Pixel_A\n');
  assert.equal((await nested('--api 35')).stdout, 'Pixel_B\n');
  assert.deepEqual(
    r.registry().leases.map((lease) => lease.token),
    [token],
  );
});

test("the history hides a credential from the environment that stands in a session's command", async (t) => {
  const r = await rig(t, ONE_PHONE);
  await r.ok(['env', 'CI_TOKEN=plain-looking-value', 'device-session', '--', 'true', 'plain-looking-value']);
  const { stdout } = await r.ok('device-lease events --json');
  assert.match(stdout, /true %ci_token%/);
  assert.doesNotMatch(stdout, /plain-looking-value/);
});
