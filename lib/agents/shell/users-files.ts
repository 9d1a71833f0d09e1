/** Loads the user's own file in a command's shell, where the setting that names ours has taken its place. */
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { kindOfAgent } from '../../base/agent-variables.js';
import type { Environment } from '../../base/programs.js';
import { quote, quoteCommand } from '../../base/text.js';
import { homeOf } from '../place.js';
import { expandedPath, readSettings } from './bash-env.js';
import { sessionsFolder, shellFilePath, USERS_FILE, writeIfChanged } from './shell-file.js';

/**
 * Prints the lines of shell for a file of variables, as Gemini CLI would load it. It runs for each command, since the
 * values are secrets, and must not be copied into a file of ours.
 */
const PRINT_VARIABLES = `
const file = process.argv[1];
const text = fs.readFileSync(file, 'utf8').replace(/^\\ufeff/, '');
for (const [name, value] of Object.entries(util.parseEnv(text)))
  if (/^[A-Za-z_]\\w*$/.test(name) && !(name in process.env) && (file.includes('.gemini') || !/^DEBUG(_MODE)?$/.test(name)))
    console.log('export %s=%s', name, "'" + value.replaceAll("'", "'\\\\''") + "'");`;

export async function keepUsersFile(agent: string, cwd: string, env: Environment): Promise<void> {
  const kind = kindOfAgent(agent);
  if (kind === 'claude') return;
  const line = await (kind === 'codex' ? usersBashEnv(env) : hiddenVariables(cwd, env));
  const path = join(sessionsFolder(env), agent, USERS_FILE);
  if (line) writeIfChanged(path, `${line}\n`);
  else rmSync(path, { force: true });
}

/** A hook has Codex's own variables, without those that its settings give to commands. */
async function usersBashEnv(env: Environment): Promise<string | undefined> {
  const config = join(env.CODEX_HOME || join(homeOf(env), '.codex'), 'config.toml');
  const hasOwn = /BASH_ENV(?!.{0,80}device-lease)/.test(readSettings(config));
  const value = (hasOwn && (await import('./codex.js')).usersBashEnvInCodex(config)) || env.BASH_ENV;
  const path = value && expandedPath(value, env);
  return path && path !== shellFilePath(env) ? `[ ! -f ${quote(path)} ] || . ${quote(path)}` : undefined;
}

async function hiddenVariables(cwd: string, env: Environment): Promise<string | undefined> {
  const { fileHiddenFromGemini, settingsOfGemini } = await import('./gemini.js');
  const folder = env.GEMINI_PROJECT_DIR ?? cwd;
  const file = fileHiddenFromGemini(folder, env);
  // With any of these, the user has asked that commands do not get such variables.
  if (
    !file ||
    env.GITHUB_SHA ||
    /ignoreLocalEnv|environmentVariableRedaction/.test(settingsOfGemini(folder, env))
  )
    return undefined;
  return `eval "$(${quoteCommand([process.execPath, '-e', PRINT_VARIABLES, file])})"`;
}
