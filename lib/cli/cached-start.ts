/**
 * Starts a command's bundle from V8's compiled code, which saves a third of a short command's time. The first
 * run on each version of Node writes that code beside the bundle. Node 20 has no such cache of its own.
 */
import { accessSync, constants, existsSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { Script } from 'node:vm';

/** `bundle` holds a function expression, and has its content's hash in its name: V8 compares only lengths. */
export function startBundle(bundle: string, require: NodeJS.Require): void {
  const source = readFileSync(bundle, 'utf8');
  const cache = `${bundle}.${process.version}-${process.arch}.cache`;
  const cachedData = existsSync(cache) ? readFileSync(cache) : compile(source, bundle, cache, require);
  new Script(source, { filename: bundle, cachedData }).runInThisContext()(require, bundle);
}

function compile(source: string, bundle: string, cache: string, require: NodeJS.Require): Buffer | undefined {
  const draft = `${cache}.${process.pid}`;
  try {
    accessSync(dirname(cache), constants.W_OK);
  } catch {
    return undefined;
  }
  // Every function, not just those that this run happens to call.
  const { setFlagsFromString } = require('node:v8') as typeof import('node:v8');
  setFlagsFromString('--no-lazy');
  const script = new Script(source, { filename: bundle });
  setFlagsFromString('--lazy');
  const code = script.createCachedData();
  try {
    writeFileSync(draft, code, { flush: true });
    renameSync(draft, cache);
  } catch {
    rmSync(draft, { force: true });
  }
  return code;
}
