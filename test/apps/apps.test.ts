import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { parseGfxinfo } from '../../lib/drivers/android/apps/gfxinfo.js';
import { leased, ONE_SIMULATOR } from '../screen/support.js';
import { CORPUS, needs, needsCorpus, ONE_PHONE, until } from '../support/rig.js';

const real = needs('adb');
const APP = 'com.example.app';

async function withFiles(t, options, files = {}) {
  const r = await leased(t, options);
  const path = (name) => join(r.worktree('main'), name);
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), content);
  }
  return {
    ...r,
    read: (name) => readFileSync(path(name), 'utf8'),
    json: async (line) => (await r.ok(`device-app ${line} --json`)).json,
  };
}

test(
  'Android installs an apk, splits and a bundle, prints the id, and explains a refusal',
  real,
  async (t) => {
    const files = {
      'a b.apk': 'package=a.b\nversion=2',
      'old.apk': 'package=a.b',
      'splits/base.apk': 'package=c.d',
      'splits/en.apk': 'x',
      'e.aab': 'package=e.f',
      'bad.apk': 'x',
      'bad.aab': 'x',
      'x.txt': '',
    };
    const { ok, fails, json, phone } = await withFiles(t, { ...ONE_PHONE, avds: [] }, files);
    assert.equal((await ok("device-app install 'a b.apk'")).stdout, 'a.b\n');
    assert.equal((await json("install 'a b.apk'")).id, 'a.b');
    assert.deepEqual(
      [(await json('install splits')).id, phone.packages.installed.get('c.d').splits],
      ['c.d', 2],
    );
    assert.equal((await json('install e.aab')).id, 'e.f');
    await fails(1, /VERSION_DOWNGRADE.*\nAdd --downgrade/, 'device-app install old.apk');
    await json('install old.apk --downgrade');
    await fails(1, /INSTALL_PARSE_FAILED/, 'device-app install bad.apk');
    await fails(1, /valid zip/, 'device-app install bad.aab');
    await fails(2, /cannot be installed on Android/, 'device-app install x.txt');
    await fails(2, /no such file/, 'device-app install none.apk');
    await fails(2, /not https/, 'device-app install "http://127.0.0.1:$ANDROID_ADB_SERVER_PORT/a.apk"');
    assert.deepEqual(
      (await json('list')).apps.map(({ id }) => id),
      ['a.b', 'c.d', APP, 'e.f'],
    );
    // A wrapped script's own adb does the same through the gate.
    assert.match(
      (await ok('device-lease exec -- sh -c \'adb install "a b.apk" && adb logcat -d\'')).stdout,
      /Success.*init +: booted/s,
    );
  },
);

test(
  'Android opens, stops, clears and removes apps, also where the tool exits 0 on failure',
  real,
  async (t) => {
    const { fails, json, phone } = await withFiles(t, ONE_PHONE);
    const { installed, links } = phone.packages;
    const { pid } = installed.get(APP);
    await json(`open ${APP}`);
    assert.equal(installed.get(APP).pid, pid);
    await json('open example --relaunch');
    assert.notEqual(installed.get(APP).pid, pid);
    await fails(1, /could mean com.android.launcher3, com.android.providers/, 'device-app open android');
    await json('open Settings');
    assert.equal((await json('current')).id, 'com.android.settings');
    await json(`open 'example://a?b=1&c=$(id);d'`);
    assert.deepEqual(links, ['example://a?b=1&c=$(id);d']);
    await fails(1, /unable to resolve Intent/, 'device-app open nothing://x');
    await fails(1, /no launcher activity/, 'device-app open launcher3');
    await fails(1, /Did you mean com.example.app/, 'device-app stop com.example.ap');
    assert.deepEqual([(await json('stop')).id, installed.get(APP).pid], [APP, undefined]);
    await json(`permission grant location ${APP}`);
    await json(`permission revoke ACCESS_FINE_LOCATION ${APP}`);
    assert.deepEqual([...installed.get(APP).granted], ['android.permission.ACCESS_COARSE_LOCATION']);
    await fails(1, /Unknown permission/, `device-app permission grant flying ${APP}`);
    await json(`clear ${APP}`);
    assert.equal(installed.get(APP).granted.size, 0);
    await fails(2, /exact id/, 'device-app uninstall example');
    await fails(1, /DELETE_FAILED/, 'device-app uninstall com.android.settings');
    await json(`uninstall ${APP}`);
    assert.ok(!installed.has(APP));
    await fails(123, /holds no lease/, 'device-app list', { cwd: 'other' });
  },
);

