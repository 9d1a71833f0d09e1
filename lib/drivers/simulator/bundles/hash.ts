import { createHash } from 'node:crypto';
import { createReadStream, lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { throwIfAborted } from '../../../base/errors.js';
import type { AppBuild } from '../../apps.js';

const SMALL_BYTES = 2 ** 18;

/** Of every file with its name. The executable alone would miss a new script bundle or a debug build's library. */
export async function hashBundle(folder: string, signal: AbortSignal): Promise<string> {
  const hash = createHash('sha256');
  for (const name of readdirSync(folder, { recursive: true, encoding: 'utf8' }).sort()) {
    const file = lstatSync(join(folder, name));
    if (!file.isFile()) continue;
    hash.update(`${name}\0${file.size}\0`);
    // Most of an app's files are small, and a stream for each would cost more than the hashing.
    if (file.size <= SMALL_BYTES) hash.update(readFileSync(join(folder, name)));
    else for await (const chunk of createReadStream(join(folder, name), { signal })) hash.update(chunk);
    await setImmediate();
    throwIfAborted(signal);
  }
  return hash.digest('hex');
}

/** Whether a bundle is the installed one, also in what the hash leaves out: links, empty folders and what may be executed. */
export async function isSameBundle(
  folder: string,
  installed: AppBuild,
  signal: AbortSignal,
): Promise<boolean> {
  return (
    layoutOf(folder) === layoutOf(installed.stamp) && (await hashBundle(folder, signal)) === installed.sha256
  );
}

function layoutOf(folder: string): string {
  const names = readdirSync(folder, { recursive: true, encoding: 'utf8' }).sort();
  return JSON.stringify(
    names.map((name) => {
      const entry = lstatSync(join(folder, name));
      if (entry.isSymbolicLink()) return [name, readlinkSync(join(folder, name))];
      return entry.isFile() ? [name, entry.size, entry.mode & 0o100] : [name];
    }),
  );
}
