import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { acquire } from '../../lib/client/index.js';
import { ROOT, rig, sleep, until } from '../support/rig.js';

const PIXEL = "--provider browserstack --platform android --device 'Google Pixel 8' --os 14.0 --app bs://1";
const idleFor = (seconds) => `--capabilities '{"bstack:options": {"idleTimeout": ${seconds}}}'`;

async function hosted(t) {
  const r = await rig(t);
  const service = await r.lab.addBrowserStack();
  service.uploads.push({ app_url: 'bs://1' });
  const creations = () => service.requests.filter((line) => line === 'POST /wd/hub/session').length;
  return { ...r, r, service, creations, last: () => [...service.sessions.values()].at(-1) };
}

test('every label and option reaches the hub, and the lease owns the session', async (t) => {
  const { acquire, ok, list, service, last, lab, creations } = await hosted(t);
  const options =
    '--project p --build b --name n --orientation landscape --geolocation fr --timezone America/New_York --language fr --locale CA --network-profile 4g-lte-good';
  const lease = await acquire(`${PIXEL} ${options}`);
  const { 'bstack:options': own, ...common } = last().capabilities;
  assert.deepEqual(own, {
    projectName: 'p',
    buildName: 'b',
    sessionName: 'n',
    deviceOrientation: 'landscape',
    geoLocation: 'FR',
    timezone: 'New_York',
    networkProfile: '4g-lte-good',
    idleTimeout: 300,
    appiumVersion: '2.12.1',
  });
  assert.deepEqual(Object.values(common), ['android', 'Google Pixel 8', '14.0', 'bs://1', 'fr', 'CA', 300]);
  assert.ok(Date.parse(lease.expiresAt) <= Date.now() + 300_000);
  assert.deepEqual([(await acquire('--provider browserstack')).token, creations()], [lease.token, 1]);
  assert.deepEqual(
    (await list()).devices.map(({ state, provider }) => [state, provider]),
    [['leased', 'browserstack']],
  );
  const { stdout } = await ok(
    "device-lease exec -- sh -c 'echo $MOBILE_DEVICE_HUB_URL $MOBILE_DEVICE_SESSION_ID $ANDROID_SERIAL'",
  );
  assert.equal(stdout, `${lab.env.BROWSERSTACK_HUB_URL} ${lease.deviceId}\n`);
  await assert.rejects(ok('device-lease exec -- adb shell true'), /reaches only local devices/);
  assert.ok(
    !readFileSync(join(lab.env.MOBILE_DEVICE_LEASE_DIR, 'registry.json'), 'utf8').includes(
      service.credentials.key,
    ),
  );
  await ok('device-lease release');
  assert.equal(last().state, 'done');

  await acquire(
    "--provider browserstack --device 'iphone 15' --app bs://1 --no-resign --language fr --locale CA --custom-network 1,2,3,4",
  );
  const ios = last().capabilities;
  assert.deepEqual(
    [
      ios['appium:platformVersion'],
      ios['appium:locale'],
      ios['bstack:options'].resignApp,
      ios['bstack:options'].customNetwork,
    ],
    ['17', 'fr_CA', false, '1,2,3,4'],
  );
});

test('mistakes are told apart before anything is spent', async (t) => {
  const { fails, service, creations, registry } = await hosted(t);
  const ask = (flags) => `device-lease acquire ${PIXEL} ${flags}`;
  await fails(125, /rejected the credentials/, ask(''), { env: { BROWSERSTACK_ACCESS_KEY: 'wrong' } });
  await fails(2, /not both set/, ask(''), { env: { BROWSERSTACK_ACCESS_KEY: '' } });
  await fails(
    121,
    /no Google Pixel 8 with android 13. The nearest:\n {2}--device "Google Pixel 8" --os 14.0\n {2}--device "Google Pixel 7" --os 13.0/,
    ask('--os 13'),
  );
  await fails(2, /cannot read gone.apk: no such file/, ask('--app gone.apk'));
  await fails(2, /both given/, ask('--network-profile x --custom-network 1,1,1,1'));
  await fails(2, /is for iOS/, ask('--no-resign'));
  await fails(2, /together/, ask('--language fr'));
  await fails(2, /--build is for another provider/, 'device-lease acquire --build 7');
  await fails(
    2,
    /^(?!.*hunter).*holds credentials/s,
    'device-lease acquire --provider webdriver --platform ios --url http://a:hunter@127.0.0.1:1',
  );
  assert.equal(creations(), 0);
  await fails(121, /not among your recent uploads.*APP_NOT_FOUND/s, ask('--app bs://gone --json'));
  assert.deepEqual([service.sessions.size, registry().leases], [0, []]);
});

