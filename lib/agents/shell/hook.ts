/** The hook's part in giving an agent's shell its session's variables. */
import { join } from 'node:path';
import type { Call } from '../../access/call.js';
import { kindOfAgent } from '../../base/agent-variables.js';
import { attempt } from '../../base/debug.js';
import { messageOf } from '../../base/errors.js';
import type { Environment } from '../../base/programs.js';
import { Deadline, until } from '../../base/time.js';
import { configPath } from '../../config/config.js';
import { agentOfHook } from '../hook-agent.js';
import type { HookInput } from '../hook-input.js';
import type { Unwrapped } from '../unwrapped.js';
import { usesOwnShell } from './codex-transcript.js';
import { deliverAtSessionStart, forgetShellOf } from './delivery.js';
import { forgetPrepared, notePrepared } from './prepared.js';
import { prepareSession } from './session-variables.js';
import { shellFilePath, writeShellFile } from './shell-file.js';
import { type LineInput, leftUnconfined, needsKeeper } from './verdict.js';

const TRANSCRIPT_MS = 300;
const NOT_KEPT = "device-lease: this session's scripts are not kept to its device";

/** Only these sessions' shells read our file. The name is also that of a folder. */
function sessionWithShell(input: HookInput, env: Environment): string | undefined {
  const agent = agentOfHook(input, env);
  return agent && /^(claude|codex|gemini):[\w.-]+$/.test(agent) ? agent : undefined;
}

/** Resolves to what the user should be told, if anything. */
export async function startShell(input: HookInput, { env, cwd }: Call): Promise<string | undefined> {
  try {
    forgetPrepared(input, env);
    deliverAtSessionStart(input, env);
  } catch (error) {
    return `${NOT_KEPT}: ${messageOf(error)}`;
  }
  // A colleague's init cannot give Gemini CLI its line, so this is where the user learns of it.
  const obstacle =
    env.GEMINI_SESSION_ID && (await import('./gemini.js')).geminiObstacle(input.cwd ?? cwd, env);
  return obstacle ? `${NOT_KEPT}: ${obstacle.message}. ${obstacle.fix}` : undefined;
}

export function endShell(input: HookInput, { env }: Call): void {
  attempt("forgetting a session's shell", () => {
    const agent = sessionWithShell(input, env);
    forgetPrepared(input, env);
    if (agent) forgetShellOf(agent, input, env);
  });
}

/** Leaves the variables for a line that is about to run. Resolves to the part of `unwrapped` that they will not confine. */
export async function prepareShell(
  input: LineInput,
  unwrapped: Unwrapped | undefined,
  call: Call,
): Promise<Unwrapped | undefined> {
  const { line, cwd } = input;
  const { env } = call;
  try {
    const agent = sessionWithShell(input, env);
    if (!agent) return unwrapped;
    writeShellFile(env);
    const codex = kindOfAgent(agent) === 'codex' ? await import('./codex.js') : undefined;
    if (codex) (await import('./users-files.js')).keepUsersFile(agent, env);
    // A wrapper's variables are there already. Behind a lease's socket, the shell file asks `env` for them.
    if (env.MOBILE_DEVICE_RUN || env.MOBILE_DEVICE_SOCKET) return unwrapped;
    const { gate, file } = await prepareSession(
      { ...call.context, cwd },
      agent,
      needsKeeper(line, unwrapped),
    );
    const prepared = {
      owner: { ...gate.owner, agent },
      gate: { folder: gate.folder },
      registry: call.context.registry.location,
      hasSettings: !codex?.codexObstacle(cwd, env),
      files: [
        ...[file, shellFilePath(env), join(gate.folder, 'port'), configPath(env)],
        ...(codex?.codexSettingsFiles(cwd, env) ?? []),
      ],
    };
    notePrepared(input, env, prepared);
    if (codex && unwrapped && prepared.hasSettings)
      await until(new Deadline(TRANSCRIPT_MS), () => usesOwnShell(input) !== undefined, { everyMs: 10 });
    return leftUnconfined(input, unwrapped, prepared, env);
  } catch (error) {
    call.notify(`the shell's variables could not be prepared: ${messageOf(error)}`);
    return unwrapped;
  }
}
