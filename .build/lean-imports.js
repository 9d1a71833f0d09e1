/** Takes the cost out of the two packages that every command imports. */
export const leanImports = {
  name: 'lean-imports',
  setup(build) {
    // It does not say that it may be left out where nothing of it is used.
    build.onResolve({ filter: /^fastest-levenshtein$/ }, async ({ resolveDir, kind }) => ({
      ...(await build.resolve('fastest-levenshtein/esm/mod.js', { resolveDir, kind })),
      sideEffects: false,
    }));
    // For a default import, esbuild would copy each property of Node's module, and `process` has a hundred.
    build.onResolve({ filter: /^node:/ }, ({ path, importer }) =>
      importer.endsWith('/env-paths/index.js') ? { path, namespace: 'whole' } : undefined,
    );
    build.onLoad({ filter: /./, namespace: 'whole' }, ({ path }) => ({
      contents: `export default ${path === 'node:process' ? 'process' : `require('${path}')`};`,
    }));
  },
};
