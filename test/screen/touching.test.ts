import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { PNG } from 'pngjs';
import { connect } from '../../lib/client/index.js';
import { rig, TWO_PHONES } from '../support/rig.js';
import { at, leased, ONE_SIMULATOR, show, tappable } from './support.js';

const inputs = (phone) =>
  phone.log.filter(({ words }) => words[0] === 'input').map(({ words }) => words.slice(1).join(' '));

async function dumpsIn(phone, work) {
  const before = phone.automation.dumps;
  await work();
  return phone.automation.dumps - before;
}

test('a loop over refs costs two dumps a step, and coordinates none', async (t) => {
  const { ok, phone, app } = await leased(t);
  assert.match((await ok('device-ui')).stderr, /5 elements from helper in [\d.]+m?s/);
  assert.equal(await dumpsIn(phone, () => ok('device-tap @e4; device-tap @e4; device-tap @e4')), 6);
  assert.equal(app.remembers, true);
  assert.equal(
    await dumpsIn(phone, () => ok('device-tap @e4 --no-verify; device-tap 200,300; device-tap grid=C7')),
    1,
  );
  assert.deepEqual(inputs(phone).slice(-2), ['tap 200 300', 'tap 270 702']);
});

test('a ref never comes to mean another row, another dialog or a twin', async (t) => {
  const { device, screen, app } = await leased(t);
  app.page = 'inbox';
  const refOf = async (selector) => (await device.find(selector)).element.ref;
  const first = await refOf('Delete near="Item 1"');
  const second = await refOf('Delete near="Item 2"');
  await device.tap(first);
  const confirm = await refOf('label=Delete');
  await device.tap(confirm);
  assert.match((await device.tap(first)).message, /no longer on the screen/);
  await device.tap(second);
  assert.equal((await device.tap(confirm)).error.code, 'NOT_FOUND');
  assert.deepEqual(app.items.slice(0, 2), ['Item 2', 'Item 3']);

  show(screen, [tappable(1, 'Add'), tappable(2, 'Add')]);
  const [, twin] = (await device.observe()).elements;
  assert.equal((await device.tap(twin, { recheck: true })).success, true);
  show(screen, [tappable(1, 'Add')]);
  assert.equal((await device.tap(twin.ref, { recheck: true })).success, false);
  assert.match((await device.tap('@e999')).message, /no look under this lease/);
});

test('a selector is waited for until it is there, enabled and still', async (t) => {
  const { device, phone, screen } = await leased(t);
  const start = phone.automation.dumps;
  const frames = [
    [],
    [tappable(1, 'Go', { disabled: true })],
    [tappable(2, 'Go')],
    [tappable(4, 'Go')],
    [tappable(6, 'Go')],
  ];
  show(screen, () => frames[Math.min(phone.automation.dumps - start, frames.length) - 1] ?? []);
  assert.equal((await device.tap('Go')).success, true);
  assert.deepEqual(inputs(phone), ['tap 200 650']);

  show(screen, () => [
    tappable(phone.automation.dumps % 9, 'Slide'),
    tappable(10, 'Off', { disabled: true }),
  ]);
  assert.match((await device.tap('Slide', { timeout: 400 })).message, /still moving/);
  assert.match((await device.tap('Off', { timeout: 0 })).message, /still disabled/);
  assert.equal(inputs(phone).length, 1);
});

test('a result says what changed, and a "no" exits 1 with nothing touched', async (t) => {
  const { ok, fails, screen } = await leased(t);
  const { json } = await ok("device-tap 'Remember me' --json");
  assert.deepEqual(
    [json.success, json.changed, json.updated[0].checked, json.elements.length],
    [true, true, true, 5],
  );
  assert.equal((await ok('device-tap Welcome')).stdout, 'tapped @e1 text "Welcome"\nnothing changed\n');
  screen.app.email.value = 'x';
  assert.equal((await ok('device-ui diff')).stdout, '~ @e2 textfield "Email" value="x"\n');
  const { json: missed } = await fails(1, /NOT_FOUND/, 'device-tap Welcom --timeout 0 --json');
  assert.deepEqual([missed.success, missed.changed, missed.candidates[0].label], [false, false, 'Welcome']);
  await fails(1, /AMBIGUOUS/, 'device-ui find role=textfield --json');
  await fails(1, /TIMEOUT/, 'device-ui wait Welcome --gone --timeout 200ms --json');
  await fails(2, /before this one failed/, 'device-ui find Nope --json | device-tap -');
  await fails(2, /--long does not go with --key/, 'device-tap --key back --long');
  await fails(2, /must be one of back/, 'device-tap --key bak');
  await fails(2, /below the screen/, 'device-tap grid=A99');
  assert.equal(screen.events.length, 2);
});

