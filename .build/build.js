import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { leanStartUp } from './lean-start-up.js';

const common = { bundle: true, platform: 'node', target: 'node20.19', outdir: 'dist', logLevel: 'warning' };
const commands = Object.fromEntries(
  readdirSync('bin').map((file) => [file.replace('.ts', ''), `bin/${file}`]),
);

rmSync('dist', { recursive: true, force: true });

// One CommonJS file a program: that skips module resolution, and the start-up of Node's ES module loader.
const { metafile } = await build({
  ...common,
  entryPoints: { ...commands, reaper: 'lib/run/reaper.ts', 'stand-in': 'lib/testing/stand-in-client.ts' },
  format: 'cjs',
  outExtension: { '.js': '.cjs' },
  define: { 'import.meta.url': 'bundleUrl' },
  banner: { js: "'use strict';const bundleUrl = require('node:url').pathToFileURL(__filename).href;" },
  plugins: [leanStartUp],
  metafile: true,
});

await build({
  ...common,
  entryPoints: { index: 'lib/client/index.ts', testing: 'lib/testing/index.ts' },
  format: 'esm',
  splitting: true,
  packages: 'external',
});

execFileSync('node_modules/.bin/tsc', ['--noCheck', '--stripInternal'], { stdio: ['ignore', 2, 2] });

const bundled = new Set(
  Object.keys(metafile.inputs).map(
    (path) => /^node_modules(.*node_modules)?\/(@[^/]+\/)?[^/]+/.exec(path)?.[0],
  ),
);
const notices = [...bundled].filter(Boolean).map((folder) => {
  const { name, license } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
  const file = readdirSync(folder).find((each) => /^licen[cs]e/i.test(each));
  return `${name} (${license})\n\n${file ? readFileSync(`${folder}/${file}`, 'utf8') : ''}`;
});
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', notices.join('\n\n'));
