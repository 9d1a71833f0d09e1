/**
 * A phone's shell is a real one: mksh, as on Android, where it is installed. Android's own commands are shell
 * functions that hand their arguments to this process on descriptor 3, so quoting is tested for real.
 */
import { type ChildProcess, spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Duplex, Readable } from 'node:stream';
import { findProgram } from '../../../base/programs.js';
import { quote } from '../../../base/text.js';
import { signalProcess } from '../../../processes/stop.js';
import { CLOSE_STDIN, EXIT, packet, readPackets, STDERR, STDIN, STDOUT } from '../../packets.js';
import { toolPath } from './toybox.js';

export interface Reply {
  out?: string | Uint8Array;
  err?: string;
  status?: number;
  /** Shell code to run afterwards, for a command that streams or reads its input. */
  next?: string;
}

export interface ShellContext {
  /** Whether `/dev/tty` exists, as it does under `exec-out` and not under a plain `shell`. */
  hasTerminal: boolean;
  /** Aborted when the shell has ended. */
  signal: AbortSignal;
  /** Prints at once, for a command that goes on. */
  print?(text: string): void;
}

export type PhoneCommand = (args: string[], context: ShellContext) => Reply | Promise<Reply>;

export interface ShellHost {
  root: string;
  commands: Record<string, PhoneCommand>;
  /** The command runs when this has settled. */
  onCommand(words: string[]): unknown;
}

export const DEVICE_FOLDERS = ['/sdcard', '/data/local/tmp', '/data/app', '/proc/sys/kernel/random'];
const DEVICE_PATH = new RegExp(
  `(?<![\\w/.])(${DEVICE_FOLDERS.join('|')}|/proc/uptime|/proc/[$\\w]+/stat)\\b`,
  'g',
);
const SHELL = findProgram('mksh', { env: process.env, cwd: '/' }).path ?? '/bin/sh';
// mksh has no printf of its own, and starting one for every call would make the phone slow.
const [SEND, PRINT] = SHELL.endsWith('mksh')
  ? ['print -rN --', 'print -n --']
  : ["printf '%s\\0'", 'printf %b'];
const CALL = `_call() { ${SEND} "$#" "$@" >&3; IFS= read -r _reply <&3; eval "$_reply"; }`;

/** A reply is one line, so its `next` has this in place of a line break. */
const NEWLINE = "_newline='\n'";

export function hostPath(root: string, devicePath: string): string {
  return join(root, join('/', devicePath));
}

/** Serves `exec:` and `shell:` when `isFramed` is false, and `shell,v2:` when it is true. */
export function serveShell(host: ShellHost, line: string, stream: Duplex, isFramed: boolean): void {
  // Not every shell lets a function's name have a dash.
  const functions = Object.keys(host.commands).map((name) =>
    name.includes('-') ? `alias ${name}='_call ${name}'` : `${name}() { _call ${name} "$@"; }`,
  );
  const body =
    line === ''
      ? 'while IFS= read -r _line; do eval "$_line"; done'
      : line.replace(DEVICE_PATH, `${host.root}$1`);
  const script = [CALL, NEWLINE, ...functions, isFramed ? '' : 'exec 2>&1', body].join('\n');
  const child = spawn(SHELL, ['-c', script], {
    cwd: host.root,
    env: { PATH: toolPath(host.root, SHELL), TMPDIR: host.root },
    detached: true,
    stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
  });
  const ended = new AbortController();
  // Closing the connection hangs up on the command.
  const hangUp = (): void => {
    if (!ended.signal.aborted) sendHangUp(child);
    ended.abort();
    stream.destroy();
  };
  stream.on('end', hangUp).on('close', hangUp);
  child.on('error', hangUp).stdin.on('error', () => {});
  const print = (text: string): unknown => stream.write(isFramed ? packet(STDOUT, Buffer.from(text)) : text);
  answerCalls(host, child.stdio[3] as Duplex, { hasTerminal: !isFramed, signal: ended.signal, print });

  const relay = (source: Readable, id: number): void => {
    source.on('data', (data: Buffer) => {
      if (stream.destroyed || stream.write(isFramed ? packet(id, data) : data)) return;
      source.pause();
      stream.once('drain', () => source.resume());
    });
    stream.on('close', () => source.destroy());
  };
  relay(child.stdout, STDOUT);
  relay(child.stderr, STDERR);
  child.on('close', (status) => {
    ended.abort();
    stream.end(isFramed ? packet(EXIT, Uint8Array.of(status ?? 137)) : undefined);
  });
  if (!isFramed) return void stream.pipe(child.stdin).on('unpipe', () => stream.resume());
  void (async (): Promise<void> => {
    for await (const [id, data] of readPackets(stream)) {
      if (id === STDIN) await new Promise((resolve) => child.stdin.write(data, resolve));
      if (id === CLOSE_STDIN) child.stdin.end();
    }
    hangUp();
  })();
}

/** mksh misses a signal that comes just before it blocks, and would then keep this process alive for ever. */
function sendHangUp(shell: ChildProcess): void {
  if (!shell.pid) return;
  signalProcess(-shell.pid, 'SIGHUP');
  setTimeout(() => shell.exitCode === null && shell.signalCode === null && sendHangUp(shell), 500).unref();
}

let replies = 0;

function answerCalls(host: ShellHost, channel: Duplex, context: ShellContext): void {
  let pending = [''];
  const printing = (data: string | Uint8Array | undefined): string => {
    if (!data) return ':';
    if (typeof data === 'string' && data.length < 2000) {
      return `${PRINT} ${quote(data.replaceAll('\\', '\\\\').replaceAll('\n', '\\n'))}`;
    }
    const file = join(host.root, `.reply-${replies++}`);
    writeFileSync(file, data);
    return `{ cat ${quote(file)}; rm ${quote(file)}; }`;
  };
  const answer = async (words: string[]): Promise<void> => {
    const [name = '', ...args] = words.map((word) => word.replaceAll(host.root, ''));
    await host.onCommand([name, ...args]);
    const { out, err, status = 0, next } = await (host.commands[name] as PhoneCommand)(args, context);
    // Commands that run side by side share the channel, and only a single byte cannot be torn between them.
    const isSilent = !out && !err && !next && status === 0;
    const reply = isSilent ? '' : `${printing(err)} >&2; ${printing(out)}; ${next ?? `return ${status}`}`;
    if (!context.signal.aborted) channel.write(`${reply}\n`);
  };
  channel.on('error', () => {}).setEncoding('utf8');
  channel.on('data', (text: string) => {
    pending = (pending.join('\0') + text).split('\0');
    // A call is a count and that many words. Those that are made side by side can arrive together.
    while (pending.length > Number(pending[0]) + 1)
      void answer(pending.splice(0, Number(pending[0]) + 1).slice(1));
  });
}
