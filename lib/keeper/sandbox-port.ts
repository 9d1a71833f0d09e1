/**
 * The one loopback port that sandboxes are allowed to dial. Whichever keeper has it passes each caller on to the Unix
 * socket of the caller's own keeper. It leads to nothing but those sockets, and only with that keeper's key.
 */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { connect, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { proofOfKey, readSandboxPass, sandboxSocketIn } from '../access/sockets/sandbox-route.js';
import { attempt, ignoring } from '../base/debug.js';
import { listenOn } from '../confine/gate/places.js';
import { frame, readFrame } from '../drivers/android/adb/wire.js';
import { inTime, REQUEST_MS } from './callers.js';

const MAX_CONNECTIONS = 1024;

export class SandboxPort {
  readonly #port: number;
  readonly #gates: string;
  readonly #clients = new Set<Socket>();
  #server: Server | undefined;
  #isClosed = false;

  /** `gates` is the folder that holds this user's gates. */
  constructor(port: number, gates: string) {
    this.#port = port;
    this.#gates = gates;
  }

  /** Other sessions' streams may pass through here, so the keeper stays for them. */
  get hasClients(): boolean {
    return this.#clients.size > 0;
  }

  async takeIfFree(): Promise<void> {
    if (this.#server || this.#isClosed) return;
    const server = await listenOn(this.#port).catch(ignoring('listening for sandboxes'));
    if (!server) return;
    this.#server = server;
    server.maxConnections = MAX_CONNECTIONS;
    server.on('error', ignoring('accepting a sandbox')).on('connection', (client) => {
      this.#clients.add(
        client.on('error', ignoring('a sandbox')).on('close', () => this.#clients.delete(client)),
      );
      this.#passOn(client).catch(() => client.destroy());
    });
    if (this.#isClosed) server.close();
  }

  close(): void {
    this.#isClosed = true;
    this.#server?.close();
  }

  async #passOn(client: Socket): Promise<void> {
    const next = async (): Promise<string> => String(await inTime(REQUEST_MS, readFrame(client)));
    const refuse = (word: string): void => void client.end(frame(word), () => client.destroy());
    const [name = '', challenge = ''] = (await next()).split(' ');
    const folder = join(this.#gates, name);
    const key = /^[\da-z]+$/.test(name) && attempt('reading a key', () => readSandboxPass(folder).key);
    if (!key) return refuse('unknown');
    const keeper = connect({ path: sandboxSocketIn(folder), allowHalfOpen: true });
    client.on('close', () => keeper.destroy());
    try {
      await once(keeper, 'connect');
    } catch {
      return refuse('absent');
    }
    keeper.on('error', () => client.destroy()).on('end', () => client.destroySoon());
    const own = randomUUID();
    client.write(frame(`${proofOfKey(key, 'keeper', challenge)} ${own}`));
    if ((await next()) === proofOfKey(key, 'caller', own)) client.pipe(keeper).pipe(client);
    else client.destroy();
  }
}
