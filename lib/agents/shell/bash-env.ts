/** bash reads the one file that BASH_ENV names. Where that is a file of the user's, it has to read ours. */
import { existsSync } from 'node:fs';
import { attempt } from '../../base/debug.js';
import { readUserFile } from '../../base/files.js';
import type { Environment } from '../../base/programs.js';
import { homeOf } from '../place.js';
import { SHELL_FILE_IN_HOME, shellFilePath } from './shell-file.js';

/** The settings of an agent that cannot be read give us no variables, and the agent reports them itself. */
export function readSettings(path: string): string {
  return (
    (existsSync(path) && attempt("reading an agent's settings", () => readUserFile(path, 2 ** 22))) || ''
  );
}

/** The path as bash expands it, as far as variables go. */
export function expandedPath(value: string, env: Environment): string {
  return value
    .replace(/^~(?=\/)/, () => homeOf(env))
    .replace(
      /\$(?:(\w+)|\{(\w+)\})/g,
      (_, bare?: string, braced?: string) => env[bare ?? braced ?? ''] ?? '',
    );
}

export function hasLineForShellFile(path: string): boolean {
  return readSettings(path)
    .split('\n')
    .some((line) => line.includes(SHELL_FILE_IN_HOME) && !line.trimStart().startsWith('#'));
}

export function leadsToShellFile(bashEnv: string | undefined, env: Environment): boolean {
  const path = expandedPath(bashEnv ?? '', env);
  return path === shellFilePath(env) || (path.startsWith('/') && hasLineForShellFile(path));
}
