/** The programs, as one script and a launcher each. `lib/cli/cached-start.ts` runs them. */
import { createHash } from 'node:crypto';
import { readdirSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { build, transform } from 'esbuild';
import { putOffOthers } from './later-code.js';
import { leanImports } from './lean-imports.js';
import { setApart } from './set-apart.js';

const NODE = { platform: 'node', target: 'node20.19', logLevel: 'warning', bundle: true, format: 'cjs' };

/** These programs first offer their words to the keeper. */
const HANDING_OVER = ['device-ui', 'device-tap', 'device-app'];

/** A command whose work the keeper takes never loads this. */
const START = "require('./lib/cli/cached-start.ts').startProgram";

/** What `device-lease exec` loads. The rest of the script costs it nothing. */
const FOR_EXEC = ['<stdin>', 'bin/device-lease.ts', 'lib/verbs/leases/wrap.ts', 'lib/cli/wrapper.ts'];

/** The name of a program's launcher and its source, for one of esbuild's ways to write an entry point. */
function programsIn(entry) {
  if (entry.in) return [[entry.out, entry.in]];
  const files = entry === 'bin/*.ts' ? readdirSync('bin').map((name) => `bin/${name}`) : [entry];
  return files.map((file) => [basename(file, '.ts'), file]);
}

/** Resolves to the script's file name, and the files that went into it. */
async function buildScript(prefix, contents, first) {
  const { outputFiles, metafile } = await build({
    ...NODE,
    stdin: { contents, resolveDir: '.' },
    supported: { 'dynamic-import': false },
    define: { 'import.meta': 'importMeta' },
    plugins: [setApart, leanImports],
    metafile: true,
    write: false,
  });
  const [{ text: plain }] = outputFiles;
  const { code: text } = await transform(first ? putOffOthers(plain, metafile.inputs, first) : plain, {
    format: 'cjs',
    target: NODE.target,
    banner: "(function (program, require, importMeta) {'use strict';",
    footer: '})',
    minify: true,
    lineLimit: 200,
  });
  // esbuild escapes other characters everywhere but in regular expressions.
  const stray = /[\u0080-\uffff].{0,60}/.exec(text);
  if (stray) throw new Error(`the bundle is read as ASCII, so escape the character in: ${stray[0]}`);
  const bundle = `${prefix}-${createHash('sha256').update(text).digest('hex').slice(0, 12)}.cjs`;
  writeFileSync(`dist/${bundle}`, text);
  return { bundle, inputs: Object.keys(metafile.inputs) };
}

/** Resolves to the files that went into the script. */
export async function buildCommands(entryPoints) {
  const programs = entryPoints.flatMap(programsIn);
  // esbuild runs a module only when it is first imported, so a run pays little for the verbs that it does not use.
  const starters = programs.map(([name, file]) => `'${name}': () => require('./${file}')`);
  const { bundle, inputs } = await buildScript('bundle', `({ ${starters.join()} })[program]();`, FOR_EXEC);
  const quick = await buildScript('bundle-hook', "import './lib/cli/quick-hook.ts';");
  const quickHook = `if (process.argv.length === 3 && process.argv[2] === 'hook')
    ${START}('device-lease', __dirname + '/${quick.bundle}', require);`;

  for (const [name] of programs) {
    const start = `${START}('${name}', bundle, require)`;
    const handingOver = `import { offerToKeeper } from './lib/cli/hand-over.ts';
      offerToKeeper('${name}', bundle, () => ${start});`;
    const contents = `#!/usr/bin/env node
      const bundle = __dirname + '/${bundle}';
      ${name === 'device-lease' ? quickHook : ''}
      ${HANDING_OVER.includes(name) ? handingOver : start}`;
    await build({
      ...NODE,
      outfile: `dist/${name}.cjs`,
      stdin: { contents, resolveDir: '.' },
      plugins: [leanImports],
      // No cache has a launcher, so V8 reads all of it at every start.
      minify: true,
      lineLimit: 200,
    });
  }
  return inputs;
}
