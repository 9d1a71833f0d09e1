/**
 * Serves one lease, or one session's leases, on a Unix socket, to a container or a sandbox: adb's requests, and those of
 * our commands. Nothing that comes through it is trusted.
 */
import type { Socket } from 'node:net';
import { BadFrame, REQUEST_BYTE, sendFrame } from '../access/sockets/frames.js';
import { DeviceLeaseError, normalizeError, usageError } from '../base/errors.js';
import { ConnectionClosed, readBytes } from '../drivers/android/adb/wire.js';
import { SERVE_AGAIN, type SocketAnswer } from '../verbs/socket/messages.js';
import { inTime, REQUEST_MS } from './callers.js';
import { listenPrivately, type PrivateSocket } from './private-socket.js';
import { passToGate } from './socket-adb.js';
import { answerRequest, type SocketScope } from './socket-requests.js';

/** Each may hold files and memory. */
const MAX_COMMANDS = 16;
/** How long a refused client has to read why. */
const LINGER_MS = 1000;

/** `openGate` connects to the lease's adb gate. Closing the socket also cuts adb's connections. */
export async function serveLease(
  path: string,
  scope: SocketScope,
  openGate: () => Promise<Socket>,
): Promise<PrivateSocket> {
  const clients = new Set<Socket>();
  let commands = 0;
  const serveCommand = async (client: Socket): Promise<void> => {
    try {
      if (++commands > MAX_COMMANDS) throw tooMany();
      await answerRequest(client, scope);
    } catch (cause) {
      if (cause instanceof ConnectionClosed) return;
      const error = cause instanceof BadFrame ? badRequest(cause) : normalizeError(cause);
      // The caller has no token to change, and may not acquire.
      const refusal = {
        ...error.toJSON(),
        ...('token' in scope && error.topic === 'token' && { hint: SERVE_AGAIN }),
      };
      void sendFrame(client, 'answer', { error: refusal } satisfies SocketAnswer);
    } finally {
      commands--;
      client.end();
      client.setTimeout(LINGER_MS, () => client.destroy());
    }
  };
  const socket = await listenPrivately(path, async (client) => {
    clients.add(client.on('close', () => clients.delete(client)));
    const first = await inTime(REQUEST_MS, readBytes(client, 1));
    client.unshift(first);
    if (first[0] !== REQUEST_BYTE) return passToGate(client, openGate);
    // A command ends with its lease by itself, and then says so.
    clients.delete(client);
    await serveCommand(client);
  });
  return {
    ...socket,
    close() {
      socket.close();
      for (const client of clients) client.destroy();
    },
  };
}

function badRequest({ message }: BadFrame): DeviceLeaseError {
  return usageError(`the request through the socket was refused: ${message}`, 'Nothing was done.');
}

function tooMany(): DeviceLeaseError {
  return new DeviceLeaseError(
    'TIMEOUT',
    `nothing was done: ${MAX_COMMANDS} commands are running through the socket`,
    'Wait for one of them to end.',
    { retryable: true },
  );
}
