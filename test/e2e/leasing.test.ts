import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { inDeleted, ONE_PHONE, rig, sleep, TWO_PHONES, until } from '../support/rig.js';

const isPng = (path) => readFileSync(path).subarray(1, 4).toString() === 'PNG';

for (const adb of [undefined, 'stand-in']) {
  test(`the Android round trip works with ${adb ? 'the stand-in' : "this machine's"} adb`, async (t) => {
    const r = await rig(t, { ...TWO_PHONES, adb });
    const diagnosis = await r.ok('device-lease doctor --platform android');
    assert.match(diagnosis.stdout, /2 to lend, 2 free/);
    assert.doesNotMatch(diagnosis.stderr, /To report a fault/);
    const lease = await r.acquire('--platform android --api 35');
    assert.deepEqual(
      [lease.name, lease.deviceId, lease.owner],
      ['Pixel_B', r.lab.phones[1].serial, r.worktree('main')],
    );
    const flags = `--platform android --token ${lease.token}`;
    const elsewhere = { cwd: 'elsewhere' };
    assert.equal(
      (await r.ok(`device-lease exec ${flags} -- adb shell getprop ro.boot.qemu.avd_name`, elsewhere)).stdout,
      'Pixel_B\n',
    );
    await r.ok(`device-lease exec ${flags} -- adb exec-out screencap -p > device.png`);
    assert.ok(isPng(join(r.worktree('main'), 'device.png')));
    const listed = await r.ok('device-lease list --platform android --json');
    assert.deepEqual(listed.json.devices.map(({ name, state }) => `${name} ${state}`).sort(), [
      'Pixel_A free',
      'Pixel_B leased',
    ]);
    assert.ok((await r.ok(`device-lease renew ${flags} --json`)).json.expiresAt > lease.expiresAt);
    await r.ok(`device-lease release ${flags}`);
    assert.equal(
      (await r.ok('device-session --platform android -- adb shell getprop sys.boot_completed')).stdout,
      '1\n',
    );
    const history = await r.ok('device-lease events --json');
    assert.deepEqual(
      history.json.events.map(({ type }) => type),
      ['granted', 'released', 'granted', 'released'],
    );
    assert.ok(!(listed.stdout + history.stdout).includes(lease.token));
  });
}

test('acquire boots a simulator only when told to, and a session does by itself', async (t) => {
  const r = await rig(t, {
    simulators: [{ name: 'iPad Air' }, { name: 'iPhone 17' }, { name: 'iPhone 17 Pro', os: '26.5' }],
  });
  const [ipad, iphone] = r.lab.simulators;
  await r.ok('device-lease doctor --platform ios');
  await r.fails(1, /To report a fault/, 'device-lease doctor --platform android');
  assert.equal((await r.acquire('--device "iPhone 17"')).deviceId, iphone.udid);
  assert.equal(iphone.state, 'Shutdown');
  await r.acquire('--boot');
  await r.ok('device-lease exec --platform ios -- xcrun simctl io MOBILE_DEVICE screenshot ios.png');
  assert.ok(isPng(join(r.worktree('main'), 'ios.png')));
  await r.ok('device-session --ios-family ipad --no-boot -- true');
  assert.equal(ipad.state, 'Shutdown');
  await r.ok('device-session --ios-family ipad -- true');
  assert.equal(ipad.state, 'Booted');
});

test("a failed boot gives simctl's reason and frees the simulator", async (t) => {
  const r = await rig(t, { simulators: [{ name: 'iPhone 17', bootError: 'launchd failed to respond' }] });
  await r.fails(125, /did not boot: .*launchd failed to respond/, 'device-lease acquire --boot');
  assert.equal((await r.list()).devices[0].state, 'free');
});

test('export lines are safe to eval, and a failure makes the eval fail', async (t) => {
  const name = `it's $(touch pwned) "x"`;
  const r = await rig(t, { simulators: [{ name }] });
  assert.equal(
    (await r.ok('eval "$(device-lease acquire)" && printf %s "$MOBILE_DEVICE_NAME"')).stdout,
    name,
  );
  await r.fails(1, /is held by/, 'eval "$(device-lease acquire --wait 0 --owner other)"');
  await r.fails(1, /unknown flag/, 'eval "$(device-lease acquire --nope)"');
});

test('the owner is the real worktree, from a subfolder or through a link', async (t) => {
  const r = await rig(t, TWO_PHONES);
  const { token } = await r.acquire();
  mkdirSync(join(r.worktree('main'), 'app'));
  symlinkSync(join(r.worktree('main'), 'app'), join(r.lab.folder, 'link'));
  assert.equal((await r.acquire('', { cwd: join(r.lab.folder, 'link') })).token, token);
  assert.notEqual((await r.acquire('', { cwd: 'other', env: { MOBILE_DEVICE_TOKEN: token } })).token, token);
});

