import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { freePort } from '../../lib/testing/listener.js';
import { rig, until } from '../support/rig.js';

const HOME = process.env.DEVICE_LEASE_APPIUM ?? '';
const SERVER = join(HOME, 'node_modules/appium/index.js');
const real = {
  skip: !(HOME && existsSync(SERVER)) && 'needs Appium and its fake driver in DEVICE_LEASE_APPIUM',
};
const APP = `<XCUIElementTypeApplication x="0" y="0" width="390" height="844">
  <XCUIElementTypeButton name="go" label="Go" x="10" y="80" width="200" height="40"/>
  <XCUIElementTypeTextField name="name" x="10" y="200" width="200" height="40"/>
</XCUIElementTypeApplication>`;

test(
  'a session on a real Appium server is created, observed, tapped, kept alive and ended',
  real,
  async (t) => {
    const { ok, fails, acquire, worktree, lab } = await rig(t);
    const port = await freePort();
    const url = `http://127.0.0.1:${port}/wd/hub`;
    const flags = ['--address', '127.0.0.1', '--port', String(port), '--base-path', '/wd/hub'];
    const server = spawn(process.execPath, [SERVER, ...flags], { cwd: HOME, env: lab.env, stdio: 'ignore' });
    t.after(() => server.kill('SIGKILL') && once(server, 'exit'));
    await until(
      'Appium answers',
      () =>
        fetch(`${url}/status`).then(
          ({ ok }) => ok,
          () => false,
        ),
      90_000,
    );
    writeFileSync(join(worktree('main'), 'app.xml'), APP);
    const ask = `--provider webdriver --url ${url} --platform ios --app app.xml`;
    const fake = `--capabilities '{"platformName": "Fake", "appium:automationName": "Fake", "appium:newCommandTimeout": 4}'`;

    await fails(125, /the session was refused/, `device-lease acquire ${ask}`);
    const { deviceId } = await acquire(`${ask} ${fake}`);
    assert.equal((await ok('device-ui')).stdout, '@e1 button "Go"\n@e2 textfield id=name\n');
    await ok('device-tap Go; device-ui screenshot a.png; device-app rotate landscape');
    const log = await (
      await fetch(`${url}/session/${deviceId}/se/log`, {
        method: 'POST',
        body: '{"type":"actions"}',
        headers: { 'content-type': 'application/json' },
      })
    ).json();
    assert.match(
      JSON.stringify(log.value),
      /"pointerMove","duration":0,"x":110,"y":100.*pointerDown.*pointerUp/,
    );
    await fails(1, /nothing was typed/, 'device-tap id=name --type x');
    await fails(121, /does not support/, 'device-app open com.example.app');
    await ok('device-lease keep-alive --for 6s; device-ui');
    await fails(120, /held by/, `device-lease acquire ${ask} --owner other --wait 0`);
    await ok('device-lease release');
    assert.equal((await fetch(`${url}/session/${deviceId}/timeouts`)).status, 404);

    const second = await acquire(`${ask} ${fake}`);
    await fetch(`${url}/session/${second.deviceId}`, { method: 'DELETE' });
    await fails(123, /hosted session/, 'device-ui');
  },
);
