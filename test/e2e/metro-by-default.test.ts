import assert from 'node:assert/strict';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { appAround, isSameProject, projectInWorktree } from '../../lib/acquire/metro/find-app.js';
import { acquire } from '../../lib/client/index.js';
import { releaseLease } from '../../lib/lease/rules/lifecycle.js';
import { MAX_OWNERS } from '../../lib/lease/rules/owners.js';
import { freePort } from '../../lib/testing/listener.js';
import { avd, tableTop } from '../lease/table-top.js';
import { needs, ONE_PHONE, rig } from '../support/rig.js';

const APP = { dependencies: { 'react-native': '*' } };
const SHOW = "sh -c 'echo $RCT_METRO_PORT'";

test('an app is found from inside it, and from the root of any kind of monorepo', async (t) => {
  const r = await rig(t);
  const layouts = {
    yarn: { 'package.json': { workspaces: ['clients/*'] }, 'clients/shop/package.json': APP },
    deep: { 'package.json': { workspaces: { packages: ['src/**'] } }, 'src/a/b/package.json': APP },
    pnpm: { 'pnpm-workspace.yaml': "\ufeffpackages:\r\n  - 'ui/*' # all\r\n", 'ui/a/package.json': APP },
    plain: { 'mobile/package.json': { dependencies: { expo: '*' } } },
  };
  for (const [name, files] of Object.entries(layouts)) {
    r.write(files, name);
    assert.deepEqual(
      [appAround(r.worktree(name)), projectInWorktree(r.worktree(name))],
      [undefined, r.worktree(name)],
      name,
    );
  }
  r.write(
    { 'package.json': '{,', 'node_modules/package.json': APP, 'web/package.json': { workspaces: 3 } },
    'web',
  );
  assert.equal(projectInWorktree(r.worktree('web')), undefined);

  const root = r.worktree('yarn');
  const app = join(root, 'clients/shop');
  r.write(
    { 'clients/shop/android/app.gradle': '', 'ui/package.json': { devDependencies: APP.dependencies } },
    'yarn',
  );
  assert.deepEqual([appAround(join(app, 'android')), appAround(join(root, 'ui'))], [app, root]);
  const nested = r.worktree('yarn/clients/shop/copy');
  for (const same of [app, root, join(app, 'src')]) assert.ok(isSameProject(same, app), same);
  for (const other of [`${app}2`, nested, r.lab.folder, r.worktree('pnpm')])
    assert.ok(!isSameProject(other, app), other);
  assert.ok(!isSameProject(root, nested));
});

test('a worktree keeps its port under an agent, however many other owners come', () => {
  const table = tableTop([avd('A'), avd('B')]);
  const { port } = table.acquire('w', { owner: { id: 'w', agent: 'claude:1' } }).lease;
  for (let index = 0; index <= MAX_OWNERS; index++) {
    const { lease } = table.acquire(`other ${index}`);
    table.apply((transaction) => releaseLease(transaction, lease));
  }
  assert.equal(table.acquire('w', { owner: { id: 'w', agent: 'claude:2' } }).lease.port, port);
});

