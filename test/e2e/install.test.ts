import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { connect } from '../support/mcp.js';
import { needs, ONE_PHONE, ROOT, rig } from '../support/rig.js';
import { scratch } from '../support/scratch.js';

// Without the variables by which `npm test` would point npm back at this checkout.
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^npm_(package|lifecycle|config_(local_)?prefix)/.test(name),
  ),
);
const OFFLINE = {
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
  npm_config_update_notifier: 'false',
};
const sh = async (cwd, line) =>
  (
    await promisify(execFile)('sh', ['-ec', line], {
      cwd,
      env: { ...env, ...OFFLINE },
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
  const server = await connect(r, { command: [`${prefix}/bin/device-lease`, 'mcp'] });
  t.after(() => server.close());
  await server.yes('acquire');
  await server.yes('flow', { text: "tap 'label~=/^Remember/'" });
  const { stderr } = await r.ok(`${prefix}/bin/device-ui --backend helper`);
  assert.match(stderr, /from helper/);
  await server.close();
}

test('the commands run when installed from a packed clone', needs('git'), async (t) => {
  const { folder, clone } = await freshClone(t);
  await sh(
    clone,
    `npm install -g --prefix ../global "$(npm pack --silent)"; mv *.tgz ../packed.tgz; rm -rf ../clone`,
  );
  await assertWorks(t, join(folder, 'global'));

  await t.test(
    "the guide's client example type-checks and runs in a project that installed it",
    async (inner) => {
      const project = join(folder, 'project');
      mkdirSync(project);
      const [, example] = /```ts\n(.*?)```/s.exec(readFileSync(join(ROOT, 'guides/library.md'), 'utf8'));
      const subpaths =
        "import { parseScreen } from 'device-lease/selectors';\nimport { startLab } from 'device-lease/testing';\nconsole.log(typeof parseScreen, typeof startLab);\n";
      writeFileSync(join(project, 'main.ts'), example + subpaths);
      writeFileSync(join(project, 'package.json'), '{"type": "module"}');
      writeFileSync(join(project, 'gradlew'), '#!/bin/sh\necho "gradle $1 on $MOBILE_DEVICE_NAME"', {
        mode: 0o755,
      });
      const options =
        '--strict --module nodenext --target es2022 --lib es2022,esnext.disposable --types node';
      await sh(
        project,
        `npm install ../packed.tgz @types/node@20; ${ROOT}node_modules/.bin/tsc ${options} main.ts`,
      );
      const r = await rig(inner, ONE_PHONE);
      const { stdout } = await r.ok('node main.js', { cwd: project });
      assert.match(
        stdout,
        /"Remember me" checked.*gradle connectedAndroidTest on Pixel_A\nfunction function/s,
      );
      assert.deepEqual(r.registry().leases, []);
    },
  );
});

test('the commands run when installed from a git URL', needs('git'), async (t) => {
  const { folder, clone } = await freshClone(t);
  await sh(folder, `npm install -g --prefix global "$(npm pack --silent git+file://${clone})"; rm -rf clone`);
  await assertWorks(t, join(folder, 'global'));
});
