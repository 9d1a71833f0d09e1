import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';

export interface Listener {
  port: number;
  /** Also cuts every open connection. */
  close(): Promise<void>;
}

/** Listens on a loopback port (0 for any), or on a socket file. */
export async function listen(where: number | string, serve: (socket: Socket) => unknown): Promise<Listener> {
  const sockets = new Set<Socket>();
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
    sockets.add(socket);
    socket.on('error', () => {}).on('close', () => sockets.delete(socket));
    Promise.resolve(serve(socket)).catch(() => socket.destroy());
  });
  await once(
    server.listen(typeof where === 'string' ? { path: where } : { host: '127.0.0.1', port: where }),
    'listening',
  );
  return {
    port: (server.address() as AddressInfo).port,
    close() {
      for (const socket of sockets) socket.destroy();
      return new Promise((resolve) => server.close(() => resolve()));
    },
  };
}

/** Below the range that the system hands to outgoing connections, so that a port stays free while we restart. */
export function somePort(): number {
  return 22_000 + 2 * Math.floor(Math.random() * 5000);
}

export async function freePort(): Promise<number> {
  for (;;) {
    const listener = await listen(somePort(), () => {}).catch(() => undefined);
    await listener?.close();
    if (listener) return listener.port;
  }
}

export function splice(a: Duplex, b: Duplex): void {
  a.pipe(b).pipe(a);
  a.on('error', () => b.destroy()).on('close', () => b.end());
  b.on('error', () => a.destroy()).on('close', () => a.end());
}
