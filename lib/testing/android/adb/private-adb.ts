import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Environment } from '../../../base/programs.js';
import { sleep } from '../../../base/time.js';
import { type Listener, listen } from '../../listener.js';
import type { VirtualPhone } from '../phone.js';
import { AdbClient } from './adb-client.js';
import { StandInAdbServer } from './stand-in-server.js';

/** Keeps a real server away from the machine's own emulators, USB phones and network. */
export const ADB_ISOLATION = { ADB_EMU: '0', ADB_LOCAL_TRANSPORT_MAX_PORT: '0', ADB_USB: '0', ADB_MDNS: '0' };

export async function until(what: string, condition: () => unknown, timeoutMs = 20_000): Promise<void> {
  for (const deadline = performance.now() + timeoutMs; !(await condition()); await sleep(10)) {
    if (performance.now() > deadline) throw new Error(`timed out waiting until ${what}`);
  }
}

/** A port that was free when it was chosen may be another lab's by the time that adb has started. */
export class PortTaken extends Error {}

/** An adb server on a port of its own: the real program if there is one, or else the stand-in. */
export class PrivateAdb {
  readonly port: number;
  readonly client: AdbClient;
  /** The real adb, or undefined with the stand-in. */
  readonly program: string | undefined;
  readonly #env: Environment;
  #process: ChildProcess | undefined;
  #standIn: { server: StandInAdbServer; listener: Listener } | undefined;

  constructor(port: number, program: string | undefined, env: Environment) {
    this.port = port;
    this.program = program;
    this.#env = env;
    this.client = new AdbClient(`tcp:${port}`);
  }

  /** Undefined with the real adb. */
  get standIn(): StandInAdbServer | undefined {
    return this.#standIn?.server;
  }

  async start(): Promise<void> {
    if (!this.program) {
      const server = new StandInAdbServer();
      this.#standIn = { server, listener: await listen(this.port, (socket) => server.serve(socket)) };
      return;
    }
    const args = ['-P', String(this.port), 'nodaemon', 'server'];
    const server = spawn(this.program, args, { env: this.#env, stdio: 'ignore' });
    this.#process = server;
    await until('the adb server answers', () => {
      if (server.exitCode !== null || server.signalCode)
        throw new PortTaken(`adb cannot listen on ${this.port}`);
      return this.client.query('host:version').catch(() => false);
    });
  }

  async stop(): Promise<void> {
    await this.#standIn?.listener.close();
    const server = this.#process;
    if (server?.exitCode === null && server.kill('SIGKILL')) await once(server, 'exit');
  }

  async attach(phone: VirtualPhone): Promise<void> {
    if (this.#standIn) return this.#standIn.server.attach(phone);
    const state = phone.banner() ? 'device' : 'unauthorized';
    let askedAt = Number.NEGATIVE_INFINITY;
    await until(`${phone.serial} is listed`, async () => {
      const listed = await this.#stateOf(phone);
      if (listed === undefined && performance.now() - askedAt > 500) {
        askedAt = performance.now();
        void this.#tell(
          phone.options.serialNumber ? `host:connect:${phone.serial}` : `host:emulator:${phone.port + 1}`,
        );
      }
      return listed === state;
    });
  }

  /** For a phone that has stopped. */
  async detach(phone: VirtualPhone): Promise<void> {
    this.#standIn?.server.detach(phone);
    if (this.program && phone.options.serialNumber) await this.#tell(`host:disconnect:${phone.serial}`);
    await until(`${phone.serial} is gone`, async () => (await this.#stateOf(phone)) !== 'device');
  }

  async #stateOf({ serial }: VirtualPhone): Promise<string | undefined> {
    const entries = await this.client.devices().catch(() => []);
    return entries.find((entry) => entry.serial === serial)?.state;
  }

  /** Some of these get no answer, so the caller looks at the listing instead. */
  async #tell(request: string): Promise<void> {
    await this.client.query(request, 500).catch(() => {});
  }
}
