// The Redis client defines a method for each of some 850 commands, in each of several classes, and that takes longer than
// all the rest of a tap. We send every command as words, so the commands' copy of it is built without them.
const REPLACEMENTS = {
  // No cluster, sentinel or pool.
  'index.js': "exports.createClient = require('./lib/client').default.create;",
  // The client's own login uses this one.
  'lib/commands/index.js':
    "exports.__esModule = true; exports.default = { AUTH: require('./AUTH').default };",
  // It tells which commands block or may be cached. None of ours does.
  'lib/command-metadata/command-metadata-data.js': 'exports.COMMAND_METADATA = {};',
};

export const leanRedis = {
  name: 'lean-redis',
  setup(build) {
    const unused = new Set(Object.keys(REPLACEMENTS));
    for (const [file, contents] of Object.entries(REPLACEMENTS)) {
      build.onLoad({ filter: new RegExp(`/node_modules/@redis/client/dist/${file}$`) }, () => {
        unused.delete(file);
        return { contents };
      });
    }
    build.onEnd(() => ({
      errors: [...unused].map((file) => ({ text: `@redis/client no longer has ${file}` })),
    }));
  },
};