test('a refused or lost creation is explained, never repeated, and frees its slot', async (t) => {
  const { fails, service, creations, registry } = await hosted(t);
  const w3c = (message) => [500, { value: { error: 'session not created', message } }];
  const answers = [
    [w3c('[BROWSERSTACK_QUEUE_SIZE_EXCEEDED] All parallel tests are currently in use'), 120, /QUEUE_SIZE/],
    [[200, { value: { message: 'BROWSERSTACK_ALL_PARALLELS_IN_USE' } }], 120, /Ask again later/],
    [w3c('[BROWSERSTACK_TIER_LIMIT_EXCEEDED]'), 120, /TIER_LIMIT/],
    [w3c('[BROWSERSTACK_APP_DELETED]'), 121, /kept for 30 days/],
    [w3c('[BROWSERSTACK_DEPRECATED_DEVICE_ERROR]'), 121, /newer device/],
    [w3c(`bad schema near ${service.credentials.key}`), 125, /bad schema near •••/],
    [[200, 'Authorization required'], 125, /rejected the credentials/],
    [[504, '<html>Gateway Timeout'], 125, /may have started all the same/],
    [[0, ''], 125, /may have started all the same/],
  ];
  for (const [index, [answer, status, message]] of answers.entries()) {
    service.intercept = (line) => (line === 'POST /wd/hub/session' ? answer : undefined);
    await fails(status, message, `device-lease acquire ${PIXEL}`);
    assert.deepEqual([creations(), registry().leases], [index + 1, []]);
  }
});