test(
  "shells and wrappers get the worktree's port with no flag, and each grant leads the device there",
  needs('adb'),
  async (t) => {
    const r = await rig(t, { ...ONE_PHONE, simulators: [{ name: 'iPhone 17' }] });
    const [[phone], [simulator]] = [r.lab.phones, r.lab.simulators];
    r.write({ 'package.json': { workspaces: ['apps/*'] }, 'apps/shop/package.json': APP });
    const printed = async (line, env) =>
      (await r.ok(line, { env: { MOBILE_DEVICE_PLATFORM: 'android', ...env } })).stdout.trim();
    const port = await printed(`eval "$(device-lease env)"; ${SHOW}`);
    const before = await printed('device-lease env');
    assert.equal(await printed(`eval "$(device-lease acquire --as sub)"; ${SHOW}`), port);
    assert.deepEqual(Object.fromEntries(phone.ports.reversed), {
      [`tcp:${port}`]: `tcp:${port}`,
      'tcp:8081': `tcp:${port}`,
    });
    assert.equal(await printed('device-lease env'), before);
    assert.equal(await printed(`device-lease exec --as sub -- ${SHOW}`), port);
    assert.equal(
      await printed(`eval "$(device-lease env)"; device-lease exec --as sub --no-metro -- ${SHOW}`),
      '',
    );
    assert.equal(
      await printed(`eval "$(device-lease env)"; eval "$(device-lease env --no-metro)"; ${SHOW}`),
      '',
    );

    const own = { RCT_METRO_PORT: String(await freePort()) };
    assert.equal(
      await printed(`eval "$(device-lease env)"; device-lease exec --as sub -- ${SHOW}`, own),
      own.RCT_METRO_PORT,
    );
    assert.equal(phone.ports.reversed.get('tcp:8081'), `tcp:${own.RCT_METRO_PORT}`);
    await r.fails(125, /RCT_METRO_PORT must be a port/, 'device-lease exec --as sub -- true', {
      env: { RCT_METRO_PORT: 'x' },
    });
    await r.ok('device-lease release --all');

    const config = join(r.lab.folder, 'no-metro.json');
    writeFileSync(config, JSON.stringify({ defaults: { metro: false } }));
    assert.equal(await printed(`device-session -- ${SHOW}`, { MOBILE_DEVICE_CONFIG: config }), '');
    assert.equal(
      await printed(`eval "$(device-lease acquire --no-metro)"; cd apps/shop; device-lease exec -- ${SHOW}`),
      '',
    );
    assert.equal(phone.ports.reversed.size, 0);

    simulator.state = 'Shutdown';
    const { stderr } = await r.ok('device-lease acquire --platform ios');
    assert.doesNotMatch(stderr, /Metro/);
    await r.ok('device-lease boot --platform ios');
    assert.equal(simulator.preferences.RCT_jsLocation, `localhost:${port}`);
  },
);

test(
  "another project's Metro is refused by whatever would load from it, and a workspace's own is not",
  needs('adb'),
  async (t) => {
    const r = await rig(t, ONE_PHONE);
    r.write({ 'apps/shop/package.json': APP });
    const cwd = join(r.worktree('main'), 'apps/shop');
    let root = r.worktree('other');
    const metro = createServer((_, response) =>
      response.setHeader('X-React-Native-Project-Root', encodeURI(root)).end('packager-status:running'),
    ).listen(0, '127.0.0.1');
    await once(metro, 'listening');
    t.after(() => metro.close().closeAllConnections());
    const env = { RCT_METRO_PORT: String(metro.address().port) };
    const foreign = /serves another project: .*other/;

    const { status, stderr } = await r.run('device-session -- true', { cwd, env });
    assert.deepEqual([status, stderr.split(foreign).length - 1], [122, 1], stderr);
    const notices = [];
    const device = await acquire({
      env: { ...r.lab.env, ...env },
      cwd,
      holder: 'owner',
      onNotice: (line) => notices.push(line),
    });
    assert.match(notices.join(), foreign);
    assert.equal(r.lab.phones[0].ports.reversed.size, 0);
    await assert.rejects(device.exec(['true']), { code: 'REFUSED', message: foreign });
    for (const line of ['device-app open com.example.app', 'device-app reload', 'device-app metro start'])
      await r.fails(122, foreign, line, { cwd, env });
    await r.ok('device-lease exec --no-metro -- true', { cwd, env });

    root = r.worktree('main');
    for (const line of [
      'device-lease exec -- true',
      'device-app open com.example.app',
      'device-app metro start',
      'device-app metro status',
    ])
      await r.ok(line, { cwd, env });
    root = r.worktree('other');
    const reverse = 'eval "$(device-lease env)"; adb reverse tcp:8081 tcp:$RCT_METRO_PORT';
    await r.fails(1, foreign, reverse, { cwd, env });
    await r.fails(122, foreign, 'device-app reverse 8081 $RCT_METRO_PORT', { cwd, env });
  },
);
