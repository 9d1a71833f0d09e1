import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { test } from 'node:test';
import { LastLines } from '../../lib/apps/last-lines.js';
import { acquire } from '../../lib/client/index.js';
import { parseCrashes } from '../../lib/drivers/android/apps/crashes.js';
import { plainApp } from '../../lib/testing/screen/view.js';
import { leased, ONE_SIMULATOR } from '../screen/support.js';
import { needs, ONE_PHONE, rig } from '../support/rig.js';

const APP = 'com.example.app';
const NOW = { timeout: 0 };
const asked = (phone) => phone.log.filter(({ words }) => /^(logcat|date)$/.test(words[0])).length;

test('the tap that crashes the app says so, in full once, and steps in the app ask nothing', async (t) => {
  const { lab, client, fails, ok } = await rig(t, ONE_PHONE);
  const [phone] = lab.phones;
  const { screen } = phone;
  phone.logd.clockOffsetMs = -3 * 3_600_000;
  const device = await acquire({ ...client(), holder: 'owner', secrets: { key: 's3cr3t' } });
  const atTheGrant = asked(phone);
  await device.apps.open(APP);
  await device.tap('Remember me');
  screen.app.camera = 'asking';
  assert.equal((await device.observe()).warning, undefined);
  assert.equal((await device.alert('accept')).warning, undefined);
  assert.equal(asked(phone), atTheGrant);
  assert.equal((await device.tap('Nothing', NOW)).warning, undefined);

  phone.crashOnTap('Remember me', 'java', 'java.lang.Error: bad s3cr3t');
  const tapped = await device.tap('Remember me');
  assert.match(tapped.message, /; com.example.app crashed: java.lang.Error: bad %key%$/);
  assert.deepEqual([tapped.success, tapped.crash.kind, tapped.app], [true, 'java', 'com.android.launcher3']);
  assert.match(tapped.crash.details.join(), /Main.kt:42/);
  assert.doesNotMatch(JSON.stringify([tapped, await device.apps.crashes()]), /s3cr3t/);
  assert.equal((await device.observe()).warning, undefined);
  await fails(1, /: com.example.app crashed earlier.*\nnothing matches/, 'device-tap Email --timeout 0');

  await device.apps.open(APP);
  assert.equal((await device.tap('Nothing', NOW)).crash, undefined);
  await phone.crash(APP, 'native');
  assert.match((await device.find('Email')).error.message, /crashed: signal 6 .*Abort message/);
  await device.apps.open(APP);
  await phone.crash(APP, 'anr');
  assert.match((await ok('device-ui')).stderr, /stopped responding: Input dispatching timed out/);
  const { crashes } = (await ok('device-app crashes --json')).json;
  assert.deepEqual(
    crashes.map(({ kind }) => kind),
    ['java', 'native', 'anr'],
  );
  assert.match((await device.apps.logs()).lines.join(), /FATAL EXCEPTION.*Abort message/);
});

test('leaving the front is told, unless it was asked for, and a failed dump names the crash', async (t) => {
  const { device, phone, screen } = await leased(t);
  const leave = () => Object.assign(screen, { app: plainApp('com.android.chrome', 'Web') });
  await device.apps.open(APP);
  leave();
  assert.match((await device.observe()).warning, /has left the front, where com.android.chrome now is/);
  assert.equal((await device.observe()).warning, undefined);
  assert.match((await device.tap('Email', NOW)).message, /^com.example.app has left the front/);
  for (const away of [() => device.press('home').then(leave), () => device.apps.stop(APP)]) {
    await device.apps.open(APP);
    await away();
    assert.equal((await device.tap('Email', NOW)).warning, undefined);
  }
  await device.apps.open(APP);
  await phone.crash(APP);
  phone.commands.uiautomator = () => ({ out: 'ERROR: null root node returned by UiTestAutomationBridge.\n' });
  await assert.rejects(device.observe({ ...NOW, backend: 'uiautomator' }), (error) => {
    assert.match(error.message, /^com.example.app crashed: java.lang.IllegalStateException/);
    return error.code === 'DUMP_FAILED' && error.toJSON().crash.kind === 'java';
  });
});

for (const api of [23, 34])
  test(`on API ${api}, logs and crashes start at the grant, by the device's own clock`, async (t) => {
    const r = await rig(t, { phones: [{ name: 'Pixel_A', api }] });
    const [phone] = r.lab.phones;
    phone.logd.clockOffsetMs = 3_600_000;
    phone.crash(APP);
    phone.logd.clockOffsetMs += 5000;
    const notices = [];
    const { apps } = await acquire({
      ...r.client(),
      holder: 'owner',
      onNotice: (each) => notices.push(each),
    });
    await apps.open(APP);
    const { pid } = phone.packages.installed.get(APP);
    phone.logcat(pid, 'Example', 'bad', { priority: 'E' });
    phone.logcat(77, 'Other', 'noise');
    await apps.stop(APP);
    const texts = async (options) => (await apps.logs(options)).lines.map((line) => line.split(': ').at(-1));
    assert.deepEqual(await texts(), ['started', 'bad']);
    assert.match(notices.at(-1), /log of com.example.app, last opened/);
    assert.deepEqual(await texts({ level: 'warn' }), ['bad']);
    assert.deepEqual(await texts({ all: true, tail: 2 }), ['bad', 'noise']);
    assert.ok((await texts({ since: 'boot' })).includes('no camera'));
    assert.deepEqual(
      [await apps.crashes(), (await apps.crashes({ since: '10m', app: APP })).length],
      [[], 1],
    );
    await assert.rejects(apps.logs({ app: APP, all: true }), { code: 'USAGE' });

    const [seen, stop] = [[], new AbortController()];
    const onLine = (line) => (seen.push(line) === 1 ? phone.logcat(77, 'Other', 'later') : stop.abort());
    await apps.logs({ all: true, tail: 1, follow: true, onLine, signal: stop.signal });
    assert.match(seen.join('|'), /^[^|]*noise\|[^|]*later$/);
  });

