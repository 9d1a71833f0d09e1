/** The keeper's Unix sockets: one for the user's own commands, one for an agent's sandbox, and one for each `acquire --socket`. */
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { commandSocketPath } from '../access/sockets/hand-over.js';
import { ignoring } from '../base/debug.js';
import { messageOf } from '../base/errors.js';
import { registryFolder } from '../base/user-folders.js';
import { forgetSocket, recordedSockets, type ServedLease } from '../confine/gate/lease-sockets.js';
import type { GatePlace } from '../confine/gate/places.js';
import type { Context } from '../lease/context.js';
import { tokenBehind } from '../lease/rules/gates.js';
import { preview } from '../lease/transact.js';
import { isSandboxed } from '../processes/table.js';
import { serveCommands } from './commands.js';
import type { PrivateSocket } from './private-socket.js';

/** Each request verifies the lease, so this only decides how soon an ended lease's socket is removed. */
const CHECK_MS = 5000;

export class KeeperSockets {
  readonly #context: Context;
  readonly #gate: GatePlace;
  readonly #leases = new Map<string, PrivateSocket & ServedLease>();
  /** A socket that is closed may still have a command under way. */
  #all: PrivateSocket[] = [];
  #refreshing: Promise<unknown> = Promise.resolve();
  #timer: NodeJS.Timeout | undefined;
  #wasUsed = false;
  #isClosed = false;

  constructor(context: Context, gate: GatePlace) {
    this.#context = context;
    this.#gate = gate;
  }

  /** Without the first socket, commands do their work themselves. */
  async open(): Promise<void> {
    const { owner, slot } = this.#gate;
    if (slot > 0) return;
    const path = commandSocketPath(registryFolder(this.#context.env), owner.id, owner.name, owner.agent);
    const onUse = (): void => {
      this.#wasUsed = true;
    };
    // A keeper inherits its starter's sandbox. Other callers' work and secrets must not be taken in there.
    const commands =
      !isSandboxed() && (await serveCommands(path, onUse).catch(ignoring('listening for commands')));
    if (commands) this.#keep(commands);
    if (owner.agent !== undefined)
      await (await import('./sandbox-access.js'))
        .serveSandbox(this.#gate, this.#context.config)
        .then((socket) => this.#keep(socket), ignoring('listening for a sandbox'));
    await this.refresh();
  }

  get isWorking(): boolean {
    return this.#all.some((socket) => socket.isWorking());
  }

  /** Whether the keeper has been needed here since the last time that this was asked. */
  takeUse(): boolean {
    const isUsed = this.#wasUsed || this.isWorking || this.#leases.size > 0;
    this.#wasUsed = false;
    return isUsed;
  }

  /** Brings the leases' sockets in line with their records. Resolves to what kept `asked`, a path, from being served. */
  refresh(asked?: string): Promise<string | undefined> {
    const refreshed = this.#refreshing.then(() => this.#refresh(asked)).catch(messageOf);
    this.#refreshing = refreshed.then(() => {
      clearTimeout(this.#timer);
      if (this.#leases.size > 0) this.#timer = setTimeout(() => this.refresh(), CHECK_MS).unref();
    });
    return refreshed;
  }

  close(): void {
    this.#isClosed = true;
    for (const socket of this.#all) socket.close();
  }

  #keep(socket: PrivateSocket): void {
    this.#all = [...this.#all.filter((each) => each.isInPlace() || each.isWorking()), socket];
    if (this.#isClosed) socket.close();
  }

  async #refresh(asked: string | undefined): Promise<string | undefined> {
    const records = this.#isClosed ? [] : recordedSockets(this.#gate);
    const { leases } = records.length > 0 ? (await preview(this.#context.registry)).state : { leases: [] };
    const stands = ({ token }: ServedLease): boolean =>
      leases.some((lease) => lease.token === token && !lease.ended);
    for (const [path, served] of this.#leases) {
      const isWanted = records.some(
        (each) => each.path === path && each.token === served.token && stands(each),
      );
      if (isWanted && served.isInPlace()) continue;
      served.close();
      this.#leases.delete(path);
    }
    let fault: string | undefined = 'its lease has ended';
    for (const record of records.filter(({ path }) => !this.#leases.has(path))) {
      // While no keeper of ours was there, the path may have been given to another lease.
      if (!stands(record) || (record.path !== asked && (await isListening(record.path))))
        forgetSocket(this.#gate, record);
      else
        await this.#serve(record).catch((error: unknown) => {
          if (record.path === asked) fault = messageOf(error);
          forgetSocket(this.#gate, record);
        });
    }
    return asked === undefined || this.#leases.has(asked) ? undefined : fault;
  }

  async #serve(record: ServedLease): Promise<void> {
    const { serveLease } = await import('./lease-socket.js');
    const socket = await serveLease(record.path, { token: record.token }, () => this.#openGate(record.token));
    this.#leases.set(record.path, { ...socket, ...record });
    this.#keep(socket);
  }

  /** The gate follows its owner from lease to lease, but a socket is for one lease. */
  async #openGate(token: string): Promise<Socket> {
    if (tokenBehind(await preview(this.#context.registry), this.#gate) !== token)
      throw new Error(
        'no Android device is leased behind this socket. On the host, run device-lease acquire --socket PATH',
      );
    return connect({ port: this.#gate.port, host: '127.0.0.1', noDelay: true, allowHalfOpen: true });
  }
}

async function isListening(path: string): Promise<boolean> {
  if (!existsSync(path)) return false;
  const socket = connect(path);
  return once(socket, 'connect')
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}
