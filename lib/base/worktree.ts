import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';

export function worktreeOf(start: string): string {
  for (let folder = start; folder !== dirname(folder); folder = dirname(folder)) {
    if (hasRepository(folder)) return folder;
  }
  return start;
}

/** An agent's sandbox leaves an empty `.git` folder in each of its writable roots. A linked worktree's `.git` is a file. */
function hasRepository(folder: string): boolean {
  const path = join(folder, '.git');
  try {
    return readdirSync(path).length > 0;
  } catch {
    return existsSync(path);
  }
}
