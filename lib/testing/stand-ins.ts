import { once } from 'node:events';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import type { Socket } from 'node:net';
import { dirname, join } from 'node:path';
import { PassThrough } from 'node:stream';
import { builtFile } from '../base/programs.js';
import { quoteCommand } from '../base/text.js';
import { type Listener, listen } from './listener.js';
import { CLOSE_STDIN, EXIT, packet, readPackets, SIGNAL, START, STDERR, STDIN, STDOUT } from './packets.js';
import type { Invocation, StandIn } from './program.js';

const SOCKET = 'stand-ins.sock';

/** Whether a folder on PATH is some lab's. */
export function holdsStandIns(folder: string): boolean {
  return existsSync(join(folder, '..', SOCKET));
}

/** Real executables whose behaviour is a function in this process. Run them asynchronously, or they deadlock. */
export class StandIns {
  /** Every run so far, as `[name, ...args]`. */
  readonly calls: string[][] = [];
  readonly #programs = new Map<string, StandIn>();
  readonly #socketPath: string;
  #listener: Listener | undefined;

  constructor(folder: string) {
    this.#socketPath = join(folder, SOCKET);
  }

  async start(): Promise<void> {
    this.#listener = await listen(this.#socketPath, (socket) => this.#serve(socket));
  }

  install(path: string, program: StandIn): void {
    this.#programs.set(path.slice(path.lastIndexOf('/') + 1), program);
    mkdirSync(dirname(path), { recursive: true });
    const client = quoteCommand([process.execPath, builtFile('stand-in.cjs')]);
    const script = `#!/bin/sh\nSTAND_IN_SOCKET=${quoteCommand([this.#socketPath])} exec ${client} "$0" "$@"\n`;
    writeFileSync(path, script, { mode: 0o755 });
  }

  async stop(): Promise<void> {
    await this.#listener?.close();
  }

  async #serve(socket: Socket): Promise<void> {
    const input = new PassThrough();
    const signalled = new AbortController();
    for await (const [id, data] of readPackets(socket)) {
      if (id === STDIN) input.write(data);
      if (id === CLOSE_STDIN) input.end();
      if (id === SIGNAL) signalled.abort(data.toString());
      if (id !== START) continue;
      const { name, ...start } = JSON.parse(data.toString()) as Invocation & { name: string };
      void this.#run(socket, name, {
        ...start,
        signal: signalled.signal,
        stdin() {
          socket.write(packet(STDIN));
          return input;
        },
        out: (text) => void socket.write(packet(STDOUT, text)),
        err: (text) => void socket.write(packet(STDERR, text)),
      });
    }
    signalled.abort('SIGKILL');
    socket.destroy();
  }

  async #run(socket: Socket, name: string, invocation: Invocation): Promise<void> {
    this.calls.push([name, ...invocation.args]);
    // A program that does not handle the signal itself dies of it.
    const death = once(invocation.signal, 'abort').then(
      () => new Promise<number>((resolve) => setTimeout(resolve, 500, 143).unref()),
    );
    let status = 70;
    try {
      status = await Promise.race([(this.#programs.get(name) as StandIn)(invocation), death]);
    } catch (error) {
      invocation.err(`${(error as Error).stack}\n`);
    }
    socket.end(packet(EXIT, Uint8Array.of(status)));
  }
}