test('a piped element is tapped, and one from a file is found by its description and not its ref', async (t) => {
  const { ok, screen } = await leased(t);
  await ok("device-ui find 'Remember me' --json | device-tap -");
  const saved =
    '<hierarchy><node class="a.Switch" checkable="true" text="Remember me" bounds="[0,0][9,9]"/></hierarchy>';
  await ok('device-ui find role=switch --from - --json | device-tap -', { input: saved });
  assert.deepEqual(screen.events, ['tap Remember me', 'tap Remember me']);
});

test('long presses, double taps, swipes, drags and keys reach input as such', async (t) => {
  const { ok, phone } = await leased(t);
  await ok(
    'device-tap 5,6 --long; device-tap 5,6 --double; device-tap 50%,50% --to Welcome; device-tap 1,2 --to 3,4 --long; device-tap --key app-switch',
  );
  assert.deepEqual(inputs(phone), [
    'swipe 5 6 5 6 800',
    'tap 5 6',
    'tap 5 6',
    'swipe 540 1200 540 192 300',
    'draganddrop 1 2 3 4 1500',
    'keyevent 187',
  ]);
  phone.commands.input = () => ({ out: 'Unknown command: draganddrop\n' });
  await assert.rejects(ok('device-tap 1,2 --to 3,4 --long'), /refused the input: Unknown command/);
});

test('scrolling stops at what it looks for, or at the end of the list', async (t) => {
  const { device, app } = await leased(t);
  app.page = 'inbox';
  assert.equal((await device.scroll('down', { until: 'Item 25' })).element.label, 'Item 25');
  assert.match((await device.scroll('down', { until: 'Item 3' })).message, /scrolls no further down/);
  assert.equal((await device.scroll('up')).changed, true);
});

test('nothing is touched without the lease, nor when it is lost during the look', async (t) => {
  const { ok, fails, phone } = await leased(t);
  const { uiautomator } = phone.commands;
  await fails(123, /holds no lease/, 'device-tap 1,1', { cwd: 'other' });
  await fails(123, /holds no lease/, 'device-ui', { cwd: 'other' });
  assert.equal(phone.automation.dumps, 0);
  let release;
  phone.commands.uiautomator = async (...call) => {
    release ??= ok('device-lease release --force --device Pixel_A', { cwd: 'other' });
    await release;
    return uiautomator(...call);
  };
  await fails(123, /taken back/, "device-tap 'Remember me'");
  await release;
  assert.deepEqual(inputs(phone), []);
});

test("another emulator on the lease's serial gets no input, and the leased one is followed", async (t) => {
  const { lab, ok, fails } = await leased(t, TWO_PHONES);
  const [own, other] = lab.phones;
  const { port } = own;
  await Promise.all([lab.unplug(own), lab.unplug(other)]);
  await lab.plugIn(other, port);
  await fails(122, /is now Pixel_B/, 'device-tap 1,1');
  await lab.plugIn(own);
  await ok('device-tap 2,2');
  assert.deepEqual([inputs(own), inputs(other)], [['tap 2 2'], []]);
});

test('each failure of uiautomator is retried, and then has its own message', async (t) => {
  const { device, phone } = await leased(t);
  const faults = {
    'never-idle': /never came to rest/,
    'no-window': /no window is active/,
    killed: /was killed/,
    truncated: /cut short/,
  };
  for (const [fault, message] of Object.entries(faults)) {
    phone.automation.faults.push(fault, fault);
    await assert.rejects(device.observe({ timeout: 0 }), { code: 'DUMP_FAILED', message });
    assert.equal((await device.observe()).elements.length, 5);
  }
  const { uiautomator } = phone.commands;
  phone.commands.uiautomator = (args, context) => uiautomator(args, { ...context, hasTerminal: false });
  assert.equal((await device.observe()).elements.length, 5);
  phone.commands.uiautomator = ([, file]) => ({ out: `UI hierchary dumped to: ${file}\n` });
  await assert.rejects(device.observe(), /could not write its dump/);
  const result = await device.press('home');
  assert.deepEqual([result.success, result.changed], [true, null]);
});

