/** The hook's part in giving an agent's shell its session's variables. */
import type { Call } from '../../access/call.js';
import { messageOf } from '../../base/errors.js';
import type { Environment } from '../../base/programs.js';
import { nearestAgentProcess } from '../../lease/agents/calling-agent.js';
import type { HookInput } from '../hook-input.js';
import { findUnwrapped, type Unwrapped } from '../unwrapped.js';
import { deliverAtSessionStart, readsShellFile } from './delivery.js';
import { prepareSession } from './session-variables.js';
import { writeShellFile } from './shell-file.js';
import { keepUsersFile } from './users-files.js';

/** Resolves to what the user should be told, if anything. */
export async function startShell(input: HookInput, { env, cwd }: Call): Promise<string | undefined> {
  try {
    deliverAtSessionStart(input, env);
  } catch (error) {
    return `device-lease: this session's scripts are not kept to its device: ${messageOf(error)}`;
  }
  const obstacle =
    env.GEMINI_SESSION_ID && (await import('./gemini.js')).hiddenFileObstacle(input.cwd ?? cwd, env);
  return obstacle ? `device-lease: ${obstacle.message}. ${obstacle.fix}` : undefined;
}

/** Leaves the variables for a line that is about to run. Resolves to the part of `unwrapped` that they will not confine. */
export async function prepareShell(
  input: HookInput & { line: string; cwd: string },
  unwrapped: Unwrapped | undefined,
  call: Call,
): Promise<Unwrapped | undefined> {
  const { line, cwd } = input;
  const { env } = call;
  try {
    const agent = agentOfHook(input, env);
    if (!agent || !/^(claude|codex|gemini):[\w.-]+$/.test(agent)) return unwrapped;
    writeShellFile(env);
    await keepUsersFile(agent, cwd, env);
    // A wrapper's variables are there already. Behind a lease's socket, the shell file asks `env` for them.
    if (env.MOBILE_DEVICE_RUN || env.MOBILE_DEVICE_SOCKET) return unwrapped;
    await prepareSession({ ...call.context, cwd }, agent, unwrapped !== undefined || /\badb\b/.test(line));
    if (!unwrapped || !(await readsShellFile(agent, input, cwd, env))) return unwrapped;
    const { isConfinedByVariables } = await import('./confined.js');
    return findUnwrapped(line, cwd, (leaf) => isConfinedByVariables(leaf, line));
  } catch (error) {
    call.notify(`the shell's variables could not be prepared: ${messageOf(error)}`);
    return unwrapped;
  }
}

function agentOfHook({ session }: HookInput, env: Environment): string | undefined {
  if (env.GEMINI_SESSION_ID === session?.id)
    return `gemini:${nearestAgentProcess(['gemini'])?.process.pid ?? ''}`;
  if (env.CLAUDE_CODE_SESSION_ID === session?.id) return `claude:${env.CLAUDE_PID ?? ''}`;
  return `codex:${session?.subAgentId ?? session?.id}`;
}
