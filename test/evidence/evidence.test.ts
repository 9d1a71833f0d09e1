import assert from 'node:assert/strict';
import fs, { existsSync, readdirSync, readFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { test } from 'node:test';
import { acquire, release } from '../../lib/client/index.js';
import { ONE_SIMULATOR } from '../screen/support.js';
import { needs, ONE_PHONE, rig, until } from '../support/rig.js';

const APP = 'com.example.app';
const apk = (code) => `package=a.b\nversion=7\nversionName=1.2\n${code}`;

async function setUp(t, options = ONE_PHONE) {
  const r = await rig(t, options);
  const phone = r.lab.phones[0] ?? r.lab.simulators[0];
  phone.screen.app.loadMs = 0;
  const path = (name) => join(r.worktree('main'), name);
  const read = (name, folder = 'out') => readFileSync(path(`${folder}/${name}`), 'utf8');
  const receipt = (folder = 'out') => JSON.parse(read('receipt.json', folder));
  const notices = [];
  const take = (more = {}) =>
    acquire({
      ...r.client(),
      device: phone.options.name,
      evidence: 'out',
      onNotice: (each) => notices.push(each),
      ...more,
    });
  return {
    ...{ ...r, phone, path, read, receipt, notices, take },
    steps: () =>
      read('steps.jsonl')
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line)),
    kinds: () => receipt().doubts.map(({ kind }) => kind),
    everything: () =>
      readdirSync(path('out'))
        .filter((name) => name !== 'earlier')
        .map((name) => read(name))
        .join(),
  };
}

test('a script whose app crashes leaves its steps, the screen and the log, with no secret or markup', async (t) => {
  const { phone, write, fails, receipt, steps, read, everything } = await setUp(t);
  phone.crashOnTap('Remember me', 'java', 'java.lang.Error: <script>alert(1)</script> hunter22');
  write({
    'e2e.sh': `#!/bin/sh -e
      echo $MOBILE_DEVICE_TOKEN; device-app open ${APP}; device-tap Email --type %pw%
      device-tap 'Remember me'; device-tap 'Sign in' --timeout 0`,
  });
  const line = 'device-session --evidence out --timeout 5m -- ./e2e.sh hunter22';
  const { stdout } = await fails(1, /failed, and nothing outside the run interfered/, line, {
    env: { MOBILE_SECRET_PW: 'hunter22' },
  });
  const { status, trusted, command, device, crashes, apps, missing } = receipt();
  assert.deepEqual(
    [status, trusted, command, device.api, crashes.length, apps.map(({ id }) => id), missing],
    [1, true, ['./e2e.sh', '%pw%'], 34, 1, [APP], []],
  );
  assert.deepEqual(
    steps().map(({ verb, success }) => `${verb} ${success}`),
    ['open true', 'type true', 'tap true', 'tap false'],
  );
  assert.match(read('device.log'), /FATAL EXCEPTION/);
  assert.match(
    read('index.html'),
    /Step 4<\/a> failed.*crashed: java.lang.Error: &#60;script.*src="data:image\/png/s,
  );
  assert.doesNotMatch(read('index.html'), /<script/);
  for (const secret of ['hunter22', stdout.split('\n')[0]]) assert.ok(!everything().includes(secret), secret);
});

test('a reboot is a doubt, and each run moves the last one aside', async (t) => {
  const { phone, take, receipt, kinds, path, write, read } = await setUp(t);
  write({ 'out/screen.png': 'mine' });
  const first = await take();
  assert.deepEqual([receipt().status, kinds()], [null, ['unfinished']]);
  await assert.rejects(take({ wait: 0 }), /another run \(pid \d+\) is keeping its evidence/);
  await first.tap('Nothing', { timeout: 0 });
  await first.release();
  assert.deepEqual(
    [receipt().status, receipt().trusted, receipt().files.screenshot],
    [1, true, 'screen-2.png'],
  );

  const second = await take();
  await phone.finishBoot(0);
  await second.release();
  assert.deepEqual([receipt().status, receipt().trusted, kinds()], [0, false, ['rebooted']]);
  assert.deepEqual(
    [read('screen.png'), read('steps.jsonl'), existsSync(path('out/screen-2.png'))],
    ['mine', '', false],
  );
  const [earlier] = readdirSync(path('out/earlier'));
  assert.match(read('steps.jsonl', `out/earlier/${earlier}`), /Nothing/);
  assert.ok(existsSync(path(`out/earlier/${earlier}/screen-2.png`)));
});

