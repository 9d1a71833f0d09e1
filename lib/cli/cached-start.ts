/**
 * Starts a command's bundle from V8's compiled code, which saves a third of a short command's time. Node 20 has no
 * such cache of its own. Loading code costs time too, so each subcommand keeps just what its first good run needed.
 */
import {
  accessSync,
  constants,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { Script } from 'node:vm';

/** `bundle` is ASCII, holds a function expression, and has its content's hash in its name: V8 compares only lengths. */
export function startBundle(bundle: string, subcommands: string[], require: NodeJS.Require): void {
  const [, , word = '', ...rest] = process.argv;
  const name = `${basename(bundle)}.${subcommands.includes(word) ? word : 'main'}.${process.version}-${process.arch}.cache`;
  const { HOME, XDG_CACHE_HOME = HOME && join(HOME, '.cache') } = process.env;
  const places = [dirname(bundle), ...(XDG_CACHE_HOME ? [join(XDG_CACHE_HOME, 'device-lease')] : [])].map(
    (folder) => join(folder, name),
  );
  const cache = places.find(existsSync);
  const script = new Script(readFileSync(bundle, 'latin1'), {
    filename: bundle,
    cachedData: cache ? readFileSync(cache) : undefined,
  });
  if (
    !cache &&
    ![word, ...rest].some((each) => /^(-h|--help|--version|--(get-yargs-)?completions?)$/.test(each))
  )
    process.once('exit', (status) => status === 0 && places.some((place) => save(place, script)));
  standInForDeletedFolder();
  script.runInThisContext()(require, bundle);
}

function save(cache: string, script: Script): boolean {
  const draft = `${cache}.${process.pid}`;
  try {
    mkdirSync(dirname(cache), { recursive: true, mode: 0o700 });
    accessSync(dirname(cache), constants.W_OK);
  } catch {
    return false;
  }
  try {
    writeFileSync(draft, script.createCachedData(), { flush: true });
    renameSync(draft, cache);
  } catch {
    rmSync(draft, { force: true });
  }
  return true;
}

/** yargs asks for the current folder as it loads, and a token must still work from a worktree that is gone. */
function standInForDeletedFolder(): void {
  try {
    process.cwd();
  } catch {
    process.cwd = () => process.env.PWD ?? '/deleted';
  }
}
