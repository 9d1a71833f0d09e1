/** The hook's part in giving an agent's shell its session's variables. */
import type { Call } from '../../access/call.js';
import { messageOf } from '../../base/errors.js';
import { gateFolder } from '../../confine/gate/places.js';
import { resolveNamedOwner } from '../../lease/selection.js';
import type { HookInput } from '../hook-input.js';
import { agentOfHook } from '../sessions.js';
import { findUnwrapped, type Unwrapped } from '../unwrapped.js';
import { deliverAtSessionStart, readsShellFile } from './delivery.js';
import { forgetPrepared, notePrepared } from './prepared.js';
import { prepareSession } from './session-variables.js';
import { writeShellFile } from './shell-file.js';
import { keepUsersFile } from './users-files.js';

/** A sandbox cannot start a keeper, and these commands go through one there even before the session has a lease. */
const NEEDS_KEEPER = /\badb\b|\bdevice-lease +(acquire|release|status|list|doctor)\b/;

/** Resolves to what the user should be told, if anything. */
export async function startShell(input: HookInput, { env, cwd }: Call): Promise<string | undefined> {
  try {
    forgetPrepared(input, env);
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
    await prepareSession({ ...call.context, cwd }, agent, unwrapped !== undefined || NEEDS_KEEPER.test(line));
    const owner = resolveNamedOwner(
      { ...call.context, cwd, env: { ...env, MOBILE_DEVICE_AGENT: agent } },
      {},
    );
    notePrepared(input, env, {
      owner,
      gateFolder: gateFolder(env, { owner, slot: 0 }),
      registry: call.context.registry.location,
    });
    if (!unwrapped || !(await readsShellFile(agent, input, cwd, env))) return unwrapped;
    const { isConfinedByVariables } = await import('./confined.js');
    return findUnwrapped(line, cwd, (leaf) => isConfinedByVariables(leaf, line));
  } catch (error) {
    call.notify(`the shell's variables could not be prepared: ${messageOf(error)}`);
    return unwrapped;
  }
}