test('a lost lease, a restart of Android, a failed check and an absent device are doubts', async (t) => {
  const { lab, phone, take, receipt, kinds, client } = await setUp(t);
  const lost = await take();
  await release({ ...client('other'), force: true, device: 'Pixel_A' });
  await lost.release();
  assert.deepEqual([receipt().status, kinds()], [123, ['lease-lost']]);

  const restarted = await take();
  phone.systemPid++;
  await restarted.release();
  assert.deepEqual(kinds(), ['rebooted']);

  const unread = await take();
  phone.commands.logcat = () => ({ err: 'logcat: Logcat read failure\n', status: 1 });
  await unread.release();
  assert.deepEqual(kinds(), ['unchecked']);

  const unplugged = await take();
  await lab.unplug(phone);
  await unplugged.release();
  assert.deepEqual([receipt().status, kinds()], [0, ['away']]);
});

test(
  "an app from outside and a refusal are doubts, and the run's own installs are not",
  needs('adb'),
  async (t) => {
    const { phone, take, receipt, kinds, write } = await setUp(t);
    write({ 'x.apk': apk('x'), 'y.apk': apk('y') });
    const own = await take();
    await own.apps.install('x.apk');
    assert.equal((await own.exec(['adb', 'install', '-r', 'y.apk'], { stdio: 'pipe' })).status, 0);
    await own.release();
    const app = receipt().apps.find(({ id }) => id === 'a.b');
    assert.deepEqual([kinds(), app.version, app.sha256.length, app.installed], [[], '1.2', 64, true]);

    const other = await take();
    await other.apps.open('a.b');
    phone.packages.install([apk('z')], []);
    await other.exec(['sh', '-c', 'adb -s emulator-1 shell true; true'], { stdio: 'pipe' });
    await other.release();
    assert.deepEqual([kinds(), receipt().refusals.length], [['app-replaced', 'refused'], 1]);
  },
);

test('the screen is kept after a timeout, and before a release that the command asked for', async (t) => {
  const { take, receipt, path } = await setUp(t);
  const device = await take({ holder: 'owner', evidence: undefined });
  await device.exec(['sleep', '60'], { evidence: 'out', timeout: 50, video: true });
  const { status, timedOut, trusted, files } = receipt();
  assert.deepEqual(
    [status, timedOut, trusted, Object.keys(files).sort()],
    [124, true, true, ['log', 'output', 'screenshot', 'tree', 'video']],
  );
  assert.ok(fs.statSync(path(`out/${files.video}`)).size > 0);
  await device.exec(['sh', '-c', 'device-lease release; exit 3'], { evidence: 'out', stdio: 'pipe' });
  assert.deepEqual([receipt().status, receipt().doubts, receipt().files.screenshot], [3, [], 'screen.png']);
});

test("the device's text is withheld when only a nested process knew a secret", async (t) => {
  const { phone, take, receipt, everything, write } = await setUp(t);
  const device = await take();
  write({ 'login.sh': 'MOBILE_SECRET_PW=hunter22 device-tap Email --type %pw%' });
  await device.exec(['sh', 'login.sh'], { stdio: 'pipe' });
  await phone.crash(APP, 'java', 'java.lang.Error: hunter22');
  await device.release({ status: 2 });
  assert.match(receipt().missing.join(), /only inside the command \(pw\)/);
  assert.deepEqual([receipt().crashes.length, everything().includes('hunter22')], [1, false]);
});

