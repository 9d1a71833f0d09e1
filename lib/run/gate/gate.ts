import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { DeviceLeaseError, messageOf } from '../../base/errors.js';
import type { Hold } from '../../lease/hold.js';
import type { Site } from '../../lease/site.js';
import { Conversation } from './conversation.js';
import { serveNoDevice } from './no-device.js';
import { GateTarget } from './target.js';

export interface Gate {
  /** For `ADB_SERVER_SOCKET`. With this spelling, a client that outlives the gate fails and starts no server. */
  readonly address: string;
  /** Until this is called, and from the moment the lease is lost, nothing passes. */
  open(hold: Hold): void;
  close(): void;
}

/** Listens on loopback, in place of the adb server, for one wrapped command. */
export async function createGate(site: Site): Promise<Gate> {
  const clients = new Set<Socket>();
  let serve = (client: Socket): unknown => client.destroy();
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    clients.add(client.on('error', () => {}).on('close', () => clients.delete(client)));
    void serve(client);
  });
  // A port without a host would listen on every interface.
  await once(server.listen(0, '127.0.0.1'), 'listening').catch((cause: unknown) => {
    throw new DeviceLeaseError(
      'ACCESS_DENIED',
      `the adb gate cannot listen on loopback: ${messageOf(cause)}`,
      'In a sandbox, allow local ports. --no-gate runs without the gate.',
    );
  });
  const close = (): void => {
    server.close();
    for (const client of clients) client.destroy();
  };
  return {
    address: `tcp:127.0.0.1:${(server.address() as AddressInfo).port}`,
    open(hold) {
      const target = hold.lease.device.server !== undefined && new GateTarget(site, hold);
      serve = (client) =>
        target
          ? new Conversation(client, target, hold, site.notify).serve()
          : serveNoDevice(client, site.notify);
      hold.signal.addEventListener('abort', close);
    },
    close,
  };
}