test('on a physical phone, uninstall and clear need --force', real, async (t) => {
  const { fails, json, phone } = await withFiles(t, { phones: [{ name: 'Galaxy', serialNumber: 'R5' }] });
  for (const verb of ['clear', 'uninstall']) {
    await fails(122, /add --force/, `device-app ${verb} ${APP}`);
    assert.ok(phone.log.every(({ words }) => words[1] !== verb));
    await json(`${verb} ${APP} --force`);
  }
});

test(
  "Android's log is one app's, across restarts, also when nothing announces the new process",
  real,
  async (t) => {
    const { ok, json, start, phone } = await withFiles(t, ONE_PHONE);
    const app = phone.packages.installed.get(APP);
    phone.logcat(app.pid, 'Example', 'first \x1b[2J s3cr3t');
    phone.logcat(77, 'Other', 'noise');
    const follower = start(['device-app', 'logs', '--follow'], { env: { MOBILE_SECRET_KEY: 's3cr3t' } });
    await follower.prints(/first/);
    await ok(`device-app open ${APP} --relaunch`);
    await follower.prints(/started/);
    phone.logcat(9000, 'Example', 'unannounced');
    app.pid = 9000;
    await follower.prints(/unannounced/);
    follower.child.kill('SIGINT');
    assert.deepEqual(
      [(await follower.done).status, follower.stdout.match(/(?<=Example +: ).*/g)],
      [0, ['first \\u001b[2J %key%', 'started', 'unannounced']],
    );
    assert.doesNotMatch(follower.stdout, /noise/);
    await json('stop');
    assert.match((await json(`logs ${APP}`)).lines.join(), /started/);
  },
);

test(
  'Android state: keyboard, rotation, appearance, clipboard, reverse, frames, and what it cannot do',
  real,
  async (t) => {
    const { ok, fails, json, phone, screen } = await withFiles(t, ONE_PHONE);
    await json('keyboard hide');
    await ok('device-tap Email');
    assert.deepEqual(
      [(await json('keyboard')).shown, (await json('keyboard hide')).shown, screen.events],
      [true, false, ['tap Email', 'key back']],
    );
    await json('rotate landscape');
    await fails(2, /must be one of portrait/, 'device-app rotate sideways');
    assert.deepEqual([phone.settings.accelerometer_rotation, phone.settings.user_rotation], ['0', '1']);
    assert.deepEqual(
      [(await json('appearance')).appearance, (await json('appearance dark')).appearance],
      ['light', 'dark'],
    );
    await json('reverse 8081 9000');
    await fails(2, /from 1 to 65535, not 70000/, 'device-app reverse 70000');
    assert.deepEqual([...phone.ports.reversed], [['tcp:8081', 'tcp:9000']]);
    assert.deepEqual(
      [(await json('perf')).frames, /unavailable/.test((await ok('device-app perf')).stdout)],
      [null, true],
    );
    phone.packages.installed.get(APP).gfxinfo =
      'Total frames rendered: 200\nJanky frames: 5 (2.50%)\n50th percentile: 7ms\n';
    assert.equal((await json('perf --reset')).droppedPercent, 2.5);
    for (const line of ['clipboard', `push ${APP} '{"aps": {}}'`, 'permission reset camera'])
      await fails(121, /UNSUPPORTED_CAPABILITY/, `device-app ${line} --json`);
    phone.automation.startOpenatx();
    await json("clipboard 'é $(x)'");
    assert.equal((await json('clipboard')).text, 'é $(x)');
    phone.properties['ro.build.version.sdk'] = '26';
    await fails(121, /does not tell its appearance/, 'device-app appearance dark');
    const { settings } = phone.commands;
    const denial = { err: 'java.lang.SecurityException: Permission denial\n' };
    phone.commands.settings = (args, context) => (args[0] === 'put' ? denial : settings(args, context));
    await fails(1, /Permission denial/, 'device-app rotate portrait');
  },
);

