/** Asks devices who they are. A serial says only where one is attached. */
import { type DeviceInfo, type FoundDevice, onHost, withoutInstance } from '../../base/device.js';
import type { Host } from '../host.js';
import { askConsole, consolePort } from './console.js';
import { type AdbEntry, problemWith } from './device-list.js';
import type { AdbServer } from './server.js';

/** Leaves a caller room to finish within two seconds of meeting a hung device. */
export const PROBE_TIMEOUT_MS = 1500;

const PROPERTIES = [
  'ro.boot.qemu.avd_name',
  'ro.kernel.qemu.avd_name',
  'ro.serialno',
  'ro.product.model',
  'ro.build.version.release',
  'ro.build.version.sdk',
  'sys.boot_completed',
];

export interface Sighting extends FoundDevice {
  entry: AdbEntry;
}

export async function identify(
  server: AdbServer,
  host: Host,
  entry: AdbEntry,
  all: readonly AdbEntry[],
  { isRemote = false }: { isRemote?: boolean } = {},
): Promise<Sighting> {
  const { serial } = entry;
  const hasConsole = consolePort(serial) !== undefined;
  const address = { platform: 'android', deviceId: serial, server: server.address } as const;
  const unknown = (problem: string): Sighting => {
    const kind = hasConsole ? 'emulator' : 'phone';
    return {
      entry,
      status: 'offline',
      problem,
      device: onHost({ ...address, key: `adb:${serial}`, kind, name: serial }, host.name),
    };
  };
  const problem = problemWith(entry, all);
  if (problem) return unknown(problem);

  const deadline = Date.now() + PROBE_TIMEOUT_MS;
  const answers = await readProperties(server, entry, deadline).catch(() => undefined);
  if (!answers) return unknown('does not answer; restart it if that lasts');
  const [avd, olderAvd, serialNumber, model, os, api, booted] = answers;

  const avdName =
    avd || olderAvd || (hasConsole && !isRemote && (await askConsole(server, host, serial, deadline)));
  if (hasConsole && !avdName) return unknown('does not say which AVD it is; restart it');
  const identity: Pick<DeviceInfo, 'key' | 'kind' | 'name'> = avdName
    ? { key: `avd:${avdName}`, kind: 'emulator', name: avdName }
    : {
        key: `phone:${(serialNumber || serial).replaceAll('#', '%23')}`,
        kind: 'phone',
        name: model || serial,
      };
  const source = answers.slice(0, 3).indexOf(avdName || serialNumber || '\n');
  const proof =
    source < 0 ? undefined : { property: PROPERTIES[source] as string, value: answers[source] as string };
  const device = { ...address, ...identity, proof, os: os || undefined, api: Number(api) || undefined };
  return { entry, device: onHost(device, host.name), status: booted === '1' ? 'running' : 'booting' };
}

/** One `getprop` for all, since each is a process on the device. They are asked for singly where it lists none. */
async function readProperties(
  server: AdbServer,
  entry: AdbEntry,
  deadline: number,
): Promise<string[] | undefined> {
  const ask = async (line: string): Promise<string> =>
    String(await server.run(entry, line, { timeoutMs: Math.max(1, deadline - Date.now()) }));
  const listing = await ask('getprop');
  const values = PROPERTIES.map(
    (name) => new RegExp(`^\\[${name}\\]: \\[(.*)\\]`, 'm').exec(listing)?.[1] ?? '',
  );
  if (values.some(Boolean)) return values;
  const lines = (await ask(PROPERTIES.map((name) => `getprop ${name}`).join('; '))).split(/\r?\n/);
  // From the end, since a device's linker may print warnings first.
  return lines.length > PROPERTIES.length ? lines.slice(-PROPERTIES.length - 1) : undefined;
}

/** Makes one device of a phone's several serials, and tells apart instances that share an AVD's name. */
export function mergeSightings(sightings: readonly Sighting[]): Sighting[] {
  const groups = new Map<string, Sighting[]>();
  for (const each of sightings) groups.set(each.device.key, [...(groups.get(each.device.key) ?? []), each]);
  return [...groups.values()].flatMap((group) => {
    const [first, ...others] = group.toSorted((a, b) => indirectness(a.entry) - indirectness(b.entry));
    if (!first || others.length === 0 || first.status === 'offline') return group;
    const consoles = group.filter(({ entry }) => consolePort(entry.serial));
    if (first.device.kind === 'phone' || consoles.length === 1) {
      return { ...first, device: { ...first.device, aliases: others.map(({ entry }) => entry.serial) } };
    }
    // A network address beside several consoles is one of them again, and nothing says which.
    return (consoles.length > 0 ? consoles : group).map((each) => ({
      ...each,
      device: { ...each.device, key: `${each.device.key}#${each.entry.serial}` },
    }));
  });
}

/** USB and console serials last longest; a port changes with every wireless pairing. */
function indirectness({ serial }: AdbEntry): number {
  if (serial.includes('._adb')) return 1;
  return serial.includes(':') ? 2 : 0;
}

/** Whether a device that answered is the leased one. An instance of a shared AVD is bound to its address. */
export function isLeasedDevice(leased: DeviceInfo, seen: DeviceInfo): boolean {
  if (withoutInstance(leased.key) !== withoutInstance(seen.key)) return false;
  return seen.deviceId === leased.deviceId || !(leased.key + seen.key).includes('#');
}
