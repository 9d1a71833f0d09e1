/** Phones beyond this machine's own adb server: on the servers and at the network addresses that the configuration lists. */
import type { FoundDevice } from '../../base/device.js';
import type { Host } from '../host.js';
import type { AdbEntry } from './device-list.js';
import { identify, PROBE_TIMEOUT_MS, type Sighting } from './identity.js';
import { AdbServer } from './server.js';

/** The server's devices, after it has been told of the listed network devices that it lacks. */
export async function withNetworkDevices(server: AdbServer, { config }: Host): Promise<AdbEntry[]> {
  const entries = await server.devices();
  const missing = (config.lab?.devices ?? []).filter(
    (address) => !entries.some(({ serial }) => serial === address),
  );
  if (missing.length === 0) return entries;
  await Promise.allSettled(
    missing.map((address) => server.query(`host:connect:${address}`, PROBE_TIMEOUT_MS)),
  );
  return server.devices();
}

export function unreachableDevices({ config }: Host, seen: readonly Sighting[]): FoundDevice[] {
  return (config.lab?.devices ?? [])
    .filter((address) => !seen.some(({ entry }) => entry.serial === address))
    .map((address) =>
      placeholder(address, 'does not answer; check that it is on, and has wireless debugging'),
    );
}

export async function labSightings(host: Host): Promise<{ sightings: Sighting[]; faults: FoundDevice[] }> {
  const faults: FoundDevice[] = [];
  const ownAddress = new AdbServer(host).address;
  const lists = (host.config.lab?.servers ?? []).map(async (address): Promise<Sighting[]> => {
    const server = new AdbServer(host, `tcp:${address}`);
    if (server.address === ownAddress) return [];
    const entries = await server.devices({ mayStart: false, timeoutMs: PROBE_TIMEOUT_MS }).catch(() => {
      faults.push(
        placeholder(
          address,
          'is an adb server that does not answer; start it there with adb -a nodaemon server',
        ),
      );
      return [];
    });
    const sightings = await Promise.all(
      entries.map((entry) => identify(server, host, entry, entries, { isRemote: true })),
    );
    // An emulator has no identity of its own, and its serial would lead Gradle and `adb emu` to a local namesake.
    return sightings.filter(({ device }) => device.kind === 'phone').map((each) => ifIdentified(each, host));
  });
  return { sightings: (await Promise.all(lists)).flat(), faults };
}

function placeholder(address: string, problem: string): FoundDevice {
  return {
    status: 'offline',
    problem,
    device: { key: `lab:${address}`, platform: 'android', kind: 'phone', deviceId: address, name: address },
  };
}

/** Several hosts can reach a lab's device, and without a serial number each would take it for one of its own. */
export function ifIdentified(sighting: Sighting, host: Host): Sighting {
  const { device, status } = sighting;
  if (host.name === undefined || status === 'offline' || (device.kind === 'phone' && device.proof))
    return sighting;
  return {
    ...sighting,
    status: 'offline',
    problem: 'has no serial number of its own, so hosts cannot share it',
  };
}
