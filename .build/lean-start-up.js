// Takes work out of the commands' start-up that their packages do at import and that we rarely or never need.
// The library's bundle is left alone.

/** Evaluated on first use, which esbuild does for whatever is `require`d. */
const lazily = (path) => `export default (...args) => require(${JSON.stringify(path)}).default(...args);`;

// Only help text is measured and laid out. string-width builds a segmenter and large patterns at import.
const DEFERRED = /^(string-width|cliui)$/;

export const leanStartUp = {
  name: 'lean-start-up',
  setup(build) {
    build.onResolve({ filter: DEFERRED }, async ({ path, kind, resolveDir, importer }) => {
      if (!importer.includes('/node_modules/yargs/')) return undefined;
      return { path: (await build.resolve(path, { kind, resolveDir })).path, namespace: 'deferred' };
    });
    build.onLoad({ filter: /./, namespace: 'deferred' }, ({ path }) => ({
      contents: lazily(path),
      resolveDir: '/',
    }));

    // proper-lockfile's synchronous calls gain nothing from graceful-fs, which patches all of node:fs.
    build.onResolve({ filter: /^graceful-fs$/ }, () => ({ path: 'node:fs', external: true }));
  },
};