test('frame tables are read by column name, without flagged frames', () => {
  const table = (header, ...rows) =>
    ['---PROFILEDATA---', `${header},`, ...rows.map((row) => `${row},`), '---PROFILEDATA---'].join('\n');
  const older = table(
    'Flags,IntendedVsync,Vsync,FrameCompleted',
    '0,1000000,0,9000000',
    '0,1000000,0,41000000',
    '1,1000000,0,900000000',
  );
  assert.deepEqual(parseGfxinfo(older), {
    available: true,
    frames: 2,
    dropped: 1,
    droppedPercent: 50,
    p50Ms: 8,
    p90Ms: 40,
    p99Ms: 40,
  });
  const newer = table(
    'Flags,FrameTimelineVsyncId,IntendedVsync,FrameDeadline,FrameCompleted',
    '0,5,1000000,9000000,11000000',
  );
  assert.equal(parseGfxinfo(newer).dropped, 1);
  assert.equal(
    parseGfxinfo('Total frames rendered: 0\nJanky frames: 0 (0.00%)\n50th percentile: 4950ms').p50Ms,
    null,
  );
});

test('a real gfxinfo is read', needsCorpus, () => {
  const { frames, dropped, p90Ms } = parseGfxinfo(
    readFileSync(join(CORPUS, 'adb/dumpsys-gfxinfo-react-native.txt'), 'utf8'),
  );
  assert.deepEqual([frames, dropped, p90Ms], [35360, 23595, 48]);
});

for (const [name, options] of [
  ['Android', ONE_PHONE],
  ['iOS', ONE_SIMULATOR],
]) {
  test(
    `${name} ends a recording cleanly, on its time or on a signal, and leaves nothing after a kill`,
    real,
    async (t) => {
      const { ok, fails, json, start, read, phone, registry } = await withFiles(t, options);
      await json('record a.mp4 --duration 100ms');
      const [stopped, killed] = ['SIGTERM', 'SIGKILL'].map((signal) => async () => {
        const job = start(['device-app', 'record', `${signal}.mp4`]);
        await job.says(/recording;/);
        job.child.kill(signal);
        return (await job.done).status;
      });
      assert.deepEqual([await stopped(), read('a.mp4'), read('SIGTERM.mp4')], [0, 'mdat moov', 'mdat moov']);
      await fails(2, /cannot write/, 'device-app record no/a.mp4');
      await killed();
      await until('the recorder has stopped', () => !phone.isRecording);
      await ok('device-lease release');
      assert.deepEqual(registry().leases, []);
      if (phone.root)
        assert.deepEqual(
          readdirSync(join(phone.root, 'data/local/tmp')).filter((name) => !name.startsWith('.')),
          [],
        );
    },
  );
}

test('a recorder that cannot start says why', real, async (t) => {
  const { fails, phone } = await withFiles(t, ONE_PHONE);
  phone.commands.screenrecord = () => ({ err: 'Unable to get output buffers (err=-38)\n', status: 1 });
  await fails(1, /nothing was recorded: Unable to get output buffers/, 'device-app record a.mp4');
});

