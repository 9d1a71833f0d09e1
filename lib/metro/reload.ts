/** Reloading through a Metro server. Expo's has no `/reload`, so both are spoken to on the apps' own websocket. */

import { once } from 'node:events';
import { WebSocket } from 'ws';
import { attempt, ignoring } from '../base/debug.js';
import { DeviceLeaseError, throwIfAborted } from '../base/errors.js';
import { eitherSignal } from '../base/time.js';

const TIMEOUT_MS = 10_000;
const PEERS_MS = 3000;
const VERSION = 2;

export async function reloadApps(port: number, signal: AbortSignal): Promise<void> {
  const socket = new WebSocket(`ws://localhost:${port}/message`, { handshakeTimeout: TIMEOUT_MS });
  try {
    const isOpen = await once(socket.on('error', ignoring("Metro's socket")), 'open', { signal }).then(
      () => true,
      () => false,
    );
    throwIfAborted(signal);
    if (!isOpen) return await reloadByRequest(port, signal);
    if ((await countPeers(socket)) === 0)
      throw new DeviceLeaseError(
        'ACTION_FAILED',
        `no app is connected to the Metro on port ${port}, so nothing was reloaded`,
        'Open the app, built for that port: device-lease exec -- …',
      );
    throwIfAborted(signal);
    socket.send(JSON.stringify({ version: VERSION, method: 'reload' }));
    // The server has read the message by the time that it answers this.
    await countPeers(socket);
  } finally {
    socket.terminate();
  }
}

/** Undefined if the server does not tell. React Native's fails at this question as soon as it has a peer. */
function countPeers(socket: WebSocket): Promise<number | undefined> {
  return new Promise((resolve) => {
    setTimeout(resolve, PEERS_MS, undefined).unref();
    socket.on('message', (data) => {
      const { id, result } = attempt("reading Metro's message", () => JSON.parse(String(data))) ?? {};
      if (id === 'peers') resolve(result && Object.keys(result).length);
    });
    socket.send(JSON.stringify({ version: VERSION, id: 'peers', target: 'server', method: 'getpeers' }));
  });
}

/** Reloads over HTTP, for a server that lets no stranger onto its websocket. */
async function reloadByRequest(port: number, signal: AbortSignal): Promise<void> {
  const response = await fetch(`http://localhost:${port}/reload`, {
    signal: eitherSignal(signal, AbortSignal.timeout(TIMEOUT_MS)),
    redirect: 'manual',
  }).catch(ignoring('asking Metro'));
  await response?.body?.cancel();
  throwIfAborted(signal);
  // Expo answers any path with its manifest or a page.
  if (response?.ok && !/json|html|multipart/.test(response.headers.get('content-type') ?? '')) return;
  throw new DeviceLeaseError(
    'ACTION_FAILED',
    `no Metro answers on port ${port}${response && !response.ok ? `: status ${response.status}` : ''}`,
    'Start it with device-app metro start, or name its port with --port.',
  );
}
