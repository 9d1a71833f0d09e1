import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { cpSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { needs, ONE_PHONE, ROOT, rig } from '../support/rig.js';
import { scratch } from '../support/scratch.js';

// Without the variables by which `npm test` would point npm back at this checkout.
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^npm_(package|lifecycle|config_(local_)?prefix)/.test(name),
  ),
);
const sh = async (cwd, line) =>
  (
    await promisify(execFile)('sh', ['-ec', line], {
      cwd,
      env: { ...env, npm_config_prefer_offline: 'true' },
    })
  ).stdout;

/** The source alone, as a fresh clone has it. */
async function freshClone(t) {
  const folder = scratch(t);
  const clone = join(folder, 'clone');
  mkdirSync(clone);
  cpSync(ROOT, clone, {
    recursive: true,
    filter: (path) => !/^(node_modules|dist|\.git)$/.test(path.slice(ROOT.length)),
  });
  await sh(
    clone,
    'git init -q; git add -A; git -c user.name=test -c user.email=test@example.com commit -qm source',
  );
  return { folder, clone };
}

async function assertWorks(t, prefix) {
  const r = await rig(t, ONE_PHONE);
  assert.equal(
    (await r.ok(`${prefix}/bin/device-session -- adb shell getprop sys.boot_completed`)).stdout,
    '1\n',
  );
  assert.match((await r.ok(`${prefix}/bin/device-lease --help`)).stdout, /Examples/);
}

test('the commands run when installed from a packed clone', needs('git'), async (t) => {
  const { folder, clone } = await freshClone(t);
  await sh(
    clone,
    `npm install -g --prefix ../global "$(npm pack --silent)"; mv *.tgz ../packed.tgz; rm -rf ../clone`,
  );
  await assertWorks(t, join(folder, 'global'));
});

test('the commands run when installed from a git URL', needs('git'), async (t) => {
  const { folder, clone } = await freshClone(t);
  await sh(folder, `npm install -g --prefix global --install-links git+file://${clone}; rm -rf clone`);
  await assertWorks(t, join(folder, 'global'));
});
