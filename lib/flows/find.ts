/** The flows of a suite. */
import { readdirSync, statSync } from 'node:fs';
import { join, normalize, resolve } from 'node:path';
import type { Call } from '../access/call.js';
import { errnoOf, messageOf, usageError } from '../base/errors.js';
import { signalChecks } from './signal-checks.js';

const MAX_FLOWS = 10_000;

/** Each once, as the caller would name it. Links to folders are not followed, so there is no loop. */
export async function findFlows(paths: string[], { cwd, signal }: Call): Promise<string[]> {
  const checkSignal = signalChecks(signal);
  const found = new Map<string, string>();
  const { compare } = new Intl.Collator('en', { numeric: true });
  const add = (file: string): void => {
    if (found.set(resolve(cwd, file), file).size > MAX_FLOWS)
      throw usageError(`there are over ${MAX_FLOWS} flows`, 'Run a part of them at a time.');
  };
  const search = async (folder: string): Promise<void> => {
    await checkSignal();
    const entries = reading(folder, () => readdirSync(resolve(cwd, folder), { withFileTypes: true }));
    for (const entry of entries.sort((a, b) => compare(a.name, b.name))) {
      // Editors and macOS leave hidden copies beside a file.
      if (entry.name.startsWith('.') || entry.name === 'node_modules') continue;
      if (entry.isDirectory()) await search(join(folder, entry.name));
      else if (/\.flow$/i.test(entry.name)) add(join(folder, entry.name));
    }
  };
  for (const path of paths) {
    if (reading(path, () => statSync(resolve(cwd, path))).isDirectory()) await search(path);
    else add(normalize(path));
  }
  if (found.size > 0) return [...found.values()];
  throw usageError(`there is no .flow file in ${paths.join(', ')}`, 'Name a folder that has some.');
}

function reading<T>(path: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    const reason = errnoOf(error) === 'ENOENT' ? 'no such file or folder' : messageOf(error);
    throw usageError(`cannot read ${path}: ${reason}`, 'Check the path and its permissions.');
  }
}
