/** A git project in a lab, for real agents to work in. Call this only inside `isolated`. */
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { unshareArguments } from '../isolated.js';
import { needs, ROOT, rig, until } from '../rig.js';
import { startModel } from './model.js';
import VERSIONS from './versions.json' with { type: 'json' };

const INSTALLED = join(process.env.DEVICE_LEASE_AGENTS ?? '/', 'node_modules');
/** An agent takes seconds to start on an idle machine. */
const PATIENCE_MS = 180_000;

export const installed = (path) => join(INSTALLED, path);

/** A reason to skip, or false. */
export function lacksAgent(name) {
  const file = installed(`${name}/package.json`);
  const version = existsSync(file) && JSON.parse(readFileSync(file, 'utf8')).version;
  if (version !== VERSIONS[name]) return `needs ${name} ${VERSIONS[name]} in DEVICE_LEASE_AGENTS`;
  return needs('adb', 'git', 'bash').skip;
}

/** Some kernels and containers refuse the namespaces that the agents' sandboxes are made of. */
export function lacksBubblewrap() {
  const words = ['bwrap', '--ro-bind', '/', '/', '--unshare-all', '--proc', '/proc', 'true'];
  const works = () => spawnSync('unshare', unshareArguments(words)).status === 0;
  return needs('bwrap', 'socat').skip || (!works() && 'needs a machine on which bubblewrap can run');
}

export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    const text = typeof content === 'string' ? content : `${JSON.stringify(content, null, 2)}\n`;
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
  }
}

/** The checkout may lie in a folder that a sandbox hides. */
function installPackage(lab) {
  const folder = join(lab.folder, 'package');
  for (const name of ['package.json', 'dist'])
    cpSync(join(ROOT, name), join(folder, name), {
      recursive: true,
      preserveTimestamps: true,
      filter: (path) => !path.endsWith('/dist/types'),
    });
  for (const [name, file] of Object.entries(
    JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8')).bin,
  )) {
    rmSync(join(lab.folder, 'bin', name));
    symlinkSync(join(folder, file), join(lab.folder, 'bin', name));
  }
}

export async function agentProject(t, { phones = 2, files = {} } = {}) {
  assert.ok(process.env.DEVICE_LEASE_ISOLATED, 'real agents run only in a network namespace of their own');
  // Sandboxes hide the usual temporary folder, or let anything be written there. A user's home is not in it.
  process.env.TMPDIR = '/var/tmp';
  const names = Array.from({ length: phones }, (_, index) => ({ name: `Pixel_${index + 1}` }));
  // On its usual port, the adb server would answer a command that had lost our variables.
  const r = await rig(t, { phones: names, adbPort: 5037 });
  const { lab } = r;
  installPackage(lab);
  // A lab has a port of its own for sandboxes, and a user has the one that init allows.
  lab.configure({ keeper: { sandboxPort: undefined } });
  const [folder, home] = [join(lab.folder, 'shop'), lab.env.HOME];
  Object.assign(lab.env, { TMPDIR: join(lab.folder, 'tmp'), SHELL: '/bin/bash' });
  mkdirSync(lab.env.TMPDIR);
  writeFiles(home, {
    '.gitconfig': '[user]\nname = Test\nemail = test@example.com\n',
    // Codex starts login shells, in which the system's profile replaces PATH.
    '.profile': `export PATH='${lab.env.PATH}'\n`,
  });
  writeFiles(folder, {
    'script.sh': '#!/bin/sh\nset -e\nadb devices\nadb shell echo "$1"\n',
    ...files,
  });
  const inProject = (line) => r.ok(line, { cwd: folder });
  await inProject('git init -q -b main && git add -A && git commit -qm Start');
  const model = await startModel(t);
  return {
    ...r,
    ...{ folder, home, model, inProject, until },
    /** Runs `device-lease init`, commits what it wrote, and resolves to what it printed. */
    init: async (words) =>
      (await inProject(`device-lease init ${words} && git add -A && git commit -qm Init`)).stdout,
    /** A conversation whose waits fail, with the agent's output, once `job()` has ended or takes too long. */
    converse: (job) =>
      model.converse(
        () =>
          new Promise((_, reject) => {
            const fail = (what) => reject(new Error(`the agent ${what}\n${job().stdout}${job().stderr}`));
            setTimeout(() => fail('did not ask the model'), PATIENCE_MS).unref();
            job().exited.then(() => fail('has ended'));
          }),
      ),
  };
}