test('a bad folder is refused first, and a full disk or a deleted folder changes no status', async (t) => {
  const { take, write, path, kinds, notices, receipt } = await setUp(t);
  write({ file: '', 'site/index.html': 'mine' });
  const device = await take({ evidence: undefined });
  const run = (line, evidence) => device.exec(['sh', '-c', line], { evidence });
  await assert.rejects(run('touch ran', 'file/out'), /cannot keep evidence in/);
  await assert.rejects(run('touch ran', '/proc/out'), /cannot keep evidence in/);
  await assert.rejects(run('touch ran', 'site'), /index.html is not an earlier run's evidence/);
  await assert.rejects(device.exec(['touch', 'ran'], { video: true }), /a video is kept with the evidence/);
  assert.equal(existsSync(path('ran')), false);
  assert.equal((await run('rm -r out', 'out')).status, 0);
  assert.deepEqual(kinds(), ['unchecked']);

  const { writeFileSync } = fs;
  const isFull = (file) => String(file).startsWith(path('out')) && existsSync(path('full'));
  const mock = t.mock.method(fs, 'writeFileSync', (file, ...rest) => {
    if (isFull(file)) throw Object.assign(new Error('ENOSPC: no space left on device'), { code: 'ENOSPC' });
    return writeFileSync(file, ...rest);
  });
  syncBuiltinESMExports();
  t.after(() => {
    mock.mock.restore();
    syncBuiltinESMExports();
  });
  assert.equal((await run('touch full; exit 7', 'out')).status, 7);
  assert.match(notices.join(), /no current receipt.json/);
  assert.equal(receipt().trusted, false);
  assert.equal((await run('exit 0', 'out')).status, 0);
  assert.match(notices.at(-1), /no evidence can be kept/);
  assert.equal(existsSync(path('out/receipt.json')), false);
  await device.release();
});

test('without evidence, a reboot and an absence are still said', async (t) => {
  const { lab, phone, take, notices, path } = await setUp(t);
  const device = await take({ evidence: undefined });
  for (const [name, happen] of Object.entries({ a: () => phone.finishBoot(0), b: () => lab.unplug(phone) })) {
    const running = device.exec([
      'sh',
      '-c',
      `sleep 1; touch ${name}; until rm go 2>/dev/null; do sleep 0.1; done`,
    ]);
    await until('the command runs', () => existsSync(path(name)));
    await happen();
    fs.writeFileSync(path('go'), '');
    assert.equal((await running).status, 0);
  }
  assert.match(notices.join('\n'), /rebooted while the command ran\nwhile the command ran, the leased/);
  await device.release();
});

test("a simulator's own changes are trusted, and its restart is not", async (t) => {
  const { phone, take, kinds, write, path } = await setUp(t, ONE_SIMULATOR);
  write({ 'A.app/Info.plist': { CFBundleIdentifier: 'a.b' } });
  const device = await take();
  await device.apps.install(path('A.app'));
  await device.apps.clear('a.b');
  phone.lastBootedAt = new Date().toISOString();
  await device.release();
  assert.deepEqual(kinds(), ['rebooted']);
});

test('clearing the log erases no crash from the receipt, nor does the end of the device', async (t) => {
  const { lab, phone, take, receipt, kinds } = await setUp(t);
  const device = await take();
  for (const kind of ['anr', 'java']) {
    await phone.crash(APP, kind);
    phone.logd.logcat(['-b', 'all', '--clear'], {});
  }
  assert.deepEqual(await device.apps.crashes(), []);
  await device.release();
  assert.deepEqual([receipt().crashes.map(({ kind }) => kind), kinds()], [['anr', 'java'], []]);

  const next = await take();
  await next.apps.open(APP);
  await phone.crash(APP, 'native');
  await next.apps.current();
  await lab.unplug(phone);
  await next.release();
  assert.deepEqual([receipt().crashes.map(({ kind }) => kind), kinds()], [['native'], ['away']]);
});

test('a build from outside is a doubt however soon it is gone again', needs('adb'), async (t) => {
  const { phone, take, receipt, write } = await setUp(t);
  write({ 'x.apk': apk('x') });
  const fromOutside = () => phone.packages.install([apk('z')], []);
  const adb = (device, ...words) => device.exec(['adb', ...words], { stdio: 'pipe' });
  const endings = [
    (device) => device.apps.uninstall('a.b'),
    (device) => device.apps.install('x.apk'),
    (device) => adb(device, 'install', '-r', 'x.apk'),
    (device) => adb(device, 'uninstall', 'a.b'),
  ];
  const doubts = () => receipt().doubts.map(({ message }) => message.split(' from outside')[0]);
  for (const end of endings) {
    const device = await take();
    await adb(device, 'install', '-r', 'x.apk');
    await device.apps.open('a.b');
    fromOutside();
    await end(device);
    await device.release();
    assert.match(doubts().join(), /^a.b was (installed|replaced)$/, String(end));
  }
  const device = await take();
  fromOutside();
  await device.apps.open('a.b');
  phone.packages.installed.delete('a.b');
  await device.release();
  assert.equal(doubts()[0], 'a.b was installed');

  const own = await take();
  for (const end of [...endings.slice(1), ...endings.slice(1, 2), endings[0]]) await end(own);
  await own.release();
  assert.deepEqual(doubts(), []);
});

test("evidence hides a command's secret that a crash cuts in two, and the credential of any link", async (t) => {
  const { phone, take, receipt, everything } = await setUp(t);
  const device = await take({ evidence: undefined });
  await device.apps.open(APP);
  const env = { MOBILE_SECRET_PW: 'hunter22-staple' };
  const running = device.exec(
    ['sh', '-c', 'device-app open https://example.com; device-app open myapp:reset?token=abc123'],
    { evidence: 'out', env, stdio: 'pipe' },
  );
  const { links } = phone.packages;
  links.push = () => void phone.crash(APP, 'java', 'java.lang.Error: hunter22\n-staple');
  await running;
  assert.equal(receipt().crashes.length, 1);
  assert.doesNotMatch(everything(), /hunter22|staple|abc123/);
});