test('dumps take turns', async (t) => {
  const { ok, phone } = await leased(t);
  phone.automation.dumpMs = 150;
  await Promise.all([1, 2, 3, 4].map(() => ok('device-ui --timeout 0')));
  assert.deepEqual([phone.automation.dumps, phone.automation.collisions], [4, 0]);
});

test('a running openatx server is used, and left behind when it dies', async (t) => {
  const { device, phone, ok } = await leased(t);
  const kill = phone.automation.startOpenatx();
  assert.equal((await ok('device-ui --json')).json.backend, 'openatx');
  assert.deepEqual([(await device.tap('Remember me')).changed, phone.automation.collisions], [true, 0]);
  phone.automation.isOpenatxBroken = true;
  const broken = { message: /openatx server fails: UiAutomation not connected/, hint: /start it again/ };
  await assert.rejects(device.observe({ timeout: 0 }), broken);
  await assert.rejects(device.system.readClipboard(), broken);
  kill();
  assert.equal((await device.observe()).backend, 'helper');
});

test('prefetch spares the next look, unless something has acted', async (t) => {
  const { phone, r } = await leased(t);
  const device = await connect(r.client());
  device.prefetch();
  assert.equal(await dumpsIn(phone, () => device.observe()), 1);
  device.prefetch();
  await device.tap('Remember me', { verify: false });
  assert.match((await device.observe()).rendered, /"Remember me" checked/);
});

test('screenshots are whole, and marks are scaled from points to pixels', async (t) => {
  const { ok, fails, phone, screen, worktree } = await leased(t);
  const read = (name) => readFileSync(join(worktree('main'), name));
  phone.commands.screencap = () => ({
    out: Buffer.concat([Buffer.from('[Warning] Multiple displays were found\n'), screen.paint()]),
  });
  assert.match(
    (await ok('device-ui screenshot a.png; device-ui screenshot b.png --grid')).stdout,
    /columns A-J, rows 1-23/,
  );
  assert.deepEqual(read('a.png'), screen.paint());
  assert.notDeepEqual(read('b.png'), screen.paint());
  await ok(
    'device-ui screenshot new/folder/A.PNG && test -s new/folder/A.PNG && device-ui screenshot tmp.k3Xa9Qw1zP',
  );
  await fails(2, /cannot write/, 'device-ui screenshot a.png/under-a-file.png');
  await fails(2, /cannot be saved as \.jpg/, 'device-ui screenshot a.jpg');
  phone.commands.screencap = () => ({});
  await fails(1, /FLAG_SECURE/, 'device-ui screenshot c.png');

  const ios = await leased(t, ONE_SIMULATOR);
  show(ios.screen, [{ ...tappable(2, 'Go'), rect: { ...at(2), width: 200 } }]);
  const { png, rendered } = await ios.device.screenshot({ marks: true, interactive: true });
  const { data, width } = PNG.sync.read(png);
  assert.equal(rendered, '@e2 button "Go"');
  assert.deepEqual([...data.subarray(4 * (750 * width + 599)).subarray(0, 3)], [200, 20, 60]);
});

test('on iOS a ref costs one more look, and what is missing is named', async (t) => {
  const { device, phone, screen, lab } = await leased(t, ONE_SIMULATOR);
  const atTheGrant = phone.log.length;
  const { element } = await device.find('Remember me');
  await device.tap(element, { verify: false });
  assert.deepEqual(
    phone.log.slice(atTheGrant).map(({ words }) => words.slice(0, 2).join(' ')),
    ['describe-ui', 'describe-ui', 'tap -x'],
  );
  await device.observe();
  show(screen, [tappable(2, 'Pay')]);
  assert.equal((await device.tap(element.ref)).success, false);
  assert.equal((await device.alert('accept', { timeout: 0 })).error.code, 'NOT_FOUND');
  await assert.rejects(device.press('back'), { code: 'UNSUPPORTED_CAPABILITY' });
  lab.simulators[0].state = 'Shutdown';
  for (const call of [() => device.observe(), () => device.screenshot()])
    await assert.rejects(call, { hint: /device-lease boot/ });
  const bare = await leased(t, { ...ONE_SIMULATOR, iosTool: 'none' });
  await assert.rejects(bare.device.observe(), { code: 'TOOL_NOT_FOUND', hint: /AXe/ });
});

