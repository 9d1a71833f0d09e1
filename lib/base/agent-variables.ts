/**
 * What coding agents tell the programs that they start. A session is written as `claude:4121`: the kind of agent, and what
 * tells its sessions apart. The kind stands alone where nothing does.
 */
import type { Environment } from './programs.js';

/** Every variable from which a session is read. */
export const AGENT_VARIABLES: string[] = [
  'MOBILE_DEVICE_AGENT',
  ...['CODEX_THREAD_ID', 'CODEX_SESSION_ID', 'GEMINI_CLI', 'CURSOR_AGENT'],
  ...['CLAUDECODE', 'CLAUDE_PID', 'CLAUDE_CODE_SESSION_ID'],
];

/** There are several if one agent has started another, since the inner one passes on the outer one's variables. */
export function agentsInVariables(env: Environment): string[] {
  // Claude Code's pid outlasts /clear, and its session id does not. Old versions give only the id.
  const claude = env.CLAUDE_PID || env.CLAUDE_CODE_SESSION_ID;
  return [
    env.CODEX_THREAD_ID && `codex:${env.CODEX_THREAD_ID}`,
    env.GEMINI_CLI && 'gemini',
    claude ? `claude:${claude}` : env.CLAUDECODE && 'claude',
    env.CURSOR_AGENT && 'cursor',
  ].flatMap((agent) => agent || []);
}

export function kindOfAgent(agent: string): string {
  return agent.split(':', 1)[0] as string;
}
