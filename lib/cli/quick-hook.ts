/**
 * The hook runs before every command of an agent. Once a session's shell is prepared, nearly every line needs nothing
 * done and is let through. This answers for those, from a script that is far smaller than the commands'. Wherever it does
 * not exit, `device-lease hook` starts as usual.
 */
import { agentOfHook, parentOfHook } from '../agents/hook-agent.js';
import { DEVICE_COMMAND, readHookInput, readHookText } from '../agents/hook-input.js';
import { mayHaveLease, seemsToHaveKeeper, stillPrepared } from '../agents/shell/prepared.js';
import { leftUnconfined, needsKeeper } from '../agents/shell/verdict.js';
import { findUnwrapped } from '../agents/unwrapped.js';
import type { Environment } from '../base/programs.js';
import { isGateServed } from '../confine/gate/keeper-record.js';
import { renewSessionNote } from '../lease/agents/notes.js';

const MAX_LINE_LENGTH = 2 ** 16;

function letsThrough(env: Environment): boolean {
  const input = readHookInput(readHookText());
  const { line, cwd } = input;
  if (!line || !cwd || line.length > MAX_LINE_LENGTH) return false;
  const prepared = stillPrepared(input, env);
  if (!prepared) return false;
  const unwrapped = findUnwrapped(line, cwd);
  const namesDevice = DEVICE_COMMAND.test(line);
  if (!unwrapped && !namesDevice) return seemsToHaveKeeper(prepared) || !mayHaveLease(prepared);
  const { agent, id } = prepared.owner;
  return (
    agentOfHook(input, env) === agent &&
    (isGateServed(prepared.gate) || !(needsKeeper(line, unwrapped) || mayHaveLease(prepared))) &&
    !leftUnconfined({ ...input, line, cwd }, unwrapped, prepared, env) &&
    (!namesDevice || renewSessionNote(env, agent, { worktree: id, parentAgent: parentOfHook(input, agent) }))
  );
}

try {
  if (!process.env.MOBILE_DEVICE_DEBUG && letsThrough(process.env)) process.exit(0);
} catch {
  // If the cause matters, the command meets it again and reports it.
}
