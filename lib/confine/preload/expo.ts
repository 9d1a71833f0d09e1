/**
 * Loaded into Node programs that get the worktree's Metro port. `expo run` ignores RCT_METRO_PORT unless it starts Metro
 * itself, and builds for 8081. No shim reaches it inside `npm run`, and it refuses `--port` beside `--no-bundler`.
 */
import { rewriteStarts } from './spawning.js';

const port = process.env.RCT_METRO_PORT;
const [, program = '', verb = '', ...flags] = process.argv;
const isExpo = /(^|\/)(expo|expo\/bin\/cli|@expo\/cli\/build\/bin\/cli)$/.test(program);

if (
  port &&
  isExpo &&
  /^run(:android|:ios)?$/.test(verb) &&
  !flags.some((flag) => /^(-p|--port)(=|$)/.test(flag))
) {
  if (!flags.includes('--no-bundler')) process.argv.push('--port', port);
  else
    rewriteStarts(({ args, env }) => ({
      args: args.map((word) => word.replace(/(?<=^-PreactNativeDevServerPort=)8081$/, port)),
      ...(env.RCT_METRO_PORT === '8081' && { env: { RCT_METRO_PORT: port } }),
    }));
}
