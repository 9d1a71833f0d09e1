/** A debug build asks its own `localhost` for the bundle, so that port is reversed to Metro. */
import { once } from 'node:events';
import { isIPv6 } from 'node:net';
import { DeviceLeaseError, messageOf } from '../../../base/errors.js';
import type { DeviceAccess } from '../../access.js';
import type { MetroRoute } from '../../driver.js';
import type { Host } from '../../host.js';
import { addReverse, addToUpkeep } from '../adb/forwards.js';
import type { AdbServer } from '../adb/server.js';
import { DeviceShell } from '../adb/shell.js';

/** What an app asks for unless it was built for another. */
const USUAL_PORT = 8081;

export async function reverseToMetro(
  host: Host,
  access: DeviceAccess,
  port: number,
  given?: string,
): Promise<MetroRoute> {
  const shell = new DeviceShell(host, access);
  await access.addUndo({ kind: 'reverses' });
  const transport = await shell.pin();
  const { server } = shell;
  const address = given ?? (await ownAddress(server));
  const via = address && isIPv6(address) ? `[${address}]` : address;
  for (const devicePort of new Set([port, USUAL_PORT])) {
    await access.confirm();
    const reverse = { devicePort, hostPort: port, host: via };
    await addReverse(server, transport, reverse).catch((error: unknown) => {
      throw new DeviceLeaseError(
        'ACTION_FAILED',
        `port ${devicePort} was not reversed: ${messageOf(error)}`,
        'Something on the device may be using it.',
      );
    });
    await access.changeUpkeep(addToUpkeep(reverse));
  }
  const isInLab = host.config.lab?.servers?.some((each) => server.address === `tcp:${each}`);
  if (isInLab && !via)
    return {
      remark: `if the lab's adb server is behind an SSH tunnel, add -R ${port}:localhost:${port} to that, or give --host`,
    };
  if (access.device.kind !== 'emulator') return { via };
  return {
    via,
    remark: `on an emulator React Native dials this machine directly, so build the app for port ${port}: device-lease exec -- …`,
  };
}

/** A reverse is dialled by the adb server. One on another machine must be given the address at which it sees us. */
async function ownAddress(server: AdbServer): Promise<string | undefined> {
  const { localAddress, remoteAddress } = await server
    .exchange({ timeoutMs: 5000 }, async (socket) => {
      await once(socket, 'connect');
      return { localAddress: socket.localAddress, remoteAddress: socket.remoteAddress };
    })
    .catch((error: unknown) => {
      throw server.explain(error);
    });
  return localAddress === remoteAddress ? undefined : localAddress;
}
