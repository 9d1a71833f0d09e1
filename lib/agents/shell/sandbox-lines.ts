/** The part of an agent's shell file that leads a sandboxed command to its session's keeper. */
import { existsSync, readlinkSync } from 'node:fs';
import { adviceOf, noKeeperError, sandboxSocketIn } from '../../access/sockets/sandbox-route.js';
import { builtFile } from '../../base/programs.js';
import { quote, quoteCommand } from '../../base/text.js';
import type { GatePlace } from '../../confine/gate/places.js';

const NETWORK = '/proc/self/ns/net';

/** Our preload has no business in our own program. */
export function jobLine(job: 'sandbox-relay' | 'sandbox-session'): string {
  const command = quoteCommand([process.execPath, builtFile('device-lease-background.cjs'), job]);
  return `NODE_OPTIONS= ${command} $$ </dev/null 2>/dev/null`;
}

/** The adb shim prints this variable, and runs nothing. */
export const NO_KEEPER_LINE: string = `export MOBILE_DEVICE_NO_ROUTE=${quote(adviceOf(noKeeperError()))}`;

/** They follow the gate's variables. Outside a sandbox they start no program. */
export function sandboxLines({ folder }: GatePlace): string[] {
  const socket = quote(sandboxSocketIn(folder));
  // The user may have let a sandbox write to the registry, which still leaves it a loopback of its own.
  const hasOwnNetwork = existsSync(NETWORK)
    ? `{ [ -n "\${SANDBOX_RUNTIME-}\${CODEX_NETWORK_PROXY_ACTIVE-}\${CODEX_SANDBOX_NETWORK_DISABLED-}" ] && [ "$(readlink ${NETWORK})" != ${quote(readlinkSync(NETWORK))} ]; }`
    : 'false';
  return [
    // A script of the command has the socket and the relay already, and a socket that the user has named stays.
    `if [ -z "\${MOBILE_DEVICE_SOCKET-}" ] && { [ ! -w ${quote(folder)} ] || ${hasOwnNetwork}; }; then`,
    `  export MOBILE_DEVICE_SOCKET=${socket}`,
    `  if [ -S ${socket} ]; then export MOBILE_DEVICE_NO_ROUTE="$(${jobLine('sandbox-relay')} &)"`,
    `  else ${NO_KEEPER_LINE}`,
    '  fi',
    'fi',
  ];
}
