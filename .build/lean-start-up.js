// Takes work out of the commands' start-up that their packages do at import, and that most runs never need.
// The library's bundle is left alone.
import { readFileSync } from 'node:fs';

/** Each is a file of its own, read only by a run that uses it. */
export const SET_APART = [
  'execa',
  'cliui',
  'string-width',
  'unbash',
  '@redis/client',
  'pngjs',
  'tree-kill',
  'fast-xml-parser',
];

export const fileFor = (name) => `package-${name.replace('@', '').replace('/', '-')}`;

// Each pair is a piece of yargs and what replaces it. The build fails if an upgrade removes one.
const YARGS_EDITS = {
  'platform-shims/esm.mjs': [
    // Only help text is measured and laid out.
    ["import cliui from 'cliui'", "const cliui = (options) => require('cliui').default(options)"],
    [
      "import stringWidth from 'string-width'",
      "const stringWidth = (text) => require('string-width').default(text)",
    ],
    ['const require = createRequire(import.meta.url);', ''],
    // Touching process.stdout builds a stream, and makes a wrapped command's pipe non-blocking.
    ["typeof process.stdout.columns !== 'undefined' ? process.stdout.columns : null", 'null'],
  ],
  // Its constructor would search the disk for a package.json to take a version from.
  'lib/yargs-factory.js': [['        yargs.version();\n', '']],
};

export const leanStartUp = {
  name: 'lean-start-up',
  setup(build) {
    build.onResolve({ filter: new RegExp(`^(${SET_APART.join('|')})$`) }, ({ path }) => ({
      path: `./${fileFor(path)}.cjs`,
      external: true,
    }));

    for (const [file, edits] of Object.entries(YARGS_EDITS)) {
      build.onLoad({ filter: new RegExp(`/node_modules/yargs/.*${file}$`) }, ({ path }) => {
        let contents = readFileSync(path, 'utf8');
        for (const [piece, replacement] of edits) {
          if (!contents.includes(piece)) throw new Error(`${path} no longer has: ${piece}`);
          contents = contents.replace(piece, replacement);
        }
        return { contents };
      });
    }

    // proper-lockfile's synchronous calls gain nothing from graceful-fs, which patches all of node:fs.
    build.onResolve({ filter: /^graceful-fs$/ }, () => ({ path: 'node:fs', external: true }));
  },
};
