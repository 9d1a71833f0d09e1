/** What the keeper of an agent's session offers to that agent's sandbox: a socket that follows the session's leases, and the port. */
import { randomUUID } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { dirname } from 'node:path';
import {
  SANDBOX_PORT,
  type SandboxPass,
  sandboxPassIn,
  sandboxSocketIn,
} from '../access/sockets/sandbox-route.js';
import type { Config } from '../config/config.js';
import type { GatePlace } from '../confine/gate/places.js';
import { serveLease } from './lease-socket.js';
import type { PrivateSocket } from './private-socket.js';
import { SandboxPort } from './sandbox-port.js';

const PORT_RETRY_MS = 1000;

export async function serveSandbox(gate: GatePlace, { keeper }: Config): Promise<PrivateSocket> {
  const pass: SandboxPass = { port: keeper?.sandboxPort ?? SANDBOX_PORT, key: randomUUID() };
  rmSync(sandboxPassIn(gate.folder), { force: true });
  writeFileSync(sandboxPassIn(gate.folder), JSON.stringify(pass), { mode: 0o600 });
  const port = new SandboxPort(pass.port, dirname(gate.folder));
  const socket = await serveLease(sandboxSocketIn(gate.folder), { owner: gate.owner }, async () =>
    connect({ port: gate.port, host: '127.0.0.1', noDelay: true, allowHalfOpen: true }),
  );
  await port.takeIfFree();
  const retrying = setInterval(() => port.takeIfFree(), PORT_RETRY_MS).unref();
  return {
    isInPlace: socket.isInPlace,
    isWorking: () => socket.isWorking() || port.hasClients,
    close() {
      clearInterval(retrying);
      port.close();
      socket.close();
    },
  };
}
