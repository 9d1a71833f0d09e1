import assert from 'node:assert/strict';
import { readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { PNG } from 'pngjs';
import { acquire } from '../../lib/client/index.js';
import { toResult } from '../../lib/mcp/answers.js';
import { loadOffers } from '../../lib/mcp/offers.js';
import { fitWithin } from '../../lib/screen/pictures/scale.js';
import { ONE_SIMULATOR } from '../screen/support.js';
import { connect } from '../support/mcp.js';
import { isAlive, ONE_PHONE, rig, TWO_PHONES, until } from '../support/rig.js';

async function served(t, lab, how = {}) {
  const servers = [];
  t.after(() => Promise.all(servers.map((each) => each.close())));
  const r = await rig(t, lab);
  const another = async (options) => {
    servers.push(await connect(r, options));
    return servers.at(-1);
  };
  return { r, another, ...(await another(how)) };
}
const standing = (r) => r.registry().leases.filter(({ ended }) => !ended);

test('a client alone signs in, and the shell shares its lease', async (t) => {
  const { r, client, yes, no, close } = await served(t, ONE_PHONE, {
    env: { MOBILE_SECRET_PASSWORD: 'hunter22' },
  });
  const [phone] = r.lab.phones;
  const { tools } = await client.listTools();
  // Only a flow's lines have flags.
  assert.doesNotMatch(JSON.stringify(tools.filter(({ name }) => name !== 'flow')), /--|exit \d|stdin/);
  assert.ok(
    [client.getInstructions(), ...tools.map((each) => each.description)].every(({ length }) => length < 2000),
  );
  assert.deepEqual(tools.find(({ name }) => name === 'tap').inputSchema.required, ['target']);

  await no('tap', { target: '200,300' }, /holds no lease\nTake one with: the acquire tool$/);
  assert.deepEqual(phone.log, []);
  await yes('acquire', {}, /Pixel_A.* is yours/);
  await yes('look', {}, /@e\d+ .*"Sign in"/);
  await no('tap', { target: 'Sing in', timeout: '0' }, /Sign in/);
  // Sent together, and done in order.
  const [, , tapped] = await Promise.all([
    yes('type', { target: 'Email', text: 'ann@example.com' }),
    yes('type', { target: 'Password', text: '%password%' }),
    yes('tap', { target: 'Sign in' }, /^tapped .*\n.*(Loading|Inbox)/s),
  ]);
  assert.doesNotMatch(tapped.text, /hunter22/);
  assert.equal(phone.screen.app.password.value, 'hunter22');
  await yes('wait', { target: 'Inbox' });
  await yes('tap', { target: '20%,20%', thenLook: true }, /Take photo/);
  await yes('state', { do: 'setSetting', name: 'font-scale', value: '1.3' }, /set font-scale to 1.3/);
  await yes('app', { do: 'current' }, /^com.example.app$/);
  await yes('app', { do: 'open', target: 'com.example.app' }, /^opened com.example.app\n.*@e\d+ /s);
  phone.crash('com.example.app', 'java', 'out of tea');
  await yes('logs', {}, /out of tea/);

  const shot = await yes('screenshot', {}, /scaled from 1080x\d+ to \d+x1024/);
  assert.equal(PNG.sync.read(Buffer.from(shot.content[0].data, 'base64')).height, 1024);
  await no('screenshot', { path: 'a.png' }, /path is not an option/);
  await no('tap', { target: 'Back', record: 'a.flow' }, /record is not an option/);
  await no('acquire', { takeOver: true, reason: 'mine' }, /takeOver is not an option/);
  await no('app', {}, /do is missing\nGive one of open, /);
  await no('app', { do: 'launch' }, /do must be one of open, .*listApps, .*not "launch"/);
  await no('tap', { target: 5 }, /^target must be/);
  await no('shell', {}, /shell is not a tool/);
  assert.deepEqual(readdirSync(r.worktree('main')), ['.git']);

  const [{ token }] = standing(r);
  assert.equal((await r.ok('device-lease exec -- printenv MOBILE_DEVICE_TOKEN')).stdout.trim(), token);
  await yes('release', {}, /^released Pixel_A/);
  await no('look', {}, /its last one was released/);
  await yes('acquire');
  await close();
  assert.deepEqual(r.registry().leases, []);
});

test('a killed server takes its own leases with it, and leaves the one that it found', async (t) => {
  const { r, yes, pid } = await served(t, TWO_PHONES, { flags: ['--ttl', '10m'] });
  const found = await r.acquire('--label person --ttl 2h');
  await yes('acquire', { label: 'agent' }, /leased already/);
  await yes('release', {}, /^left Pixel_. .*leased/);
  await yes('acquire', { as: 'Sub' }, /is yours as sub .* 10m after each use$/);
  const named = (await r.ok('device-lease renew --as sub --json')).json;
  assert.equal(named.pid, pid);
  await yes('tap', { target: '7,7', as: 'sub' });
  const wasTapped = ({ log }) => log.some(({ words }) => words.join(' ') === 'input tap 7 7');
  assert.deepEqual(
    r.lab.phones.filter(wasTapped).map(({ options }) => options.name),
    [named.name],
  );

  const waiter = r.start('device-lease acquire --json', { cwd: 'other' });
  await waiter.says(/waiting for/);
  process.kill(pid, 'SIGKILL');
  assert.equal((await waiter.done).json.name, named.name);
  const { label, ttlMs } = standing(r).find(({ token }) => token === found.token);
  assert.deepEqual([label, ttlMs], ['person', 7_200_000]);
});

test('a resident helper is stopped when a command or the server releases the lease', async (t) => {
  const { r, yes } = await served(t, ONE_PHONE);
  const [{ helper }] = r.lab.phones;
  for (const release of [() => r.ok('device-lease release'), () => yes('release')]) {
    await yes('acquire');
    await yes('look');
    assert.ok(helper.isResident);
    await release();
    assert.equal(helper.isResident, false);
  }
});

test('assertions and flows are tools, and a flow may do no more than the tools', async (t) => {
  const { r, yes, no, call, pid } = await served(t, ONE_PHONE);
  const [phone] = r.lab.phones;
  await no('flow', { text: 'tap 1,1' }, /holds no lease\nTake one with: the acquire tool$/);
  await yes('acquire');
  r.write({ 'saves.flow': 'ui screenshot a.png' });
  for (const [step, why] of [
    ['ui screenshot a.png', /line 2: the path is not offered in this step/],
    ['flow saves.flow', /saves.flow line 1: the path is not offered/],
    ['tap 2,2 --record a.flow', /--record is not offered/],
    ['app record a.mp4 --duration 1s', /device-app record is not offered.*device-flow FILE/s],
    ['app reverse 3000', /the device port is not offered/],
    ['app clear com.example.app --force', /--force is not offered/],
  ])
    await no('flow', { text: `tap 1,1\n${step}` }, why);
  r.write({
    '../keys.json': '{"key": "kept-secret"}',
    '../shared.flow': 'ui count Email',
    'own.json': '{"a": 1}',
  });
  symlinkSync('../keys.json', join(r.worktree('main'), 'link.flow'));
  for (const step of [
    'app push a.b ../keys.json',
    'app event a link.flow',
    'app open a.b --extras ../keys.json',
    'flow link.flow',
  ])
    await no('flow', { text: step }, /is outside the project/);
  await no('flow', { text: 'app push a.b /dev/stdin' }, /it is a pipe or a device/);
  await yes('flow', { text: 'flow ../shared.flow\napp push com.example.app own.json' });
  await no('flow', { file: '-' }, /no standard input/);
  await no('flow', { file: '/dev/stdin' }, /it is a pipe or a device/);
  assert.ok(!phone.log.some(({ words }) => words[0] === 'input'));

  r.write({ 'email.flow': '\ufeff# first\r\ntap Email --type ann@example.com\r\n' });
  const progress = [];
  const { text } = await call(
    'flow',
    {
      text: 'flow email.flow\nui get Email\n{"version":1,"action":"is","target":"Sign in","state":"disabled"}',
    },
    { onprogress: ({ message }) => progress.push(message) },
  );
  assert.match(text, /^1\. typed .*\n2\. ann@example.com\n3\. .*\n3 steps passed.*"Sign in" disabled/s);
  assert.ok(progress.includes('2. ann@example.com'));
  await no('flow', { text: 'ui count Email\nui wait Never --timeout 0' }, /^1\. .*line 2: .*"Sign in"/s);
  await yes('toggle', { target: 'Remember me', state: 'on' }, /checked/);
  await yes('check', { do: 'is', target: 'Remember me', state: 'checked' });
  await no('check', { do: 'is', target: 'Sign in', state: 'enabled', timeout: '0' }, /disabled/);
  await yes('check', { do: 'get', target: 'Email' }, /^ann@example.com$/);
  await yes('check', { do: 'count', target: 'role=switch' }, /^1$/);
  assert.match((await r.ok('device-lease acquire')).stderr, new RegExp(`MCP server \\(pid ${pid}\\) took`));
});

test("a link does not show the Mac's files on a simulator", async (t) => {
  const { yes, no } = await served(t, ONE_SIMULATOR);
  await yes('acquire', { device: 'iPhone 17' });
  await no('app', { do: 'open', target: 'FILE:///notes.txt' }, /this Mac's own files/);
  await no('flow', { text: 'app event file --link {event}:///notes.txt' }, /this Mac's own files/);
});

test("a profile is read from the project as the server starts, and the agent's edits do not count", async (t) => {
  const { r, another } = await served(t, ONE_PHONE);
  const save = (acquire) => r.write({ 'device-lease.json': { profiles: { ci: { acquire } } } });
  save({ platform: 'android', ttl: '5m' });
  const { yes } = await another({
    cwd: 'other',
    flags: ['--dir', r.worktree('main')],
    env: { MOBILE_DEVICE_PROFILE: 'ci' },
  });
  save({ ttl: '9m', provider: 'browserstack', device: 'Google Pixel 8' });
  await yes('acquire', {}, /Pixel_A/);
  assert.equal(standing(r)[0].ttlMs, 300_000);
});

test('a killed client frees its device', async (t) => {
  const r = await rig(t, ONE_PHONE);
  const requests = [
    [
      'initialize',
      { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'a', version: '1' } },
    ],
    ['tools/call', { name: 'acquire', arguments: {} }],
  ].map(([method, params], id) => `${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`);
  const client = `
    const stdio = ['pipe', 2, 2];
    require('node:child_process').spawn('device-lease', ['mcp'], { stdio }).stdin.write(process.argv[1]);`;
  const running = r.start([process.execPath, '-e', client, requests.join('')]);
  await running.says(/is yours/);
  const server = standing(r)[0].holder.process;
  running.child.kill('SIGKILL');
  await until('the server has ended', () => !isAlive(server.pid));
  assert.deepEqual(r.registry().leases, []);
});

test('a long wait gives its place and keeps it, reports progress, and can be cancelled', async (t) => {
  const { r, call, yes, no } = await served(t, ONE_PHONE, { flags: ['--answer-within', '2s'] });
  const holder = await acquire(r.client('holder'));
  // On a busy machine the answer may take a second call.
  const answered = async (...args) => {
    const result = await call(...args);
    return /still running/.test(result.text) ? answered(...args) : result;
  };
  const progress = [];
  const busy = await answered(
    'acquire',
    { wait: '1h' },
    { onprogress: ({ message }) => progress.push(message) },
  );
  assert.ok(busy.isError);
  assert.match(busy.text, /held by .*holder.*keep your place in the queue, which is place 1/s);
  assert.match(progress[0], /place 1 in the queue/);
  assert.doesNotMatch(busy.text, /place 1 in the queue:/);

  const inCalls = () => r.registry().queue.filter(({ isKept }) => !isKept).length;
  const gaveUp = new AbortController();
  const junior = acquire({ ...r.client('junior'), signal: gaveUp.signal }).catch(() => {});
  await until('the junior waits', () => inCalls() === 1);
  const cancel = new AbortController();
  const again = call(
    'acquire',
    {},
    { signal: cancel.signal, onprogress: ({ message }) => cancel.abort(message) },
  );
  await assert.rejects(again, /place 1 in the queue/);
  await until('it has left the queue', () => inCalls() === 1);
  gaveUp.abort();
  await junior;
  await yes('status', { do: 'list' }, /holder.*place kept/s);
  await holder.release();
  assert.match((await answered('acquire')).text, /is yours/);
  assert.match((await answered('wait', { target: 'Never', timeout: '10m' })).text, /Call again to go on/);
  await no('wait', { target: 'Never', timeout: 'soon' }, /timeout is not a duration/);
});

test("the project is the client's root, a quiet agent's lease lapses, and a phone is the user's to allow", async (t) => {
  const lab = { phones: [{ name: 'Pixel_A' }, { name: 'Own', serialNumber: 'R58M1' }] };
  const { r, another, no, pid } = await served(t, lab, { options: { versionNegotiation: { mode: 'auto' } } });
  await no('acquire', { device: 'Own' }, /physical phone, which only your user.*ask your user/s);
  process.kill(pid, 'SIGINT');
  await until('it has ended', () => !isAlive(pid));

  r.write({ 'config.json': { helper: { idle: '300ms' } } });
  const env = { MOBILE_DEVICE_CONFIG: join(r.worktree('main'), 'config.json'), MOBILE_DEVICE_TOKEN: 'stale' };
  const rooted = await another({
    cwd: 'home',
    roots: [r.worktree('app')],
    env,
    flags: ['--platform', 'android'],
  });
  await rooted.no('look', {}, /no lease has this token\nCall acquire, then look/);
  await rooted.no('acquire', { platform: 'ios' }, /platform is not an option/);
  await rooted.yes('acquire');
  await rooted.yes('look');
  await rooted.yes('look');
  const [used] = standing(r);
  assert.equal(used.owner.id, r.worktree('app'));
  await until(
    'the idle helper has stopped',
    () => !r.leasedDevice().notes.helper.resident && standing(r)[0].runs.length === 0,
  );
  assert.equal(standing(r)[0].expiresAt, used.expiresAt);
  assert.ok(r.lab.phones[0].log.some(({ words }) => words.includes('force-stop')));
  await r.ok('device-lease renew --ttl 100ms', { cwd: 'app' });
  await until('it has lapsed', async () => (await rooted.call('status')).text.includes('expired'));
  await rooted.no('tap', { target: '1,1' }, /expired/);
});

test('every offered field has a schema, of one type within its tool', async () => {
  for (const [tool, offers] of await loadOffers([])) {
    const types = {};
    for (const [key, field] of offers.flatMap(({ fields }) => Object.entries(fields))) {
      const [type] = [field.type.schema.type].flat();
      types[key] ??= type;
      assert.ok(type && type === types[key] && key !== 'do', `${tool} ${key}`);
      assert.ok(key !== 'file' || tool === 'flow', `${tool} could write a file`);
      assert.doesNotMatch(
        key,
        /^(path|from|record|evidence|token|owner|force|allow.*|takeOver|ttl|hostPort)$/,
      );
    }
  }
});

test('long text keeps its start and its end, and a picture its limits and its thin lines', () => {
  const lines = Array.from({ length: 9000 }, (_, index) => `line ${index}`);
  const [{ text }] = toResult({ texts: lines }).content;
  assert.ok(text.length < 29_000);
  assert.match(text, /^line 0\n.*\d\n\[\d+ characters are left out.*\]\nline \d+\n.*line 8999$/s);

  const picture = new PNG({ width: 400, height: 200 });
  picture.data.fill(255);
  for (let x = 0; x < 400; x++) picture.data.fill(0, 4 * (400 + x), 4 * (400 + x) + 3);
  const png = PNG.sync.write(picture);
  assert.equal(fitWithin(png, { maxSize: 400 }).png, png);
  const { width, height, data } = PNG.sync.read(fitWithin(png, { maxSize: 100 }).png);
  assert.deepEqual([width, height, data[0], data[400]], [100, 50, 191, 255]);
  for (let at = 0, seed = 1; at < picture.data.length; at++) {
    seed = (seed * 48_271) % 2_147_483_647;
    picture.data[at] = seed;
  }
  assert.ok(fitWithin(PNG.sync.write(picture), { maxBytes: 40_000 }).png.length <= 40_000);
});

test('a crash fails a flow whose steps all pass', async (t) => {
  const { r, yes, no } = await served(t, ONE_PHONE, { env: { MOBILE_SECRET_PW: 'hunter22' } });
  const flow = { text: "app open com.example.app\ntap 'Remember me'" };
  await yes('acquire');
  await yes('flow', flow, /2 steps passed/);
  r.lab.phones[0].crashOnTap('Remember me', 'java', 'java.lang.Error: hunter22');
  const { text } = await no('flow', flow, /line 2: com.example.app crashed: java.lang.Error: %pw%/);
  assert.doesNotMatch(text, /hunter22|steps passed/);
});

test("a server's lease is led to its project's Metro, and gives way if the user said so", async (t) => {
  const { r, yes, no } = await served(t, ONE_PHONE, { flags: ['--yield-after', '100ms'] });
  r.write({ 'package.json': { dependencies: { expo: '*' } } });
  await yes('acquire', {}, /is yours/);
  assert.equal(r.lab.phones[0].ports.reversed.get('tcp:8081'), `tcp:${standing(r)[0].port}`);
  await r.acquire('--owner waiter');
  await no('tap', { target: '1,1' }, /ended by waiter .*idle for/);
});
