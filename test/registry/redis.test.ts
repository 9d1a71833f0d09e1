import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { RedisRegistry } from '../../lib/registry/redis.js';
import { RedisLink } from '../../lib/registry/redis-link.js';
import { freePort } from '../../lib/testing/listener.js';
import { makeCertificate } from '../support/certificate.js';
import { startProxy, startRedis } from '../support/redis.js';
import { needs, ONE_PHONE, ROOT, rig } from '../support/rig.js';
import { scratch } from '../support/scratch.js';

const real = needs('redis-server');

test('a commit whose answer is lost happens once', real, async (t) => {
  const proxy = await startProxy(t, (await startRedis(t)).port);
  const registry = new RedisRegistry(new RedisLink(proxy.url), 'here');
  await registry.read();
  proxy.loseAnswerTo = /HSET/;
  await registry.update(({ state }) => state.owners.push({ owner: 'a', lastDevice: {} }));
  assert.deepEqual([proxy.loseAnswerTo, (await registry.read()).state.owners.length], [undefined, 1]);
});

test(
  'TLS and a password work, and the password is never printed or stored',
  needs('redis-server', 'openssl'),
  async (t) => {
    const { keyFile, certFile } = makeCertificate(scratch(t), 'IP:127.0.0.1');
    const port = await freePort();
    await startRedis(
      t,
      '--requirepass',
      'p@ss-w0rd',
      '--tls-port',
      port,
      '--tls-cert-file',
      certFile,
      '--tls-key-file',
      keyFile,
      '--tls-auth-clients',
      'no',
    );
    const { lab, run } = await rig(t, ONE_PHONE);
    const url = `rediss://:p%40ss-w0rd@127.0.0.1:${port}/2`;
    lab.configure({ registry: url, host: 'mac-1' });
    const trusting = { NODE_EXTRA_CA_CERTS: certFile };
    const cases = [
      [0, /as the host mac-1.*"owner":"mac-1:\//s, trusting],
      [125, /certificate/, {}],
      [125, /refused the login/, { ...trusting, MOBILE_DEVICE_REGISTRY: url.replace('%40', '') }],
      [125, /No local registry stands in/, { MOBILE_DEVICE_REGISTRY: url.replace(port, await freePort()) }],
      [2, /not a Redis URL/, { MOBILE_DEVICE_REGISTRY: url.replace('%40', '#') }],
    ];
    for (const [expected, message, env] of cases) {
      const { status, stdout, stderr } = await run('device-lease doctor; device-lease acquire --json', {
        env,
      });
      assert.match(stdout + stderr, message);
      assert.doesNotMatch(stdout + stderr, /w0rd/);
      assert.equal(status, expected);
    }
  },
);

test('doctor warns of settings that could lose leases', real, async (t) => {
  const { ok } = await rig(t, ONE_PHONE);
  const warnings = async (...flags) => {
    const env = { MOBILE_DEVICE_REGISTRY: (await startRedis(t, ...flags)).url };
    const { findings } = (await ok('device-lease doctor --json', { env })).json;
    return findings.flatMap(({ check, status, fix }) =>
      check === 'registry' && status === 'warning' ? fix : [],
    );
  };
  assert.deepEqual(await warnings(), []);
  assert.deepEqual(await warnings('--appendfsync', 'everysec'), ['Set appendfsync always.']);
  assert.match(
    `${await warnings('--appendonly', 'no', '--maxmemory-policy', 'allkeys-lru')}`,
    /appendonly yes.*noeviction/,
  );
});

test('a local user loads nothing of Redis', async (t) => {
  const { ok } = await rig(t, ONE_PHONE);
  const { stderr } = await ok('device-session -- device-tap 1,1', { env: { NODE_DEBUG: 'module' } });
  assert.match(stderr, /node:net/);
  assert.doesNotMatch(stderr, /redis|node:https|node:tls/);
});

test("the guide's user may do all that is needed, and one with less is told so", real, async (t) => {
  const { url } = await startRedis(t);
  const link = new RedisLink(url);
  const rule = /^ACL SETUSER.*/m.exec(readFileSync(join(ROOT, 'guides/teams.md'), 'utf8'))[0].split(' ');
  await link.send(...rule);
  const { ok, fails } = await rig(t, ONE_PHONE);
  const env = { MOBILE_DEVICE_REGISTRY: `${url.replace('//', '//ci:PASSWORD@')}/1` };
  await ok('device-lease doctor && device-session -- sleep 0.5', { env });
  await link.send(...rule, '-hset');
  await fails(125, /user's permissions/, 'device-session -- true', { env });
});
