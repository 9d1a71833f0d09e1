import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { copyAndroidApps } from './android-apps.js';
import { buildClientFiles } from './clients.js';
import { buildCommands } from './commands.js';
import { entryFor, fileFor, SET_APART } from './set-apart.js';
import { buildWatchPage } from './watch-page.js';

const common = { bundle: true, platform: 'node', target: 'node20.19', outdir: 'dist', logLevel: 'warning' };

// CommonJS, one file a program: that skips module resolution, and the start-up of Node's ES module loader.
const program = {
  ...common,
  format: 'cjs',
  outExtension: { '.js': '.cjs' },
  supported: { 'dynamic-import': false },
  define: { 'import.meta.url': 'bundleUrl', 'import.meta.filename': '__filename' },
  metafile: true,
};
const PRELUDE = "'use strict';const bundleUrl = require('node:url').pathToFileURL(__filename).href;";

rmSync('dist', { recursive: true, force: true });
mkdirSync('dist');

const commandInputs = await buildCommands([
  'bin/*.ts',
  { in: 'lib/confine/shims/guard.ts', out: 'shim-guard' },
  { in: 'lib/cli/background.ts', out: 'device-lease-background' },
]);

await build({
  ...program,
  entryPoints: { 'stand-in': 'lib/testing/stand-in-client.ts' },
  banner: { js: PRELUDE },
});

await buildClientFiles('dist/clients');

await buildWatchPage('dist/watch');

const packages = await build({
  ...program,
  entryPoints: Object.fromEntries(SET_APART.map((name) => [fileFor(name), entryFor(name)])),
  minify: true,
  banner: { js: PRELUDE },
  // Node's rule for requiring an ES module, which esbuild lacks. Without it, yargs's default export would be nested.
  footer: { js: "module.exports = module.exports['module.exports'] ?? module.exports;" },
  // Its main file hides its requires from a bundler.
  alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
  // Optional peers of ws.
  external: ['bufferutil', 'utf-8-validate'],
});

await build({
  ...common,
  entryPoints: {
    index: 'lib/client/index.ts',
    selectors: 'lib/screen/index.ts',
    testing: 'lib/testing/index.ts',
  },
  format: 'esm',
  splitting: true,
  packages: 'external',
});

copyAndroidApps('dist/android');

execFileSync('node_modules/.bin/tsc', ['--noCheck', '--stripInternal'], { stdio: ['ignore', 2, 2] });

const inputs = [...commandInputs, ...Object.keys(packages.metafile.inputs)];
const bundled = new Set(inputs.map((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0]));
const notices = [...bundled, 'node_modules/agent-device'].filter(Boolean).map((folder) => {
  const { name, license } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
  const file = readdirSync(folder).find((each) => /^licen[cs]e/i.test(each));
  return `${name} (${license})\n\n${file ? readFileSync(`${folder}/${file}`, 'utf8') : ''}`;
});
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', notices.join('\n\n'));
