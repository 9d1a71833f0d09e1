import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { ROOT } from './support/rig.js';

/** From the top. Folders on one line do not import each other. */
const LAYERS = [
  ['bin'],
  ['lib/cli', 'lib/client', 'lib/mcp'],
  ['lib/keeper'],
  ['lib/verbs'],
  ['lib/agents'],
  ['lib/flows', 'lib/sessions', 'lib/watch'],
  ['lib/evidence'],
  ['lib/doctor'],
  ['lib/metro'],
  ['lib/apps'],
  ['lib/screen'],
  ['lib/confine'],
  ['lib/listing'],
  ['lib/acquire'],
  ['lib/access'],
  ['lib/lease'],
  ['lib/lease/rules'],
  ['lib/drivers'],
  ['lib/registry'],
  ['lib/processes', 'lib/config'],
  ['lib/base'],
];

/** What pure code may take from outside itself, by file. */
const PURE = {
  'lib/base/agent-variables.ts': /./,
  'lib/base/device.ts': /./,
  'lib/base/same-device.ts': /./,
  'lib/base/timings.ts': /./,
  'lib/processes/process-ref.ts': /./,
  'lib/base/errors.ts': /^(DeviceLeaseError|usageError)$/,
  'lib/base/text.ts': /^(quote|plural)$/,
  'lib/base/time.ts': /^(formatDuration|isoTime)$/,
};
const IMPURE =
  /\b(Date|Math\.random|performance|crypto|console|fetch|set(Timeout|Interval|Immediate)|await|globalThis)\b|(?<![\w.])process\.\w/;

const allSources = ['bin', 'lib']
  .flatMap((top) => readdirSync(join(ROOT, top), { recursive: true }).map((name) => join(top, name)))
  .filter((file) => file.endsWith('.ts'))
  .map((file) => {
    const code = readFileSync(join(ROOT, file), 'utf8').replace(/^\s*(\/\*.*?\*\/|\/\/[^\n]*)/gms, '');
    const statements = /(?:^(?:import|export) (?:([^;'=]*) from )?|\bimport\(\s*)'([^']+)'/gm;
    const imports = [...code.matchAll(statements)].map(([, clause = '*', path]) => ({
      target: path.startsWith('.') ? join(dirname(file), path).replace(/\.js$/, '.ts') : path,
      values: clause.startsWith('type ') ? [] : (clause.replace(/\btype \w+/g, '').match(/[\w*]+/g) ?? []),
    }));
    return { file, code, imports };
  });

const isDouble = ({ file }) => file.startsWith('lib/testing/');
const sources = allSources.filter((source) => !isDouble(source));

const folderOf = (file) => LAYERS.flat().findLast((folder) => file.startsWith(`${folder}/`));
const depthOf = (file) => LAYERS.findIndex((folders) => folders.includes(folderOf(file)));

/** The imports of these sources that `isAllowed` refuses. */
function offences(among, isAllowed) {
  assert.ok(among.some(({ imports }) => imports.length > 0));
  return among.flatMap(({ file, imports }) =>
    imports.filter((each) => !isAllowed(each, file)).map(({ target }) => `${file} imports ${target}`),
  );
}

const filesWhere = (holds) => sources.filter(holds).map(({ file }) => file);

test('every source is in a layer', () => {
  assert.deepEqual(
    filesWhere(({ file }) => !folderOf(file)),
    [],
  );
});

test('imports run down the layers, those of types too, and none reaches lib/testing', () => {
  const runsDown = ({ target }, file) =>
    !/^(lib|bin|test)\//.test(target) ||
    folderOf(target) === folderOf(file) ||
    depthOf(target) > depthOf(file);
  assert.deepEqual(offences(sources, runsDown), []);
});

test('doubles take only plumbing from the product, so that no fact about a device agrees with itself', () => {
  const isPlumbing = ({ target, values }) =>
    !/^(lib|bin|test)\//.test(target) ||
    /^lib\/(testing|base|processes)\//.test(target) ||
    target === 'lib/screen/pictures/canvas.ts' ||
    (target === 'lib/config/config.ts' && values.length === 0);
  assert.deepEqual(offences(allSources.filter(isDouble), isPlumbing), []);
});

test("the lease rules and the pool's supply use no I/O, clock or chance", () => {
  const isRule = (file) => folderOf(file) === 'lib/lease/rules' || file === 'lib/acquire/pool/capacity.ts';
  const isPure = ({ target, values }) =>
    isRule(target) ||
    (['lib/registry/state.ts', 'lib/processes/view.ts', 'lib/base/leftovers.ts'].includes(target) &&
      values.length === 0) ||
    (target in PURE && values.every((name) => PURE[target].test(name)));
  assert.deepEqual(
    offences(
      sources.filter(({ file }) => isRule(file)),
      isPure,
    ),
    [],
  );
  assert.deepEqual(
    filesWhere(({ file, code }) => isRule(file) && IMPURE.test(code)),
    [],
  );
});

test('elapsed time is read only through Deadline and stopwatch', () => {
  assert.deepEqual(
    filesWhere(({ code }) => /performance\.now\(|process\.(uptime|hrtime)\b/.test(code)),
    ['lib/base/time.ts'],
  );
});

test('signals are combined only by eitherSignal, which keeps a timeout from being collected', () => {
  assert.deepEqual(
    filesWhere(({ code }) => code.includes('AbortSignal.any(')),
    ['lib/base/time.ts'],
  );
});

test('an exported name means one thing', () => {
  const declaration =
    /^export (?:declare |abstract |async )*(?:function\*?|const|let|class|interface|type) (\w+)/gm;
  const files = new Map();
  for (const { file, code } of sources)
    for (const [, name] of code.matchAll(declaration)) files.set(name, new Set(files.get(name)).add(file));
  // A function of the client is its verb, and has the verb's name.
  const isVerb = ([first, second, ...others]) =>
    first === 'lib/client/functions.ts' && second.startsWith('lib/verbs/') && others.length === 0;
  const duplicates = [...files].filter(([, where]) => where.size > 1 && !isVerb([...where].sort()));
  assert.ok(files.size > 500);
  assert.deepEqual(duplicates, []);
});

test('no folder of lib has more than 25 files at one level', () => {
  const folders = readdirSync(join(ROOT, 'lib'), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => entry.parentPath);
  const crowded = [...new Set(folders)].filter(
    (folder) => folders.filter((each) => each === folder).length > 25,
  );
  assert.deepEqual(crowded, []);
});