test('iOS installs, opens, clears and removes apps', async (t) => {
  const info = JSON.stringify({
    CFBundleIdentifier: 'a.b',
    CFBundleDisplayName: 'My Shop',
    CFBundleExecutable: 'Shop',
    CFBundleShortVersionString: '2.0',
    CFBundleVersion: '7',
  });
  const { ok, fails, json, phone, start } = await withFiles(t, ONE_SIMULATOR, {
    'Shop.app/Info.plist': info,
    'Empty.app/x': '',
    'a.ipa': '',
  });
  assert.equal(
    (await ok('device-app install Shop.app/; tar czf s.tar.gz Shop.app; device-app install s.tar.gz')).stdout,
    'a.b\na.b\n',
  );
  await fails(2, /Info.plist cannot be read/, 'device-app install Empty.app');
  await fails(121, /built for phones/, 'device-app install a.ipa');
  assert.deepEqual((await json('list')).apps[0], { id: 'a.b', name: 'My Shop', version: '2.0', build: '7' });
  await json("open 'my shop'");
  assert.equal((await json('current')).id, 'a.b');
  assert.match((await json('logs')).lines.join('|'), /^[^|]*Shop.* started$/);
  const follower = start(['device-app', 'logs', 'a.b', '--follow', '--json']);
  await until('it follows', () => phone.log.some(({ words }) => words.includes('stream')));
  await json('open a.b --relaunch');
  await follower.prints(/started/);
  follower.child.kill('SIGTERM');
  assert.deepEqual([(await follower.done).status, Object.keys(follower.json)], [0, ['line']]);
  await ok(
    'device-app stop a.b && device-app stop a.b && device-app open example://x && device-app clear a.b',
  );
  assert.deepEqual(
    [phone.log.slice(-3, -1).map(({ words }) => words[0]), phone.apps.has('a.b')],
    [['uninstall', 'install'], true],
  );
  await fails(1, /no app is in front/, 'device-app current');
  await fails(1, /failed to open/, 'device-app open nothing://x');
  await json('uninstall a.b');
  await fails(1, /no app called a.b/, 'device-app uninstall a.b');
});

test('iOS state, what it cannot do, and a simulator that is shut down', async (t) => {
  const { ok, fails, json, phone, lab } = await withFiles(t, ONE_SIMULATOR, {
    'n.json': '\ufeff{"aps": {"alert": "é"}}\r\n',
  });
  await ok('device-app clipboard -', { input: 'private é' });
  assert.deepEqual(
    [(await json('clipboard')).text, /private/.test(`${lab.standIns.calls}`)],
    ['private é', false],
  );
  assert.equal((await json('appearance dark')).appearance, 'dark');
  await json(`push ${APP} n.json`);
  assert.deepEqual(phone.notifications, [{ aps: { alert: 'é' } }]);
  await fails(2, /no "aps" key/, `device-app push ${APP} {}`);
  await json(`permission reset photos ${APP}`);
  assert.deepEqual(phone.log.at(-1).words, ['privacy', 'reset', 'photos', APP]);
  await json('reverse 8081');
  for (const line of [
    'perf',
    'keyboard hide',
    'rotate landscape',
    'reverse 1 2',
    'permission grant camera',
    'clear com.apple.Preferences',
  ])
    await fails(121, /UNSUPPORTED_CAPABILITY/, `device-app ${line} --json`);
  phone.isRecording = true;
  await fails(1, /already in progress.*\n.*recover/, 'device-app record a.mov');
  phone.state = 'Shutdown';
  for (const line of ['list', 'record a.mov']) await fails(121, /device-lease boot/, `device-app ${line}`);
});

test("reload asks the worktree's Metro", async (t) => {
  const { fails, json } = await withFiles(t, ONE_PHONE);
  const paths = [];
  const metro = createServer((request, response) => response.end(String(paths.push(request.url))));
  await new Promise((resolve) => metro.listen(0, '127.0.0.1', resolve));
  t.after(() => metro.close());
  const { port } = metro.address();
  await json(`reload --port ${port}`);
  // It first asks whose Metro this is, so that it never reloads another worktree's apps.
  assert.deepEqual(paths, ['/status', '/message', '/reload']);
  await new Promise((resolve) => metro.close(resolve));
  await fails(1, /no Metro answers/, `device-app reload --port ${port}`);
});
