import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { ONE_PHONE, rig } from '../support/rig.js';

const AGENT = { CODEX_THREAD_ID: 'thread-1' };

test('export lines go only where something may evaluate them', async (t) => {
  const r = await rig(t, ONE_PHONE);
  /** As an agent starts its shell: in a session of its own, with the two streams apart. */
  const run = (line, env = {}) => {
    const stdio = ['ignore', 'pipe', 'pipe'];
    const shell = spawn('sh', ['-c', line], {
      cwd: r.worktree('main'),
      env: { ...r.lab.env, ...env },
      stdio,
      detached: true,
    });
    return Promise.all([text(shell.stdout), text(shell.stderr)]).then((both) => both.join(''));
  };
  const acquire = 'device-lease acquire --platform android';
  const typed = await run(`${acquire} 2>&1`);
  assert.match(typed, /Pixel_A/);
  assert.doesNotMatch(typed, /export /);
  assert.doesNotMatch(await run(`${acquire} --device none 2>&1`, AGENT), /^false$/m);
  assert.match(await run(acquire), /^export MOBILE_DEVICE_TOKEN=/m);
  if (process.platform === 'linux') assert.doesNotMatch(await run(`${acquire}; true`, AGENT), /export /);
  const uses = `eval "$(${acquire})"; echo "1 $MOBILE_DEVICE_NAME"; ${acquire} >saved; grep -c TOKEN= saved`;
  for (const env of [{}, AGENT]) assert.match(await run(uses, env), /^1 Pixel_A\n1\n/);
});

test('an agent is not told how a screen was read, and a person is', async (t) => {
  const r = await rig(t, ONE_PHONE);
  await r.acquire();
  assert.match((await r.ok('device-ui')).stderr, /elements from/);
  for (const line of ['device-ui', "device-tap 'Remember me'"])
    for (const ownWork of [{}, { MOBILE_DEVICE_DEBUG: '0' }])
      assert.doesNotMatch((await r.ok(line, { env: { ...AGENT, ...ownWork } })).stderr, /elements? from/);
});