test('a file is uploaded once for the same content', async (t) => {
  const { ok, fails, service, worktree, last } = await hosted(t);
  for (const [name, content] of Object.entries({
    'a.apk': 'one',
    'copy.apk': 'one',
    'b.apk': 'other',
    'empty.apk': '',
  }))
    writeFileSync(join(worktree('main'), name), content);
  for (const app of ['a.apk', 'copy.apk', 'https://example.com/c.apk'])
    await ok(`device-session ${PIXEL} --app ${app} -- true`);
  await ok(`device-session ${PIXEL} --app a.apk --other-apps b.apk -- device-app install bs://4`);
  assert.deepEqual(
    [service.uploads.map(({ size }) => size), last().capabilities['appium:app']],
    [[undefined, 3, undefined, 5], 'bs://2'],
  );
  await fails(
    125,
    /refused empty.apk: \[BROWSERSTACK_INVALID_APP/,
    `device-lease acquire ${PIXEL} --app empty.apk`,
  );
  service.intercept = (line) => (line.includes('upload') ? [429, { error: 'Rate limit' }] : undefined);
  await fails(125, /five uploads a minute/, `device-lease acquire ${PIXEL} --app empty.apk`);
});

test("the plan's parallels are shared through the queue, less those in use elsewhere, and sessions are marked", async (t) => {
  const { run, fails, service, creations } = await hosted(t);
  service.elsewhere = 2;
  await fails(120, /in use outside this registry/, `device-session ${PIXEL} --wait 0 -- true`);
  service.elsewhere = 0;
  const results = await Promise.all(
    [0, 0, 0, 3].map((status) => run(`device-session ${PIXEL} -- sh -c 'sleep 0.5; exit ${status}'`)),
  );
  assert.deepEqual(
    results.map(({ status }) => status),
    [0, 0, 0, 3],
    results.map(({ stderr }) => stderr).join(),
  );
  const marks = [...service.sessions.values()].map(
    ({ mark, state }) => `${state} ${mark.status} ${mark.reason}`,
  );
  assert.deepEqual(
    [creations(), marks.sort()],
    [4, ['done failed exit status 3', 'done passed ', 'done passed ', 'done passed ']],
  );
});

test('a creation waits at the hub when somebody else has just taken the last parallel', async (t) => {
  const { start, service, creations } = await hosted(t);
  service.intercept = (request) =>
    void (request === 'POST /wd/hub/session' && Object.assign(service, { elsewhere: 2 }));
  const job = start(`device-session ${PIXEL} -- true`);
  await until('the creation is queued', () => service.queued === 1);
  service.elsewhere = 0;
  assert.deepEqual([(await job.done).status, creations()], [0, 1]);
});

test('heartbeats hold off the idle timeout, and left alone the lease ends with its session', async (t) => {
  const { ok, fails, acquire, service } = await hosted(t);
  // Nothing speaks to the session while keep-alive starts, which takes a busy machine several seconds.
  const flags = `${PIXEL} ${idleFor(8)}`;
  await acquire(flags);
  await Promise.all([ok('device-lease keep-alive --for 10s'), ok(`device-session ${flags} -- sleep 10`)]);
  assert.equal(service.running.length, 1);
  await sleep(8100);
  assert.equal(service.running.length, 0);
  await fails(123, /expired/, 'device-ui');
});

test('a session that died is a lost lease, and every way of ending a lease ends the session', async (t) => {
  const { ok, fails, acquire, start, service, last, registry } = await hosted(t);
  await acquire(PIXEL);
  last().end('timeout');
  await fails(123, /ended with its hosted session/, 'device-tap 1,1');
  assert.equal(registry().events.at(-1).type, 'device-lost');
  const running = async (flags) => {
    const job = start(`exec device-session ${PIXEL} ${flags} -- sh -c 'echo up; sleep 60'`);
    await job.prints(/up\n/);
    return job;
  };
  const dying = await running(idleFor(3));
  last().end('timeout');
  assert.equal((await dying.done).status, 123);

  (await running('')).child.kill('SIGKILL');
  await until('the watchdog ends it', () => last().state === 'done');
  const forced = await running('');
  await ok("device-lease release --force --device 'Google Pixel 8'");
  await forced.done;
  await acquire(PIXEL);
  await ok(`device-lease renew --ttl 100ms || true; sleep 0.2; device-session ${PIXEL} -- true`);
  assert.deepEqual(service.running, []);
});

for (const name of ['Google Pixel 8', 'iPhone 15']) {
  test(`${name} is seen, touched and typed into, and typing needs a confirmed focus`, async (t) => {
    const { r, last } = await hosted(t);
    const device = await acquire({
      ...r.client(),
      provider: 'browserstack',
      device: name,
      app: 'bs://1',
      secrets: { pw: 'hünter' },
    });
    const session = last();
    session.lacks.add('pressKey');
    assert.match((await device.type('x', { focusCheck: false })).message, /confirms no focused field/);
    const steps = [
      () => device.type('é $(x)', { target: 'Email', clear: true }),
      () => device.type('%pw%', { target: 'Password', submit: true }),
      () => device.waitFor('Inbox'),
      () => device.scroll('down', { until: 'Item 20' }),
      () => device.tap('Item 20'),
      () => device.tap('Take photo'),
      () => device.alert('dismiss'),
    ];
    for (const step of steps) await step().then(({ success, message }) => assert.ok(success, message));
    const { app } = session.screen;
    assert.deepEqual([app.email.value, app.password.value, app.camera], ['é $(x)', 'hünter', 'denied']);
    assert.equal((await device.screenshot({ marks: true })).backend, 'webdriver');

    await device.apps.open('com.example.app', { relaunch: true });
    assert.equal((await device.apps.current()).id, 'com.example.app');
    await assert.rejects(device.apps.open('com.example.none'), { code: 'NOT_FOUND' });
    const roundTrip = device.system.writeClipboard('é').then(() => device.system.readClipboard());
    const copied = await roundTrip.catch(({ code }) => code);
    await device.system.rotate('landscape');
    assert.deepEqual(
      [copied, session.clipboard, session.orientation],
      [device.platform === 'ios' ? 'UNSUPPORTED_CAPABILITY' : 'é', 'w6k=', 'LANDSCAPE'],
    );
    if (device.platform === 'android') {
      await device.apps.open('com.example.app', { activity: '.Cart' });
      await device.system.shade('open');
      const { devicePath } = await device.system.putFile(join(ROOT, 'LICENSE'));
      const { path } = await device.system.fetchFile(devicePath);
      assert.deepEqual(
        [session.launches[0].component, session.screen.events.at(-1), readFileSync(path)],
        [
          'com.example.app/com.example.app.Cart',
          'status bar expandNotifications',
          readFileSync(join(ROOT, 'LICENSE')),
        ],
      );
    } else {
      await device.apps.open('com.example.app', { args: ['-a', 'b'] });
      assert.deepEqual(session.launches, [{ bundleId: 'com.example.app', arguments: ['-a', 'b'] }]);
    }
    for (const call of [
      () => device.system.fingerprint(),
      () => device.apps.list(),
      () => device.apps.perf(),
      () => device.system.record('a.mp4'),
      () => device.recover(),
    ])
      await assert.rejects(call, { code: 'UNSUPPORTED_CAPABILITY' });
    await device.release();
  });
}

test('artifacts waits briefly for links that are pending', async (t) => {
  const { ok, fails, service } = await hosted(t);
  await fails(1, /no hosted session is on record/, 'device-lease artifacts');
  service.artifactLagMs = 3000;
  const during = (await ok(`device-session ${PIXEL} -- device-lease artifacts --json`)).json;
  assert.deepEqual([during.pending, during.video], [true, null]);
  const { pending, video, dashboard, status } = (await ok('device-lease artifacts --json')).json;
  assert.deepEqual(
    [pending, status, video.endsWith('video'), dashboard.endsWith('dashboard')],
    [false, 'passed', true, true],
  );
  await ok(`device-lease artifacts ${during.sessionId}`, { cwd: 'other' });
  await fails(1, /has no session nope/, 'device-lease artifacts nope');
});

test('asking again gives the same session only for the same build, and a new one if it has died', async (t) => {
  const { acquire, fails, worktree, last, start, service } = await hosted(t);
  const build = (content) => writeFileSync(join(worktree('main'), 'a.apk'), content);
  build('one');
  const { token } = await acquire(`${PIXEL} --app a.apk`);
  assert.equal((await acquire(`${PIXEL} --app a.apk`)).token, token);
  build('two');
  await fails(2, /another app or other options/, `device-lease acquire ${PIXEL} --app a.apk`);
  build('one');
  last().end('timeout');
  assert.notEqual((await acquire(`${PIXEL} --app a.apk`)).token, token);

  const cutOff = start(`exec device-lease acquire ${PIXEL}`, { cwd: 'other' });
  service.intercept = (line) => void (line === 'POST /wd/hub/session' && cutOff.child.kill('SIGKILL'));
  await cutOff.done;
  await fails(125, /was cut off while its session was starting/, `device-lease acquire ${PIXEL}`, {
    cwd: 'other',
  });
});

test("a session that could not be ended is not forgotten, and another account's key is not sent to its hub", async (t) => {
  const { acquire, fails, ok, service } = await hosted(t);
  await acquire(PIXEL);
  const before = service.requests.length;
  await fails(125, /could not be/, 'device-lease release', { env: { BROWSERSTACK_USERNAME: 'another' } });
  assert.deepEqual([service.running.length, service.requests.length], [1, before]);
  await ok('sleep 2; device-lease release');
  assert.deepEqual(service.running, []);
  assert.match((await ok('device-lease doctor')).stdout, /browserstack: 2 parallels, 0 in use/);
});

test("eval leaves no variable that points at the last lease's device", async (t) => {
  const { ok, lab } = await hosted(t);
  await lab.addPhone({ name: 'Local' });
  const show =
    'echo "${ANDROID_SERIAL:+serial},${MOBILE_DEVICE_HUB_URL:+hub},${MOBILE_DEVICE_SESSION_ID:+id}"';
  const turn = (flags) => `eval "$(device-lease acquire ${flags})"; ${show}; device-lease release >&2`;
  const { stdout } = await ok([turn(''), turn(PIXEL), turn('')].join('; '));
  assert.equal(stdout, 'serial,,\n,hub,id\nserial,,\n');
});

test('a step on one device of a group keeps the sessions of all alive', async (t) => {
  const { ok, acquire, service, leasedDevice } = await hosted(t);
  await acquire(`${PIXEL} --count 2 --capabilities '{"bstack:options": {"idleTimeout": 30}}'`);
  const touched = () => leasedDevice(1).hostedSession.touchedAt;
  const before = touched();
  await sleep(3100);
  await ok('device-tap --device 1 1,1');
  assert.ok(touched() > before);
  await ok('device-lease release');
  assert.equal(service.running.length, 0);
});