test('a ref or an element does not pass to its like on another page, row or dialog', async (t) => {
  const { device, screen, app } = await leased(t);
  app.page = 'inbox';
  const { element } = await device.find('Delete near="Item 1"');
  app.items.shift();
  await device.observe();
  assert.equal((await device.tap(element)).success, false);

  const page = (title) =>
    show(screen, [{ kind: 'text', rect: at(0), text: title }, tappable(1, 'Delete')], title);
  page('Alice');
  const { ref } = (await device.find('Delete')).element;
  page('Bob');
  assert.equal((await device.tap(ref)).success, false);
  assert.notEqual((await device.find('Delete')).element.ref, ref);
  assert.deepEqual(screen.events, []);
});

test('a ref outlasts a change of status, and a window that opens just after a dump outdates it', async (t) => {
  const { device, screen, phone } = await leased(t);
  show(screen, () => [
    { kind: 'text', rect: at(0), text: screen.events.length ? 'Done' : 'Idle' },
    tappable(1, 'Next'),
  ]);
  const { ref } = (await device.find('Next')).element;
  await device.tap(ref);
  const { uiautomator } = phone.commands;
  phone.commands.uiautomator = (...call) =>
    uiautomator(...call).finally(() => show(screen, [tappable(1, 'Buy')], 'dialog'));
  assert.equal((await device.find('Next')).element.ref, ref);
  assert.equal((await device.tap(ref)).success, false);
  assert.deepEqual(screen.events, ['tap Next']);
});

test("on iOS, an app's own page is no prompt", async (t) => {
  const { device, screen } = await leased(t, ONE_SIMULATOR);
  show(screen, [tappable(1, 'Cancel'), tappable(2, 'Continue')]);
  assert.equal((await device.alert('accept', { timeout: 0 })).success, false);
});

test('doctor --smoke times each step, changes nothing, and releases after a failure too', async (t) => {
  const { ok, fails, phone, screen, registry, lab } = await leased(t);
  lab.env.MOBILE_DEVICE_BACKEND = 'uiautomator';
  await fails(1, /acquire +failed.*no running device is free/, 'device-lease doctor --smoke');
  const { stdout } = await ok('device-lease release; device-lease doctor --smoke');
  assert.match(
    stdout,
    /acquire +ok +\d+ ms +Pixel_A.*5 elements from uiautomator.*1080x2400, \d+ KB\nrelease +ok/s,
  );
  const isReading = ({ words }) => /^(am get-current-user|pm list packages)/.test(words.join(' '));
  assert.deepEqual(
    phone.log
      .filter(({ words }) => /^(input|am|pm|ime)$/.test(words[0]) || words.includes('put'))
      .filter((call) => !isReading(call)),
    [],
  );
  phone.commands.screencap = () => ({});
  await fails(1, /screenshot +failed/, 'device-lease doctor --smoke');
  assert.deepEqual([screen.events, registry().leases], [[], []]);
});

test('doctor --smoke takes a device that runs, on whichever platform', async (t) => {
  const { ok, fails } = await rig(t, {
    simulators: [
      { name: 'Off', os: '26.0' },
      { name: 'On', booted: true },
    ],
  });
  assert.match((await ok('device-lease doctor --smoke')).stdout, /acquire +ok +\d+ ms +On /);
  await fails(1, /Off is not running/, 'device-lease doctor --smoke --device Off');
  await fails(2, /for --smoke/, 'device-lease doctor --device On');
});

test('doctor --smoke tries a running device of each platform, and fails if either does', async (t) => {
  const { ok, fails, lab } = await rig(t, {
    phones: [{ name: 'A' }, { name: 'B' }],
    simulators: [{ name: 'On', booted: true }],
  });
  const tried = async (flags) =>
    (await ok(`device-lease doctor --smoke --json ${flags}`)).json.smoke.flatMap(({ step, message }) =>
      step === 'acquire' ? /, (android|ios) /.exec(message)[1] : [],
    );
  assert.deepEqual(await tried(''), ['android', 'ios']);
  assert.deepEqual(await tried('--platform ios'), ['ios']);
  for (const phone of lab.phones) phone.commands.screencap = () => ({});
  await fails(1, /screenshot +failed.*screenshot +ok/s, 'device-lease doctor --smoke');
});