test('a stale or empty token never falls back, and two leases need a choice', async (t) => {
  const r = await rig(t, { ...ONE_PHONE, simulators: [{ name: 'iPhone 17' }] });
  await r.fails(2, /both android and ios/, 'device-lease acquire');
  await r.acquire('--platform android');
  await r.fails(123, /no lease has this token/, 'MOBILE_DEVICE_TOKEN=old device-lease exec -- true');
  await r.fails(125, /token is empty/, 'device-lease exec --token "" -- true');
  await r.acquire('--platform ios');
  await r.fails(2, /Choose one with --platform/, 'device-lease renew');
  await r.ok('MOBILE_DEVICE_PLATFORM=ios device-lease renew');
  assert.equal((await r.ok('device-lease release --json')).json.released.length, 2);
});

test('waiters see their place and the holder, and are granted in order', async (t) => {
  const r = await rig(t, ONE_PHONE);
  await r.acquire('--label checkout');
  const waiters = [];
  for (const owner of ['first', 'killed', 'last']) {
    waiters.push(r.start(['device-lease', 'acquire', '--json', '--owner', owner]));
    await waiters.at(-1).says(new RegExp(`place ${waiters.length} .*\\n.*held by .*main \\(checkout\\)`));
  }
  waiters[1].child.kill('SIGKILL');
  await waiters[1].done;
  assert.deepEqual(
    (await r.list()).queue.map(({ owner, state }) => `${owner} ${state}`),
    ['first waiting', 'killed kept', 'last waiting'],
  );
  await r.ok('device-lease release');
  assert.equal((await waiters[0].done).json.owner, 'first');
  await r.ok('device-lease release --force --device Pixel_A');
  assert.equal((await waiters[2].done).json.owner, 'last');
  assert.match((await r.ok('device-lease events')).stdout, /forced .* first +by .*main/);
});

test('a wait that times out or is interrupted leaves only its place', async (t) => {
  const r = await rig(t, ONE_PHONE);
  await r.acquire();
  const { json } = await r.fails(120, /held by/, 'device-lease acquire --owner b --wait 200ms --json');
  assert.deepEqual([json.error.code, json.error.retryable], ['DEVICE_IN_USE', true]);
  const waiter = r.start(['device-lease', 'acquire', '--owner', 'c']);
  await waiter.says(/place 2/);
  waiter.child.kill('SIGINT');
  assert.equal((await waiter.done).status, 130);
  assert.deepEqual(
    (await r.list()).queue.map(({ owner, state, holdsDevices }) => [owner, state, holdsDevices]),
    [
      ['b', 'kept', true],
      ['c', 'kept', false],
    ],
  );
});

test("a deleted worktree's lease is reclaimed", async (t) => {
  const r = await rig(t, ONE_PHONE);
  await r.acquire('', { cwd: 'doomed' });
  const waiter = r.start('device-lease acquire');
  await waiter.says(/place 1/);
  rmSync(r.worktree('doomed'), { recursive: true });
  assert.equal((await waiter.done).status, 0);
});

test('keep-alive outlasts the TTL until its process ends, and reports a loss', async (t) => {
  const r = await rig(t, ONE_PHONE);
  await r.acquire();
  const person = r.start(['sleep', '60']);
  const keeper = r.start(`device-lease keep-alive --for 1h --while-pid ${person.pid}`);
  await keeper.says(/keeping/);
  await r.ok('device-lease renew --ttl 3s');
  await sleep(4000);
  await r.fails(120, /held by/, 'device-lease acquire --owner b --wait 0');
  person.child.kill();
  assert.equal((await keeper.done).status, 0);
  await r.acquire('--owner b');
  const loser = r.start('device-lease keep-alive --owner b');
  await loser.says(/keeping/);
  await r.ok('device-lease release --owner b');
  assert.equal((await loser.done).status, 123);
});

test('list --watch prints again on a change', async (t) => {
  const r = await rig(t, ONE_PHONE);
  const watcher = r.start(['device-lease', 'list', '--watch']);
  await watcher.prints(/free/);
  await r.acquire('--label "$(printf "a\\033[2Jb")"');
  await until('the lease is shown', () => watcher.stdout.includes('leased'));
  assert.match(watcher.stdout, /a\\u001b\[2Jb/);
});

test('the configuration gives defaults and keeps devices back', async (t) => {
  const r = await rig(t, TWO_PHONES);
  r.lab.configure({ defaults: { ttl: '5m', wait: '0' }, neverLend: ['pixel_a'] });
  const { name, ttlMs } = await r.acquire();
  assert.deepEqual([name, ttlMs], ['Pixel_B', 300_000]);
  await r.fails(120, /is free/, 'device-lease acquire --owner b');
  await r.fails(121, /neverLend/, 'device-lease acquire --owner b --device Pixel_A');
});

test('a token works from a folder that has been deleted, and nothing else crashes there', async (t) => {
  const r = await rig(t, TWO_PHONES);
  const { token } = await r.acquire('--owner me');
  await r.fails(2, /cannot be the owner/, inDeleted('device-lease acquire'));
  await r.ok(inDeleted(`device-tap 1,1 --token ${token} && device-lease release --token ${token}`));
});

test('events finds an owner by any spelling of its path', async (t) => {
  const r = await rig(t, ONE_PHONE);
  await r.acquire();
  for (const [owner, count] of [
    ['.', 1],
    ['../main/', 1],
    ['../other', 0],
  ])
    assert.equal((await r.ok(`device-lease events --json --owner ${owner}`)).json.events.length, count);
});
