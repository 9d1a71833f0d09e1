/** What Claude Code, Codex, Gemini CLI and Cursor send to a hook before they run a command, and when a session ends. */
import { resolve } from 'node:path';
import { messageOf, usageError } from '../base/errors.js';
import { readUserFile } from '../base/files.js';
import { quoteCommand } from '../base/text.js';

const MAX_INPUT_BYTES = 16 * 2 ** 20;
const INPUT = Symbol.for('device-lease: the input of the hook');

/** A line with one of these shows that its session uses devices. */
export const DEVICE_COMMAND: RegExp = /\b(device-(lease|session|ui|tap|app|flow)|adb|xcrun)\b/;

/** Standard input can be read only once, and cli/quick-hook.ts, which is a script of its own, may have been first. */
export function readHookText(): string {
  const shared = globalThis as { [INPUT]?: { text: string } | { fault: string } };
  try {
    shared[INPUT] ??= { text: readUserFile('-', MAX_INPUT_BYTES) };
  } catch (error) {
    shared[INPUT] = { fault: messageOf(error) };
  }
  if ('text' in shared[INPUT]) return shared[INPUT].text;
  throw usageError(shared[INPUT].fault, "Give the hook an agent's JSON.");
}

export interface HookInput {
  /** Absent if no line of shell is about to run. */
  line?: string;
  cwd?: string;
  /** The agent is exiting. To clear a conversation or resume another is no end: the work goes on. */
  hasEnded?: boolean;
  session?: {
    id?: string;
    subAgentId?: string;
    /** Why the session starts, as in `resume`. */
    start?: string;
    /** Set when Claude Code is about to call one of our tools. */
    toolCallId?: string;
  };
  /** The agent's name for the tool that runs the line, the id of that call, and the file in which it records its calls. */
  tool?: string;
  toolUseId?: string;
  transcript?: string;
  /** It wants JSON on stdout. */
  isCursor?: boolean;
  /** Why the input cannot be read. */
  fault?: string;
}

type Fields = Record<string, unknown>;

const textIn = (value: unknown): string | undefined => (typeof value === 'string' && value) || undefined;

export function readHookInput(text: string): HookInput {
  let input: Fields | null;
  try {
    input = JSON.parse(text);
  } catch {
    return { fault: 'the hook got no JSON on stdin' };
  }
  return { ...readEvent(input), session: readSession(input ?? {}) };
}

function readSession(input: Fields): HookInput['session'] {
  const { hook_event_name: event, tool_name: tool } = input;
  const isOurTool = event === 'PreToolUse' && textIn(tool)?.startsWith('mcp__device-lease__');
  return {
    id: textIn(input.conversation_id ?? input.session_id),
    subAgentId: textIn(input.agent_id),
    start: event === 'SessionStart' ? (textIn(input.source) ?? 'startup') : undefined,
    toolCallId: isOurTool ? textIn(input.tool_use_id) : undefined,
  };
}

function readEvent(input: Fields | null): HookInput {
  const { hook_event_name: event, tool_name: tool, tool_input: given, workspace_roots: roots } = input ?? {};
  const isCursor =
    /^[a-z]/.test(String(event ?? '')) ||
    input?.conversation_id !== undefined ||
    (input?.command !== undefined && !given);
  // There a `command` is the MCP server's own, and Codex's apply_patch sends its patch as one.
  if (event === 'beforeMCPExecution' || tool === 'apply_patch') return { isCursor };
  const toolInput = (given ?? {}) as Fields;
  const folders = [
    Array.isArray(roots) && roots[0],
    input?.cwd,
    toolInput.workdir,
    toolInput.dir_path,
    toolInput.working_directory,
  ].filter((folder): folder is string => typeof folder === 'string' && folder !== '');
  const cwd = folders.length > 0 ? resolve(...folders) : undefined;
  if (event === 'SessionStart') return { cwd };
  if (event === 'SessionEnd' || event === 'sessionEnd')
    return { cwd, isCursor, hasEnded: input?.reason !== 'clear' && input?.reason !== 'resume' };
  const command = toolInput.command ?? toolInput.cmd ?? input?.command;
  if (
    command === undefined &&
    typeof given === 'object' &&
    given &&
    !/^(Bash|Shell|run_shell_command)$/.test(String(tool))
  )
    return { cwd, isCursor };
  const isWords = Array.isArray(command) && command.every((word) => typeof word === 'string');
  if (typeof command !== 'string' && !isWords) return { isCursor, fault: "the hook's input has no command" };
  return {
    line: isWords ? quoteCommand(command) : (command as string),
    ...{ cwd, isCursor },
    ...{
      tool: textIn(tool),
      toolUseId: textIn(input?.tool_use_id),
      transcript: textIn(input?.transcript_path),
    },
  };
}
