/** Gets the shell file to an agent's commands, and tells whether it has got there. In doubt it has not. */
import { appendFileSync, existsSync, lstatSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { kindOfAgent } from '../../base/agent-variables.js';
import { attempt } from '../../base/debug.js';
import { namesIn } from '../../base/files.js';
import type { Environment } from '../../base/programs.js';
import { quote } from '../../base/text.js';
import type { HookInput } from '../hook-input.js';
import { leadsToShellFile } from './bash-env.js';
import { usesOwnShell } from './codex-transcript.js';
import {
  CLOSING_LINES,
  sessionsFolder,
  shellFilePath,
  writeIfChanged,
  writeShellFile,
} from './shell-file.js';

const KEPT_MS = 30 * 86_400_000;

/** An agent reads its settings as a session starts, so only one whose start we saw can have ours. */
function startNote(env: Environment, sessionId = ''): string {
  return join(sessionsFolder(env), `started-${encodeURIComponent(sessionId).slice(0, 200)}`);
}

function linesForClaude(env: Environment): string {
  const file = quote(shellFilePath(env));
  return `\nif [ -r ${file} ]; then device_lease_agent=claude; . ${file}; else\n    ${CLOSING_LINES}\nfi\n`;
}

export function deliverAtSessionStart({ session }: HookInput, env: Environment): void {
  const sessionId = session?.id;
  writeShellFile(env);
  const { CLAUDE_ENV_FILE: file = '' } = env;
  if (file && !hasClaudesLines(file, env)) appendFileSync(file, linesForClaude(env));
  rmSync(startNote(env, sessionId), { force: true });
  writeIfChanged(startNote(env, sessionId), file);
  forgetOldSessions(sessionsFolder(env));
}

function hasClaudesLines(file: string, env: Environment): boolean {
  return existsSync(file) && readFileSync(file, 'utf8').includes(linesForClaude(env));
}

/** A later process may get the session's pid, and its scripts must not be taken for that session's. */
export function forgetShellOf(agent: string, { session }: HookInput, env: Environment): void {
  rmSync(join(sessionsFolder(env), agent), { recursive: true, force: true });
  rmSync(startNote(env, session?.id), { force: true });
}

/** For sessions that were killed. The hook writes a session's variables again if it is still in use. */
function forgetOldSessions(folder: string): void {
  for (const path of namesIn(folder).map((name) => join(folder, name)))
    attempt('forgetting an old session', () => {
      if (!path.endsWith('.sh') && Date.now() - lstatSync(path).mtimeMs > KEPT_MS)
        rmSync(path, { recursive: true });
    });
}

/** Whether the command that the hook is asked about will have read the shell file, if the agent's settings are right. */
export function readsShellFile(agent: string, input: HookInput, env: Environment): boolean {
  const kind = kindOfAgent(agent);
  // Gemini CLI gives its hooks the same variables as its commands.
  if (kind === 'gemini') return leadsToShellFile(env.BASH_ENV, env);
  const note = startNote(env, input.session?.id);
  if (input.tool !== 'Bash' || !input.session?.id || !existsSync(note)) return false;
  return kind === 'claude' ? hasClaudesLines(readFileSync(note, 'utf8'), env) : usesOwnShell(input) === true;
}
