/** The process that an agent's lease ends with, should the agent be killed. */
import { kindOfAgent } from '../../base/agent-variables.js';
import { type ProcessRef, processStatus, refTo } from '../../processes/process-ref.js';
import { type ProcessId, processTable } from '../../processes/table.js';
import { scopeOn, viewProcesses } from '../../processes/view.js';
import type { Context } from '../context.js';
import { kindOfProgram, nearestAgentProcess } from './calling-agent.js';
import { readAgentNote } from './notes.js';

/** A sandbox hides the agent from its commands, but not from its hook, whose note then says which process it is. */
export function agentProcess({ env, name, callerPid }: Context, agent: string): ProcessRef | undefined {
  const seen = visibleProcess(agent, callerPid);
  if (seen) return refTo(seen, scopeOn(name));
  const noted = readAgentNote(env, 'session', agent)?.process;
  return noted && processStatus(viewProcesses(name), noted) !== 'gone' ? noted : undefined;
}

function visibleProcess(agent: string, callerPid: number | undefined): ProcessId | undefined {
  const kind = kindOfAgent(agent);
  if (kind === 'codex') return nearestAgentProcess([kind], callerPid)?.process;
  const pid = /:(\d{1,9})$/.exec(agent)?.[1];
  const found = pid === undefined ? undefined : processTable.get(Number(pid));
  // In another pid namespace, that number may be any program's.
  return found && kindOfProgram(found.args ?? processTable.arguments(found.pid)) === kind ? found : undefined;
}
