/** Who makes a tool call. One server may serve several sessions and sub-agents, each in a worktree of its own. */
import { agentsInVariables, kindOfAgent } from '../base/agent-variables.js';
import type { Environment } from '../base/programs.js';
import { worktreeOf } from '../base/worktree.js';
import { callingAgent, nearestAgentProcess } from '../lease/agents/calling-agent.js';
import { readAgentNote, removeAgentNote } from '../lease/agents/notes.js';

export interface ToolCaller {
  /** Undefined for a host that we do not know, whose lease is the worktree's. */
  agent?: string;
  /** Only Claude Code tells, through its hook. */
  worktree?: string;
}

export class ToolCallers {
  readonly #env: Environment;
  #host: { agent?: string } | undefined;

  constructor(env: Environment) {
    this.#env = env;
  }

  /** `meta` is the call's `_meta`, and `client` is the name under which the host connected. */
  of(meta: Record<string, unknown> | undefined, client = ''): ToolCaller {
    const env = this.#env;
    const { threadId, 'claudecode/toolUseId': callId } = meta ?? {};
    const note = typeof callId === 'string' ? readAgentNote(env, 'call', callId) : undefined;
    if (note) removeAgentNote(env, 'call', callId as string);
    const worktree = note && worktreeOf(note.cwd);
    if (env.MOBILE_DEVICE_AGENT?.trim()) return { agent: callingAgent(env), worktree };
    // Another host may have threads too, of which its shell knows nothing.
    if (typeof threadId === 'string' && threadId && /^(codex|$)/i.test(client))
      return { agent: `codex:${threadId}` };
    if (note?.agent) return { agent: note.agent, worktree };
    this.#host ??= { agent: hostAgent(env, client) };
    return { ...this.#host, worktree };
  }
}

/** A server's variables may be stale, or those of an agent that started its host, so the host's own process comes first. */
function hostAgent(env: Environment, client: string): string | undefined {
  const kind = /^(claude(?=-code)|gemini|cursor)/i.exec(client)?.[0].toLowerCase();
  if (kind === undefined) return callingAgent(env);
  if (kind === 'cursor') return kind;
  const pid = nearestAgentProcess([kind])?.process.pid;
  if (pid) return `${kind}:${pid}`;
  return agentsInVariables(env).find((agent) => kindOfAgent(agent) === kind) ?? kind;
}
