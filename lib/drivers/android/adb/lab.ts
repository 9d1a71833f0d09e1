/** Phones beyond this machine's own adb server: on the servers and at the network addresses that the configuration lists. */

import type { FoundDevice } from '../../../base/device.js';
import { messageOf } from '../../../base/errors.js';
import type { Host } from '../../host.js';
import { ANSWER_MS, type DeviceProbes } from '../../probes.js';
import type { AdbEntry } from './device-list.js';
import { identifyWithProbes, type ListedAdbDevice } from './identity.js';
import { AdbServer } from './server.js';

/** The server's devices, after it has been told of the listed network devices that it lacks. */
export async function withNetworkDevices(
  server: AdbServer,
  { config }: Host,
  probes: DeviceProbes,
): Promise<AdbEntry[]> {
  const list = async (): Promise<AdbEntry[]> => {
    // This comes first, since a connection may be complete just after the server has called it offline.
    const awaited = (config.lab?.devices ?? []).filter((address) => probes.isAwaited(`connect ${address}`));
    return (await server.devices()).map((entry) =>
      awaited.includes(entry.serial) && entry.state === 'offline'
        ? { ...entry, isBeingConnected: true }
        : entry,
    );
  };
  const entries = await list();
  const missing = (config.lab?.devices ?? []).filter(
    (address) => !entries.some(({ serial }) => serial === address),
  );
  if (missing.length === 0) return entries;
  const limit = { timeoutMs: ANSWER_MS, signal: probes.signal };
  const connect = (address: string): Promise<string> =>
    server.query(`host:connect:${address}`, limit.timeoutMs, limit.signal).catch(messageOf);
  await Promise.all(missing.map((address) => probes.ask(`connect ${address}`, () => connect(address))));
  return list();
}

export function unreachableDevices(
  { config }: Host,
  seen: ListedAdbDevice[],
  probes: DeviceProbes,
): FoundDevice[] {
  const problem = 'does not answer; check that it is on, and has wireless debugging';
  return (config.lab?.devices ?? [])
    .filter((address) => !seen.some(({ entry }) => entry.serial === address))
    .map((address) => placeholder(address, problem, probes.silenceOf(`connect ${address}`)));
}

export async function labSightings(
  host: Host,
  probes: DeviceProbes,
): Promise<{ sightings: ListedAdbDevice[]; faults: FoundDevice[] }> {
  const faults: FoundDevice[] = [];
  const ownAddress = new AdbServer(host).address;
  const lists = (host.config.lab?.servers ?? []).map(async (address): Promise<ListedAdbDevice[]> => {
    const server = new AdbServer(host, `tcp:${address}`);
    if (server.address === ownAddress) return [];
    const ask = (): Promise<AdbEntry[] | 'failed'> =>
      server.devices({ mayStart: false, timeoutMs: ANSWER_MS, signal: probes.signal }).catch(() => 'failed');
    const entries = await probes.ask(address, ask);
    if (!Array.isArray(entries)) {
      const problem = 'is an adb server that does not answer; start it there with adb -a nodaemon server';
      faults.push(placeholder(address, problem, probes.silenceOf(address)));
      return [];
    }
    const sightings = await Promise.all(
      entries.map((entry) => identifyWithProbes(entry, { server, host, entries, isRemote: true }, probes)),
    );
    // An emulator has no identity of its own, and its serial would lead Gradle and `adb emu` to a local namesake.
    return sightings.filter(({ device }) => device.kind === 'phone').map((each) => ifIdentified(each, host));
  });
  return { sightings: (await Promise.all(lists)).flat(), faults };
}

function placeholder(address: string, problem: string, silence: FoundDevice['silence']): FoundDevice {
  return {
    status: 'offline',
    problem,
    silence,
    device: { key: `lab:${address}`, platform: 'android', kind: 'phone', deviceId: address, name: address },
  };
}

/** Several hosts can reach a lab's device, and without a serial number each would take it for one of its own. */
export function ifIdentified(sighting: ListedAdbDevice, host: Host): ListedAdbDevice {
  const { device, status } = sighting;
  if (host.name === undefined || status === 'offline' || (device.kind === 'phone' && device.proof))
    return sighting;
  return {
    ...sighting,
    status: 'offline',
    problem: 'has no serial number of its own, so hosts cannot share it',
  };
}
