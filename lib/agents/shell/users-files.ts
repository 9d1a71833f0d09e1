/** Loads the user's own BASH_ENV in Codex's commands, where the project's setting that names ours has taken its place. */
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Environment } from '../../base/programs.js';
import { quote } from '../../base/text.js';
import { expandedPath } from './bash-env.js';
import { usersBashEnvInCodex } from './codex.js';
import { sessionsFolder, shellFilePath, USERS_FILE, writeIfChanged } from './shell-file.js';

export function keepUsersFile(agent: string, env: Environment): void {
  // A hook has Codex's own variables, without those that its settings give to commands.
  const value = usersBashEnvInCodex(env) || env.BASH_ENV;
  const users = value && expandedPath(value, env);
  const path = join(sessionsFolder(env), agent, USERS_FILE);
  if (users && users !== shellFilePath(env))
    writeIfChanged(path, `[ ! -f ${quote(users)} ] || . ${quote(users)}\n`);
  else rmSync(path, { force: true });
}