test("the list of crashes waits for a simulator's late report", async (t) => {
  const { device, phone } = await leased(t, ONE_SIMULATOR);
  await device.apps.open(APP);
  assert.deepEqual(await device.apps.crashes(), []);
  phone.reportMs = 2000;
  void phone.crash(APP);
  assert.equal((await device.apps.crashes()).length, 1);
});

test('a simulator waits for its own report, and takes no other', async (t) => {
  const { device, phone, lab, write, worktree } = await leased(t, ONE_SIMULATOR);
  await device.apps.open(APP);
  await lab.addSimulator({ name: 'Other', booted: true }).crash(APP, 'crash', 'Fatal error: elsewhere');
  phone.reportMs = 2000;
  phone.crashOnTap('Remember me');
  assert.match(
    (await device.tap('Remember me')).message,
    /crashed: EXC_BREAKPOINT \(SIGTRAP\): Fatal error: no camera/,
  );
  assert.equal((await device.apps.crashes()).length, 1);
  phone.systemLog.push({ process: 'Example', text: 'old', type: 'E', at: Date.now() - 600_000 });
  phone.systemLog.push({ process: 'Example', text: 'chatter' });
  assert.match((await device.apps.logs({ level: 'error' })).lines.join('|'), /^[^|]*no camera$/);

  const info = { CFBundleIdentifier: 'a.b', CFBundleShortVersionString: '1.2', CFBundleVersion: '7' };
  write({ 'A.app/Info.plist': info });
  const install = () => device.apps.install(join(worktree('main'), 'A.app'));
  const [first, again] = [await install(), await install()];
  assert.deepEqual([first.version, first.build, first.changed, again.changed], ['1.2', '7', true, false]);
});

test(
  'install tells the version and whether the app changed, and records its stamp',
  needs('adb'),
  async (t) => {
    const { device, phone, ok, write, leasedDevice } = await leased(t);
    const apk = (code) => `package=a.b\nversion=7\nversionName=1.2\n${code}`;
    write({ 'a.apk': apk('x'), 'same-size.apk': apk('y'), 'longer.apk': apk('yy') });
    const { stdout, stderr } = await ok('device-app install a.apk');
    assert.equal(stdout, 'a.b\n');
    assert.match(stderr, /installed a.b 1.2 \(build 7\); the app on the device changed/);
    const again = await device.apps.install('a.apk');
    assert.deepEqual(
      [again.changed, again.sha256],
      [false, createHash('sha256').update(apk('x')).digest('hex')],
    );
    for (const file of ['same-size.apk', 'longer.apk'])
      assert.equal((await device.apps.install(file)).changed, true);
    const stamps = { 'a.b': phone.packages.installed.get('a.b').path };
    phone.packages.install([apk('z')], []);
    await device.apps.open('a.b', { anyBuild: true });
    assert.deepEqual(leasedDevice().notes.apps, stamps);
    await device.apps.uninstall('a.b');
    assert.deepEqual(leasedDevice().notes.apps, {});
  },
);

test("mixed reports are told apart, and those that are no app's are left out", () => {
  const log = [
    '--------- beginning of crash',
    ...[
      '11 11 E AndroidRuntime: FATAL EXCEPTION: main',
      '12 12 E AndroidRuntime: FATAL EXCEPTION: worker',
      '12 12 E AndroidRuntime: Process: c.d:remote, PID: 12',
      '11 11 E AndroidRuntime: Process: a.b, PID: 11',
      '11 11 E AndroidRuntime: First',
      '12 12 E AndroidRuntime: Second',
      '13 13 E AndroidRuntime: FATAL EXCEPTION: main',
      '13 13 E AndroidRuntime: PID: 13',
      '14 14 F DEBUG   : *** *** *** ***',
      '14 14 F DEBUG   : pid: 9, tid: 9, name: x  >>> /system/bin/x <<<',
      '50 60 I am_anr  : [0,15,e.f,-1,Timed out (a, [b])]',
    ].map((line) => `10-01 19:21:57.501  ${line}`),
  ];
  assert.deepEqual(
    parseCrashes(log.join('\r\n')).map(({ app, summary }) => `${app} ${summary}`),
    ['a.b First', 'c.d Second', 'e.f Timed out (a, [b])'],
  );
});

test('a huge log is cut at its start, by lines and by size', () => {
  const [few, long] = [new LastLines(2), new LastLines(1000)];
  for (let count = 1; count <= 40; count++) {
    few.add(String(count));
    long.add('x'.repeat(2 ** 20));
  }
  assert.deepEqual([few.lines, few.omitted, long.lines.length], [['39', '40'], 38, 16]);
});
