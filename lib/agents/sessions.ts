/** Follows agents' sessions through their hooks: who is calling, from where, and when a session ends. */
import type { Call } from '../access/call.js';
import { agentsInVariables, kindOfAgent } from '../base/agent-variables.js';
import { messageOf } from '../base/errors.js';
import type { Environment } from '../base/programs.js';
import { agentProcess } from '../lease/agents/agent-process.js';
import { callingAgent, nearestAgentProcess } from '../lease/agents/calling-agent.js';
import { readAgentNote, removeAgentNote, writeAgentNote } from '../lease/agents/notes.js';
import type { Context } from '../lease/context.js';
import { resolveOwner } from '../lease/selection.js';
import { DEVICE_COMMAND, type HookInput } from './hook-input.js';

/** The session that a hook runs for, under the name that its commands give it. Undefined if the input names none. */
export function agentOfHook(
  { isCursor, session: { id, subAgentId } = {} }: HookInput,
  env: Environment,
): string | undefined {
  if (env.MOBILE_DEVICE_AGENT?.trim()) return callingAgent(env);
  if (isCursor) return 'cursor';
  const claude = agentsInVariables(env).find((agent) => kindOfAgent(agent) === 'claude');
  if (id && id === env.CLAUDE_CODE_SESSION_ID) return claude;
  // Codex sets no variable for its hooks, which may have those of an agent that started it.
  const isGemini = Boolean(env.GEMINI_SESSION_ID || env.GEMINI_CLI);
  const kinds = [...(isGemini ? ['gemini'] : []), ...(claude ? ['claude'] : [])];
  const nearest = kinds.length > 0 ? nearestAgentProcess([...kinds, 'codex']) : undefined;
  const kind = nearest?.kind ?? kinds[0];
  if (kind === 'gemini') return nearest ? `gemini:${nearest.process.pid}` : kind;
  if (kind === 'claude') return claude;
  return id && `codex:${subAgentId ?? id}`;
}

/** A failure here is told, and does not keep the hook from judging the line. */
export async function followSession(input: HookInput, call: Call): Promise<void> {
  const { line = '', cwd = call.cwd, hasEnded, session: { id, subAgentId, start, toolCallId } = {} } = input;
  if (!hasEnded && !start && !toolCallId && !DEVICE_COMMAND.test(line)) return;
  try {
    const agent = agentOfHook(input, call.env);
    if (toolCallId) return writeAgentNote(call.env, 'call', toolCallId, { agent, cwd });
    if (!agent) return;
    const noteId = agent === 'cursor' ? `cursor:${id}` : agent;
    if (hasEnded) await (await import('./session-end.js')).releaseAtSessionEnd(agent, noteId, call);
    // A resumed session has a new process, and a new one may have an old one's pid.
    else if (start === 'startup' || start === 'resume') removeAgentNote(call.env, 'session', noteId);
    else if (!start || (start === 'clear' && kindOfAgent(agent) === 'codex'))
      noteSession(
        { ...call.context, cwd },
        { id: noteId, agent, parentAgent: agent === `codex:${subAgentId}` ? `codex:${id}` : undefined },
      );
  } catch (error) {
    call.notify(`the agent's session could not be followed: ${messageOf(error)}`);
  }
}

export function noteSession(
  context: Context,
  session: { id: string; agent: string; parentAgent?: string },
): void {
  const now = Date.now();
  const earlier = readAgentNote(context.env, 'session', session.id);
  writeAgentNote(context.env, 'session', session.id, {
    ...earlier,
    ...session,
    worktree: resolveOwner(context, {}).owner,
    process: agentProcess(context, session.agent),
    firstAt: earlier?.firstAt ?? now,
    lastAt: now,
  });
}
