/**
 * Passes a command's output on unchanged, and shows it to the wrapper on the way:
 *
 *     command -> named pipe -> this process -> cat -> where the output would have gone
 *
 * The pipe is a real one, since Node's own are sockets, which a script cannot open as /dev/stderr. The last step is a
 * process of its own, so a reader that stalls holds up the command, and never the wrapper's watch over the lease.
 */

import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, constants, openSync, readSync } from 'node:fs';
import { Socket, type SocketConstructorOpts } from 'node:net';
import type { Readable, Writable } from 'node:stream';
import { attempt, ignoring } from '../../base/debug.js';
import { messageOf } from '../../base/errors.js';
import type { Environment } from '../../base/programs.js';
import { unlessAborted } from '../../base/time.js';

/**
 * When the wrapper ends or is killed, the second `cat` reads the pipe itself. So a background process can go on
 * printing, and a command that is being stopped does not die of SIGPIPE before it has tidied up.
 */
const SCRIPT = `trap '' INT TERM; cat 2>&4 && exec cat <&3 4>&-`;
const CHUNK_BYTES = 2 ** 16;
/** Linux lets a pipe grow to this. Whatever follows was written after the command's end. */
const LARGEST_PIPE = 2 ** 20;
/** A background process may keep the pipe open for ever, so its end is awaited only this long. */
const LINGER_MS = 200;
/** It is no fault that the reader has seen enough, as `head` does. */
const READER_GONE = /broken pipe|reset by peer|not connected/i;

export class Relay {
  /** The descriptor that the command writes to. */
  readonly input: number;
  readonly #readEnd: number;
  readonly #source: Socket;
  readonly #cat: ChildProcess;
  readonly #sink: Writable;
  readonly #onData: (data: Buffer) => void;
  /** Resolves when the first `cat` has ended, to its complaint if it had one. */
  readonly #delivered: Promise<string>;
  #waking: NodeJS.Timeout | undefined;
  #isEnding = false;

  /** `pipe` may be deleted afterwards. `onData` must copy what it keeps. */
  constructor(pipe: string, destination: number, env: Environment, onData: (data: Buffer) => void) {
    this.#onData = onData;
    this.#readEnd = openSync(pipe, constants.O_RDONLY | constants.O_NONBLOCK);
    this.input = openSync(pipe, constants.O_WRONLY);
    const spare = openSync(pipe, constants.O_RDONLY);
    // In a session of its own it gets no Ctrl-C, after which the command often has the most to say.
    this.#cat = spawn('/bin/sh', ['-c', SCRIPT, 'device-lease-output'], {
      ...{ env, cwd: '/', detached: true },
      stdio: ['pipe', destination, 'ignore', spare, 'pipe'],
    });
    closeSync(spare);
    this.#sink = (this.#cat.stdin as Writable).on('error', ignoring('passing output on'));
    // One buffer serves every read, so memory does not depend on how much is printed.
    const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    const onread = { buffer, callback: (count: number) => this.#pass(buffer.subarray(0, count)) };
    this.#source = new Socket({ fd: this.#readEnd, writable: false, onread } as SocketConstructorOpts);
    this.#source.on('error', ignoring("reading a command's output")).resume();
    this.#delivered = new Promise<string>((resolve) => {
      let complaint = '';
      this.#cat.on('error', (error) => resolve(messageOf(error)));
      (this.#cat.stdio[4] as Readable)
        .on('data', (text) => (complaint += text))
        .on('error', ignoring('passing output on'))
        .on('close', () => resolve(complaint));
    }).finally(() => this.#isEnding || this.#refuseMore());
  }

  /**
   * Call it when the command has ended. Resolves when the command's output has arrived, or `patience` is aborted: to
   * the reason if some of it could not be written.
   */
  async end(patience: AbortSignal): Promise<string | undefined> {
    this.#isEnding = true;
    clearInterval(this.#waking);
    closeSync(this.input);
    if (!this.#source.destroyed) {
      const closed = new Promise((resolve) => this.#source.on('close', resolve));
      await unlessAborted(closed, AbortSignal.timeout(LINGER_MS));
    }
    if (!this.#source.destroyed) this.#takeRest();
    this.#sink.end();
    const complaint = await unlessAborted(this.#delivered, patience);
    for (const handle of [this.#cat, this.#sink as Socket, this.#cat.stdio[4] as Socket]) handle.unref();
    return complaint && !READER_GONE.test(complaint) ? complaint.trim().split(': ').at(-1) : undefined;
  }

  /** Nothing more is read until this has been taken, which is how a slow reader slows the command. */
  #pass(data: Buffer): false {
    this.#onData(data);
    this.#sink.write(data, () => this.#source.resume());
    return false;
  }

  /** Takes what the pipe holds now, however slow the reader is, and leaves the pipe to the second `cat`. */
  #takeRest(): void {
    for (let taken = 0; taken < LARGEST_PIPE; ) {
      const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
      const count = attempt('emptying a pipe', () => readSync(this.#readEnd, buffer));
      if (!count) break;
      this.#pass(buffer.subarray(0, count));
      taken += count;
    }
    this.#source.destroy();
  }

  /** The destination takes no more, so the command's next write must fail, as it would without us. */
  #refuseMore(): void {
    this.#source.destroy();
    // On Linux, opening /dev/stdout waits for a named pipe's reader. One that comes and goes ends that wait.
    const wake = (): void =>
      closeSync(openSync(`/dev/fd/${this.input}`, constants.O_RDONLY | constants.O_NONBLOCK));
    this.#waking = setInterval(() => attempt('waking a writer', wake), LINGER_MS).unref();
  }
}
