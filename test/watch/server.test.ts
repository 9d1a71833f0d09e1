import assert from 'node:assert/strict';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { PNG } from 'pngjs';
import { acquire } from '../../lib/client/index.js';
import { plainApp } from '../../lib/testing/screen/view.js';
import { ONE_PHONE, rig, sleep } from '../support/rig.js';
import { screencapsOf, watching } from './support.js';

const SMALL = { width: 360, height: 800 };
const statusOf = (url, options = {}) =>
  new Promise((resolve, reject) =>
    get(url, options, (reply) => resolve(reply.resume().statusCode)).on('error', reject),
  );

describe('the server of the live page', { concurrency: true }, () => {
  test('answers only with its key and under its own name, only reads, and keeps the key out of its log', async (t) => {
    const r = await rig(t, ONE_PHONE);
    const log = join(r.lab.folder, 'debug.log');
    const { url, job, card } = await watching(r, { env: { MOBILE_DEVICE_DEBUG: log } });
    const [, port, key] = /^http:\/\/127\.0\.0\.1:(\d+)\/([\da-f]{32})\/$/.exec(url);
    const { id, screen } = await card('Pixel_A', (each) => each.screen.picture);
    for (const path of ['', 'board', 'main.js', 'page.css', `picture/${id}/${screen.picture.version}`]) {
      assert.equal(await statusOf(url + path), 200, path);
      assert.equal(await statusOf(url + path, { headers: { host: 'localhost:8000' } }), 200);
      for (const wrong of ['', `${'0'.repeat(32)}/`, `${key.slice(1)}/`])
        assert.equal(await statusOf(url.replace(`${key}/`, wrong) + path), 403);
      for (const host of [`a.example:${port}`, '127.0.0.1.a.example'])
        assert.equal(await statusOf(url + path, { headers: { host } }), 403);
      assert.equal(await statusOf(url + path, { method: 'POST' }), 405);
    }
    assert.equal(await statusOf(`${url}registry.json`), 404);
    const { headers } = await fetch(url);
    assert.match(headers.get('content-security-policy'), /^default-src 'none'; script-src 'self';/);
    assert.doesNotMatch(headers.get('content-security-policy'), /unsafe|\*/);
    assert.equal(headers.get('referrer-policy'), 'no-referrer');
    await r.fails(2, /port \d+ is in use/, `device-lease watch --port ${port}`);
    job.child.kill('SIGINT');
    assert.equal((await job.done).status, 0);
    assert.equal(job.stdout, `${JSON.stringify({ url })}\n`);
    assert.ok(!(job.stderr + readFileSync(log, 'utf8')).includes(key));
  });

  test("commits nothing and only takes pictures, also from the holder's shell, and only while a page asks", async (t) => {
    const r = await rig(t, {
      phones: [
        { name: 'Pixel_A', ...SMALL },
        { name: 'Pixel_B', ...SMALL },
      ],
    });
    const [phone, other] = r.lab.phones;
    const { token } = await r.acquire('--device Pixel_A');
    const env = (await r.ok('device-lease env --json')).json;
    const file = join(r.lab.env.MOBILE_DEVICE_LEASE_DIR, 'registry.json');
    const { board, when, shows } = await watching(r, {
      cwd: 'main',
      env: { ...env, MOBILE_DEVICE_TOKEN: token },
    });
    const lease = () => [r.registry().leases[0].expiresAt, r.registry().leases[0].usedAt];
    const before = { lease: lease(), commands: phone.log.length };
    assert.equal(screencapsOf(phone), 0);

    await when(({ cards }) => cards[0]?.screen.picture, ['Pixel_A']);
    assert.equal(screencapsOf(other), 0, 'a card that is out of view is not pictured');
    const written = statSync(file).mtimeMs;
    phone.screen.app = plainApp('com.example.app', 'Changed');
    await shows('Pixel_A', phone.screen);

    const [from, startedAt] = [screencapsOf(phone), performance.now()];
    await Promise.all(Array.from({ length: 8 }, () => when(() => screencapsOf(phone) >= from + 2)));
    assert.ok(
      screencapsOf(phone) - from <= 2 + (performance.now() - startedAt) / 1000,
      'pages share pictures',
    );
    assert.ok(!JSON.stringify(await board()).includes(token.slice(0, 8)));

    // A picture that was under way may be late on a busy machine, so this waits for a silence.
    for (let seen = -1, tries = 0; seen !== phone.services.length; tries++) {
      assert.ok(tries < 10, 'the device is still asked, with no page open');
      seen = phone.services.length;
      await sleep(2000);
    }
    assert.deepEqual([lease(), statSync(file).mtimeMs], [before.lease, written]);
    const asked = phone.log.slice(before.commands).map(({ words }) => words.slice(0, 3).join(' '));
    assert.deepEqual(
      asked.filter((line) => !/^(getprop|screencap|cmd display get-displays)/.test(line)),
      [],
    );
  });

  test('pictures the device that the card names, a physical phone only while it is leased, and no hosted one', async (t) => {
    const r = await rig(t, {
      phones: [
        ...['A', 'B', 'C', 'D'].map((letter) => ({ name: `Pixel_${letter}`, ...SMALL })),
        { name: 'Galaxy', serialNumber: 'R5CT', ...SMALL },
      ],
      simulators: [{ name: 'iPhone 17', booted: true }],
    });
    const [emulator, ...others] = r.lab.phones;
    const galaxy = others.pop();
    const service = await r.lab.addBrowserStack();
    service.uploads.push({ app_url: 'bs://1' });
    await r.acquire('--device Pixel_A');
    await r.acquire('--provider browserstack --device "Google Pixel 8" --app bs://1', { cwd: 'hosted' });
    const spokenTo = service.requests.length;
    let overlaps = 0;
    for (const each of others) {
      let open;
      each.commands.screencap = (_, { signal }) => {
        if (open?.aborted === false) overlaps++;
        open = signal;
        return new Promise(() => {});
      };
    }
    const { card, shows, png } = await watching(r);
    await shows('iPhone 17', r.lab.simulators[0].screen, 3);
    await card('Pixel_D', ({ screen }) => screen.status === 'slow');
    emulator.screen.app = plainApp('com.example.app', 'Beside three that hang');
    const own = await shows('Pixel_A', emulator.screen);
    assert.equal(overlaps, 0, 'a device that hangs is not asked again meanwhile');

    assert.match((await card('Galaxy')).screen.detail, /only while somebody has leased it/);
    assert.equal(screencapsOf(galaxy), 0);
    await r.acquire('--device Galaxy', { cwd: 'other' });
    const leased = await shows('Galaxy', galaxy.screen);
    await r.ok('device-lease release', { cwd: 'other' });
    await card('Galaxy', ({ screen }) => !screen.picture);
    assert.equal(await png(leased), undefined);

    // Another emulator has the serial now, and no listing has seen that yet.
    for (const name of Object.keys(emulator.properties).filter((each) => each.endsWith('avd_name')))
      emulator.properties[name] = 'Stranger';
    await card('Pixel_A', ({ screen }) => screen.status !== 'live');
    emulator.screen.app = plainApp('com.example.app', "Somebody else's");
    const { screen } = await card('Pixel_A', (each) => each.state === 'offline');
    assert.ok([undefined, own.screen.picture.version].includes(screen.picture?.version));

    assert.equal((await card('Google Pixel 8')).screen.note, 'Hosted');
    assert.equal(service.requests.length, spokenTo);
    await r.ok('device-lease release', { cwd: 'hosted' });
  });

  test('paints over a secret, and withholds the picture wherever it cannot know the place', async (t) => {
    const r = await rig(t, { phones: [{ name: 'Pixel_A', ...SMALL }] });
    const [{ screen }] = r.lab.phones;
    const { card, shows, png, board } = await watching(r);
    const plain = await acquire({ ...r.client(), holder: 'owner' });
    await shows('Pixel_A', screen);
    const env = { MOBILE_SECRET_CODE: 'open-sesame' };
    const isWithheld = (why) =>
      card('Pixel_A', ({ screen: { status, detail } }) => status === 'withheld' && why.test(detail));

    // All the while, a page fetches every picture that it is offered.
    const offered = [];
    let isOver = false;
    const page = card('Pixel_A', async (each) => {
      offered.push(await png(each));
      return isOver;
    });
    await r.ok('device-tap Email --type %code%', { env });
    const exposed = [screen.paint()];
    // A busy machine may miss the moment after a look, so the holder looks until it has not.
    const still = await card('Pixel_A', async (each) => {
      if (each.screen.status === 'still') return true;
      await r.ok('device-ui', { env });
      await sleep(900);
    });
    const { data, width } = PNG.sync.read(await png(still));
    const redAt = (x, y) => data[4 * (y * width + x)];
    assert.deepEqual([redAt(45, 124), redAt(300, 124), redAt(300, 20)], [40, 40, 255]);
    assert.ok(!JSON.stringify(await board()).includes('sesame'));

    screen.app = plainApp('com.example.app', 'Hello open-sesame');
    exposed.push(screen.paint());
    await plain.observe();
    await isWithheld(/without some of its secrets/);
    const job = r.start('exec device-lease exec -- sleep 600');
    await isWithheld(/a command is running/);
    job.child.kill();
    await job.done;
    await r.ok('device-lease release');
    await isWithheld(/last holder had secrets/);
    await r.ok('device-lease acquire && device-lease release', { cwd: 'idle' });
    await r.acquire('', { cwd: 'next' });
    await card(
      'Pixel_A',
      ({ holder, screen: { status } }) => holder?.name === 'next' && status === 'withheld',
    );
    screen.app = plainApp('com.example.app', 'Home');
    await r.ok('device-tap 5,5', { cwd: 'next' });
    await shows('Pixel_A', screen);
    isOver = true;
    await page;
    assert.ok(
      offered.some(Boolean) && !offered.some((each) => each && exposed.some((bad) => bad.equals(each))),
    );
  });

  test("tells why a device is set aside, lists another host's without a picture, and says when the registry fails", async (t) => {
    const r = await rig(t, { phones: [{ name: 'Pixel_A', ...SMALL }] });
    await r.acquire();
    const file = join(r.lab.env.MOBILE_DEVICE_LEASE_DIR, 'registry.json');
    const state = r.registry();
    const [{ token, owner, scope, acquiredAt, devices }] = state.leases;
    const [{ device }] = devices;
    const at = Date.now();
    state.devices[device.key] = {
      undo: [{ kind: 'shade' }],
      cleanup: {
        token: `${token}2`,
        owner,
        scope,
        acquiredAt,
        device,
        endedAt: at,
        reason: 'released',
        givesUpAt: at + 1e7,
      },
      setAside: { problem: 'the proxy could not be put back', failures: 1, retryAt: at + 1e7 },
    };
    devices[0].device = { ...device, key: 'mac-2/avd:Far', name: 'Far', host: 'mac-2' };
    state.leases[0].runs = [];
    writeFileSync(file, JSON.stringify(state));
    const { card, when } = await watching(r);
    const aside = await card('Pixel_A', (each) => each.state === 'set-aside');
    assert.equal(aside.reason, 'the proxy could not be put back');
    assert.equal(aside.next.command, `device-lease recover --device ${device.deviceId}`);
    const far = await card('Far');
    assert.deepEqual(
      [far.state, far.holder.name, far.screen.note, far.screen.picture],
      ['leased', 'main', 'On mac-2', undefined],
    );

    writeFileSync(file, '{');
    await when(({ problems }) => /registry/.test(problems[0] ?? ''));
    writeFileSync(file, JSON.stringify(state));
    await when(({ problems }) => problems.length === 0);
  });
});
