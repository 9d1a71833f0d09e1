/**
 * Hands a command's words to its worktree's keeper, and prints the answer. This is part of the launcher, and runs before
 * the rest of our code is loaded. Wherever the keeper does not take the work, the command does it itself.
 * That is so for work with standard input, files, the device's log or the list of apps, and when the keeper is of another
 * installation or Node, has another time zone, other namespaces or other device tools, or was started in a macOS sandbox.
 */
import { existsSync, mkdirSync } from 'node:fs';
import type { Socket } from 'node:net';
import { dirname, join, resolve } from 'node:path';
import { jsonIn, receiveFrame, sendFrame } from '../access/sockets/frames.js';
import {
  type Acceptance,
  commandSocketPath,
  type HandedCommand,
  isInPrivateFolder,
  surroundingsOf,
  takeTicket,
} from '../access/sockets/hand-over.js';
import { agentsInVariables } from '../base/agent-variables.js';
import { allowDeathWhileBlocked, INTERRUPTS, TIDY_UP_MS } from '../base/blocking.js';
import { DeviceLeaseError, interruption } from '../base/errors.js';
import { uniqueName } from '../base/text.js';
import { userFolder } from '../base/user-folders.js';
import { worktreeOf } from '../base/worktree.js';
import { Printer } from '../verbs/words/printer.js';
import { throwIfOutputLost, write } from './output.js';

/** A keeper that has not taken the work by then is frozen or busy. */
const ACCEPT_MS = 400;
const WAKE_MS = 500;

/** Either exits with the keeper's answer, or calls `runHere`. */
export function offerToKeeper(program: string, bundle: string, runHere: () => void): void {
  let ready: { path: string; command: HandedCommand } | undefined;
  try {
    ready = prepare(program, bundle);
  } catch {
    // If the cause matters, as a deleted folder does, the command meets it again and reports it.
  }
  if (ready) void new HandedOver(ready.path, ready.command).follow().then(runHere);
  else runHere();
}

function prepare(program: string, bundle: string): { path: string; command: HandedCommand } | undefined {
  const { env } = process;
  const args = process.argv.slice(2);
  // Only this process has its standard input, and the debug log is to show the work itself.
  if (env.MOBILE_DEVICE_SOCKET || env.MOBILE_DEVICE_DEBUG || args.includes('-')) return undefined;
  const cwd = process.cwd();
  const folder = env.MOBILE_DEVICE_LEASE_DIR ? resolve(env.MOBILE_DEVICE_LEASE_DIR) : userFolder('data', env);
  const owner = wordAfter('--owner', args) ?? (env.MOBILE_DEVICE_OWNER || worktreeOf(cwd));
  const name = wordAfter('--as', args) ?? env.MOBILE_DEVICE_AS;
  // An agent that shares a person's lease may have no keeper of its own.
  const path = [env.MOBILE_DEVICE_AGENT || [], agentsInVariables(env), '']
    .flat()
    .map((agent) => commandSocketPath(folder, owner, name, agent))
    .find((each) => existsSync(each));
  if (!path || !isInPrivateFolder(path)) return undefined;
  const surroundings = surroundingsOf(bundle);
  const ticket = `ticket-${uniqueName()}`;
  mkdirSync(join(dirname(path), ticket));
  return { path, command: { surroundings, ticket, pid: process.pid, program, args, env, cwd } };
}

/** A wrong guess only picks another keeper, or none. The keeper reads the words properly. */
function wordAfter(flag: string, args: string[]): string | undefined {
  return args.find((_, at) => args[at - 1] === flag);
}

class HandedOver {
  readonly #path: string;
  readonly #command: HandedCommand;
  readonly #socket: Socket;
  #acceptance: Acceptance | undefined;
  #interruptedBy: NodeJS.Signals | undefined;
  #isWithdrawn = false;

  constructor(path: string, command: HandedCommand) {
    this.#path = path;
    this.#command = command;
    // A command without a keeper is spared loading this.
    this.#socket = process.getBuiltinModule('node:net').connect(path);
    // A failure also closes the connection, which `follow` sees.
    this.#socket.on('error', () => {});
  }

  /** Resolves only if the work is still this process's to do. */
  async follow(): Promise<void> {
    void sendFrame(this.#socket, 'request', this.#command);
    for (const signal of INTERRUPTS) process.on(signal, this.#interrupt);
    allowDeathWhileBlocked(true);
    // A local socket connects or fails at once. The request leaves then, and the keeper works while the rest is set up.
    await new Promise((resolve) => this.#socket.on('connect', resolve).on('close', resolve));
    const patience = setTimeout(() => this.#withdraw(), ACCEPT_MS);
    const waking = setInterval(() => this.#wakeKeeper(), WAKE_MS);
    const answer = await this.#receive().catch(() => undefined);
    if (answer) this.#finish(answer);
    if (this.#interruptedBy) this.#fail(interruption(this.#interruptedBy));
    if (!this.#withdraw() && this.#acceptance?.acts) this.#fail(keeperEnded());
    clearTimeout(patience);
    clearInterval(waking);
    for (const signal of INTERRUPTS) process.off(signal, this.#interrupt);
  }

  /** The output is kept until it is whole, so that a look can start again if the keeper dies. Notices are printed at once. */
  async #receive(): Promise<{ status: number; output: [1 | 2, Buffer][] }> {
    const output: [1 | 2, Buffer][] = [];
    for (;;) {
      const frame = await receiveFrame(this.#socket, Infinity);
      if (frame.kind === 'answer') return { status: jsonIn(frame), output };
      if (frame.kind === 'accepted') this.#acceptance = jsonIn(frame);
      else if (frame.kind === 'notice') write(2, frame.content);
      else output.push([frame.kind === 'stdout' ? 1 : 2, frame.content]);
    }
  }

  /** Takes the work back, unless the keeper has begun it. */
  #withdraw(): boolean {
    this.#isWithdrawn ||= takeTicket(this.#path, this.#command.ticket);
    if (this.#isWithdrawn) this.#socket.destroy();
    return this.#isWithdrawn;
  }

  /** A keeper that was stopped in the middle of the work has the device's lock, and it alone knows how far it got. */
  #wakeKeeper(): void {
    try {
      if (this.#acceptance) process.kill(this.#acceptance.pid, 'SIGCONT');
    } catch {
      // The keeper has ended, and its connection closes next.
    }
  }

  readonly #interrupt = (signal: NodeJS.Signals): void => {
    const giveUp = (): never =>
      this.#fail(interruption(signal, 'There was no time to tidy up. The next command does that.'));
    if (this.#interruptedBy) giveUp();
    if (this.#withdraw()) this.#fail(interruption(signal));
    this.#interruptedBy = signal;
    void sendFrame(this.#socket, 'signal', signal);
    this.#wakeKeeper();
    setTimeout(giveUp, TIDY_UP_MS);
  };

  #finish({ status, output }: { status: number; output: [1 | 2, Buffer][] }): never {
    for (const [descriptor, bytes] of output) write(descriptor, bytes);
    try {
      // A failure keeps its own status, even if its message was lost.
      if (status <= 1) throwIfOutputLost();
    } catch (error) {
      this.#fail(error as DeviceLeaseError);
    }
    process.exit(status);
  }

  #fail(error: DeviceLeaseError): never {
    const { program, args } = this.#command;
    process.exit(new Printer(program, write).printFailure(error, args));
  }
}

function keeperEnded(): DeviceLeaseError {
  return new DeviceLeaseError(
    'TOOL_FAILED',
    'the keeper ended in the middle of this action',
    'It may have been done, or done in part. Look before you retry.',
  );
}
