// The real agents' sandboxes are in test/agents and test/clients. These are the keeper's side, and need no sandbox.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync, statSync } from 'node:fs';
import { connect } from 'node:net';
import { basename } from 'node:path';
import { test } from 'node:test';
import {
  proofOfKey,
  readSandboxPass,
  sandboxPassIn,
  sandboxSocketIn,
} from '../../lib/access/sockets/sandbox-route.js';
import { frame, readFrame, readToEnd } from '../../lib/drivers/android/adb/wire.js';
import { isAlive, rig, TWO_PHONES, until } from '../support/rig.js';

/** Starts the session's keeper, and gives the variables that its sandboxed shell would have. */
async function session(r, agent) {
  const { json } = await r.ok('device-lease env --json', { env: { MOBILE_DEVICE_AGENT: agent } });
  const folder = json.MOBILE_DEVICE_GATE_DIR;
  const env = { MOBILE_DEVICE_GATE_DIR: folder, MOBILE_DEVICE_SOCKET: sandboxSocketIn(folder) };
  return { folder, env, ...readSandboxPass(folder) };
}

/** Resolves to all that comes back for `host:devices`. */
async function listThroughPort({ port, folder, key }, name = basename(folder)) {
  const socket = connect(port, '127.0.0.1').on('error', () => {});
  await once(socket, 'connect');
  socket.write(frame(`${name} challenge`));
  const [proof, its] = String(await readFrame(socket)).split(' ');
  if (!its) return proof;
  socket.write(Buffer.concat([frame(proofOfKey(key, 'caller', its)), frame('host:devices')]));
  return String(await readToEnd(socket).catch(() => ''));
}

test("a session's socket and the sandboxes' port lead to that session's leases, and offer no more than its tools", async (t) => {
  const r = await rig(t, TWO_PHONES);
  const first = await session(r, 'codex:one');
  assert.equal(
    first.port,
    JSON.parse(readFileSync(r.lab.env.MOBILE_DEVICE_CONFIG, 'utf8')).keeper.sandboxPort,
  );
  const [portKeeper] = r.keepers();
  const second = await session(r, 'codex:two');
  await r.fails(123, /holds no lease/, 'device-ui', first);
  const held = [await r.acquire('--platform android', first), await r.acquire('--platform android', second)];
  assert.deepEqual(
    r.registry().leases.map(({ owner }) => owner.agent),
    ['codex:one', 'codex:two'],
  );
  assert.notEqual(held[0].deviceId, held[1].deviceId);
  for (const [index, each] of [first, second].entries())
    assert.deepEqual((await listThroughPort(each)).match(/emulator-\d+/g), [held[index].deviceId]);

  for (const line of [
    'acquire --allow-physical',
    'acquire --as other',
    `release --force --device ${held[1].deviceId}`,
  ])
    await r.fails(122, /is not offered/, `device-lease ${line}`, first);
  await r.fails(122, /with no wrapper/, 'device-lease exec -- true', first);

  assert.equal(statSync(sandboxPassIn(first.folder)).mode & 0o077, 0);
  assert.equal(await listThroughPort({ ...second, key: first.key }), '');
  assert.equal(await listThroughPort(second, `./${basename(second.folder)}`), 'unknown');

  await r.ok('device-lease release', first);
  assert.doesNotMatch(await listThroughPort(first), /emulator/);
  process.kill(portKeeper, 'SIGKILL');
  await until('that keeper has ended', () => !isAlive(portKeeper));
  const isServed = async () => (await listThroughPort(second).catch(() => '')).includes(held[1].deviceId);
  await until('the other keeper has taken the port', isServed);
  assert.equal(await listThroughPort(first), 'absent');
});
