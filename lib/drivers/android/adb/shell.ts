import type { Socket } from 'node:net';
import { type DeviceInfo, describeDevice, isForeign } from '../../../base/device.js';
import { DeviceLeaseError, throwIfAborted } from '../../../base/errors.js';
import { quote, uniqueName } from '../../../base/text.js';
import { type Stopwatch, stopwatch } from '../../../base/time.js';
import type { DeviceAccess } from '../../access.js';
import type { Host } from '../../host.js';
import { loggedAdbRequest, loggedShellLine } from '../../logged-commands.js';
import { proofTest } from './locate.js';
import { AdbServer, selectRequest, send, type Transport } from './server.js';
import { readToEnd } from './wire.js';

const TIMEOUT_MS = 30_000;
/** How the paths of our temporary files on the device begin. */
export const SCRATCH_PREFIX = '/data/local/tmp/device-lease-';

/** When this process last changed each device, by key. */
const sinceActions = new Map<string, Stopwatch>();

export interface ShellResult {
  status: number;
  /** Standard output and standard error, merged. */
  bytes: Buffer;
  text: string;
}

interface Line {
  line: string;
  /** What the debug log says of it. */
  logged: string;
}

export type ShellAccess = Pick<DeviceAccess, 'device' | 'signal' | 'confirm' | 'relocate' | 'folderWatch'>;

/**
 * The leased device's shell. Each line first has the device say who it is, on the same connection, so there is
 * no moment at which another emulator could take over the serial and get the command.
 */
export class DeviceShell {
  readonly #host: Host;
  readonly #access: ShellAccess;

  constructor(host: Host, access: ShellAccess) {
    this.#host = host;
    this.#access = access;
  }

  get signal(): AbortSignal {
    return this.#access.signal;
  }

  /** The adb server that has the device now. */
  get server(): AdbServer {
    return new AdbServer(this.#host, this.#access.device.server, this.#access.device);
  }

  /** For a line that only reads. It gives the device no text, so the debug log has all of it. */
  ask(line: string, timeoutMs: number = TIMEOUT_MS): Promise<ShellResult> {
    return this.#run({ line, logged: line }, timeoutMs, async () => {});
  }

  /** For a line that changes the device: the lease is confirmed just before. */
  act(line: string, timeoutMs: number = TIMEOUT_MS): Promise<ShellResult> {
    return this.#run({ line, logged: loggedShellLine(line) }, timeoutMs, () =>
      this.#access.confirm(),
    ).finally(() => this.noteAction());
  }

  noteAction(): void {
    sinceActions.set(this.#access.device.key, stopwatch());
  }

  get sinceActionMs(): number {
    return sinceActions.get(this.#access.device.key)?.() ?? Infinity;
  }

  /** The connection on which the device has just proved itself. Its id passes to no other for as long as the server runs. */
  async pin(): Promise<Transport> {
    // Whatever is wrong with the server, the question after this reports it.
    const entries = await this.server
      .devices({ mayStart: false, signal: this.#access.signal })
      .catch(() => []);
    const { server } = this.#access.device;
    await this.ask(':');
    const { deviceId: serial, server: serverNow } = this.#access.device;
    const entry = server === serverNow ? entries.find((each) => each.serial === serial) : undefined;
    return { serial, transportId: entry?.transportId };
  }

  /** Opens any service on the device, for as long as `talk` runs. One that is no shell line has no guard but the pin. */
  async open<T>(
    service: string,
    { transport, ...limit }: { timeoutMs: number; transport?: Transport; staysOpen?: boolean },
    talk: (socket: Socket) => Promise<T>,
  ): Promise<T> {
    const pinned = transport ?? (await this.pin());
    const { device, signal } = this.#access;
    try {
      return await this.server.exchange({ signal, ...limit }, async (socket) => {
        await this.server.select(socket, pinned);
        await send(
          socket,
          service.replace(/^exec:/, () => `exec:${guardFor(device, ':')}`),
          loggedAdbRequest(service),
        );
        return talk(socket);
      });
    } catch (error) {
      throw this.server.explain(error);
    }
  }

  async #run(line: Line, timeoutMs: number, before: () => Promise<void>): Promise<ShellResult> {
    const access = this.#access;
    if (!access.device.proof || isForeign(access.device, this.#host.name)) await access.relocate();
    const first = await this.#attempt(line, timeoutMs, before);
    if (first) return first;
    await access.relocate();
    const second = await this.#attempt(line, timeoutMs, before);
    if (second) return second;
    throw this.#lost('takes no commands');
  }

  /** Undefined if the device was not there, and nothing has run. */
  async #attempt(
    { line, logged }: Line,
    timeoutMs: number,
    before: () => Promise<void>,
  ): Promise<ShellResult | undefined> {
    const { device, signal, folderWatch } = this.#access;
    // `exec:` is binary-safe on every version of Android, but has no exit status.
    const mark = `[${uniqueName()}]`;
    const guard = guardFor(device, `echo '${mark}moved'`);
    const folders = folderWatch?.folders ?? [];
    // The shell tests these itself, and starts no program for it.
    const checks = folders.map((folder, at) => `; [ -e ${quote(folder)} ] || echo ${at}`).join('');
    const output = await this.server.exchange({ timeoutMs, signal }, async (socket) => {
      const isThere = await send(socket, selectRequest({ serial: device.deviceId })).then(
        () => true,
        () => false,
      );
      throwIfAborted(signal);
      if (!isThere) return undefined;
      await before();
      try {
        await send(socket, `exec:${guard}${line}; echo '${mark}'$?${checks}`, `exec:${logged}`);
        return await readToEnd(socket);
      } catch (error) {
        if (error instanceof DeviceLeaseError) throw error;
        return Buffer.alloc(0);
      }
    });
    if (!output) return undefined;
    const end = output.lastIndexOf(mark);
    if (end < 0)
      throw this.#lost('went away in the middle of a command, which may or may not have taken effect');
    const [ending, ...missing] = output
      .toString('latin1', end + mark.length)
      .trim()
      .split(/\s+/);
    if (ending === 'moved') return undefined;
    for (const [at, folder] of folders.entries())
      if (missing.includes(`${at}`)) folderWatch?.missing.add(folder);
    const bytes = output.subarray(0, end);
    return {
      status: Number(ending),
      bytes,
      get text() {
        return bytes.toString().replaceAll('\r\n', '\n');
      },
    };
  }

  #lost(what: string): DeviceLeaseError {
    return new DeviceLeaseError(
      'DEVICE_NOT_FOUND',
      `the leased ${describeDevice(this.#access.device)} ${what}`,
      'The lease is kept. Look before you try again; device-lease recover restarts a wedged device.',
      { retryable: true },
    );
  }
}

function guardFor(device: DeviceInfo, otherwise: string): string {
  const test = proofTest(device);
  return test ? `${test} || { ${otherwise}; exit; }; ` : '';
}
