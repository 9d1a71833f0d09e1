import { type ChildProcess, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { constants } from 'node:os';
import type { Writable } from 'node:stream';
import { ignoring } from '../base/debug.js';
import { DeviceLeaseError, messageOf } from '../base/errors.js';
import { type Environment, findProgram } from '../base/programs.js';
import { heldBack } from '../processes/held.js';
import { adoptGroup } from '../processes/sandbox.js';
import { idOf, isSandboxed, ownProcess, processTable } from '../processes/table.js';
import type { ProcessTree } from '../processes/tree.js';
import { validateInterpreter } from './interpreter.js';

/** Where a command's output goes. It inherits its input. */
export interface OutputDescriptors {
  stdout: number;
  stderr: number;
}

export interface CommandToStart {
  command: string[];
  env: Environment;
  cwd: string;
  /** Pipes are for a caller that collects the output. */
  stdio: 'inherit' | 'pipe' | OutputDescriptors;
  /** Its standard input, with pipes. */
  input?: string;
  stopSignal?: ProcessTree['stopSignal'];
}

export interface Exit {
  /** The command's own, or 128 plus the number of the signal that ended it. */
  status: number;
  signal?: NodeJS.Signals;
}

export interface HeldCommand {
  child: ChildProcess;
  tree: ProcessTree;
  exited: Promise<Exit>;
  start(): void;
  /** Ends it before it has run anything. */
  cancel(): void;
}

const LAST_OUTPUT_MS = 200;

/**
 * Creates the command's process, and holds it back until `start`. In between its pid is committed to the
 * registry, so there is no moment at which a crash could leave it running unrecorded. execa is not used here:
 * loading it costs more than the rest of a wrapper's work.
 */
export async function launchHeld(launch: CommandToStart): Promise<HeldCommand> {
  const { command, env, cwd, stdio, input, stopSignal } = launch;
  validateProgram(command[0] as string, { env, cwd });
  // Node can make a process group only by starting a session, which would cut the command off from its terminal.
  // In a sandbox it must be so all the same: the group is the only way to what the command starts.
  const ownGroup = stdio === 'pipe' || !ownProcess().hasTerminal || isSandboxed();
  const [shell, ...args] = heldBack(command, env);
  const child = spawn(shell, args, {
    env,
    cwd,
    detached: ownGroup,
    stdio:
      typeof stdio === 'object'
        ? ['inherit', stdio.stdout, stdio.stderr, 'pipe']
        : [stdio === 'pipe' && input === undefined ? 'ignore' : stdio, stdio, stdio, 'pipe'],
  });
  const exited = new Promise<Exit>((resolve, reject) => {
    child.on('error', (error) =>
      reject(missingFolder(cwd) ?? notRunnable(`${command[0]} could not be started: ${messageOf(error)}`)),
    );
    child.on('exit', (status, signal) =>
      resolve(signal ? { status: 128 + constants.signals[signal], signal } : { status: status ?? 0 }),
    );
  });
  const root = child.pid === undefined ? undefined : processTable.get(child.pid);
  if (!root) throw notRunnable(`${command[0]} ended with ${(await exited).status} before it could start`);
  if (isSandboxed()) adoptGroup(root.pid);
  child.stdin?.on('error', ignoring("writing a command's input")).end(input);
  const startPipe = (child.stdio[3] as Writable).on('error', ignoring('starting a command'));
  return {
    child,
    tree: { root: idOf(root), ownGroup, descendants: [], stopSignal },
    exited,
    start: () => void startPipe.end('\n'),
    cancel: () => void startPipe.destroy(),
  };
}

/**
 * A piped command's standard output and error. A background process may keep a pipe open for ever, so they are
 * read only a little past the command's end. Standard output that goes to `onOutput` is not kept.
 */
export function collect(
  child: ChildProcess,
  onOutput?: (data: Buffer, stream: 'stdout' | 'stderr') => void,
  { keepsErrors = true }: { keepsErrors?: boolean } = {},
): Promise<Buffer>[] {
  return (['stdout', 'stderr'] as const).flatMap((name) => {
    const stream = child[name];
    if (!stream) return [];
    const chunks: Buffer[] = [];
    child.on('exit', () => setTimeout(() => setImmediate(() => stream.destroy()), LAST_OUTPUT_MS).unref());
    stream.on('data', (chunk: Buffer) => {
      onOutput?.(chunk, name);
      if (!onOutput || (keepsErrors && name === 'stderr')) chunks.push(chunk);
    });
    return new Promise<Buffer>((resolve) => stream.on('close', () => resolve(Buffer.concat(chunks))));
  });
}

export function validateProgram(name: string, where: { env: Environment; cwd: string }): void {
  const noFolder = missingFolder(where.cwd);
  if (noFolder) throw noFolder;
  const { path, denied } = findProgram(name, where);
  if (path) return validateInterpreter(name, path, where.cwd);
  if (denied) throw notRunnable(`${denied} is not an executable file`);
  throw new DeviceLeaseError(
    'COMMAND_NOT_FOUND',
    `${name}: command not found`,
    /\s/.test(name)
      ? "Give the command as separate words, or through a shell: -- sh -c '…'"
      : name.includes('=')
        ? `To set a variable, put env before it: -- env ${name} …`
        : 'Check its name and PATH.',
  );
}

/** `spawn` blames the program for this. */
function missingFolder(cwd: string): DeviceLeaseError | undefined {
  if (existsSync(`${cwd}/`)) return undefined;
  return new DeviceLeaseError(
    'COMMAND_NOT_RUNNABLE',
    `there is no folder ${cwd} to run the command in`,
    'Was its worktree deleted? Change to a folder that exists.',
  );
}

function notRunnable(message: string): DeviceLeaseError {
  return new DeviceLeaseError('COMMAND_NOT_RUNNABLE', message, 'Check the path, and its mode (chmod +x).');
}
