/** Asks devices who they are. A serial says only where one is attached. */
import { type DeviceInfo, type FoundDevice, onHost } from '../../../base/device.js';
import { DeviceLeaseError, messageOf, throwIfAborted } from '../../../base/errors.js';
import { formatDuration } from '../../../base/time.js';
import { ownNetwork } from '../../../processes/network.js';
import type { Host } from '../../host.js';
import { ANSWER_MS, type DeviceProbes } from '../../probes.js';
import { consolePort, readConsoleName } from '../emulator/console.js';
import { type AdbEntry, problemWith } from './device-list.js';
import { READ_RESERVATIONS, reservationsIn } from './reservations.js';
import type { AdbServer } from './server.js';

/** A console that is slower than this is not worth holding a list up for. */
const NAME_MS = 200;

export const MODEL = 'ro.product.model';
const NAMES = ['ro.boot.qemu.avd_name', 'ro.kernel.qemu.avd_name', 'ro.serialno'];
/** Every property, and in the same form the id that the kernel draws at each start. */
export const LISTING = 'getprop; echo "[boot_id]: [$(cat /proc/sys/kernel/random/boot_id 2>/dev/null)]"';
/** Best first. Each is set once in a boot, to a value that no two phones share. A shell may not be allowed to read them. */
const BOOT_MARKS = ['boot_id', 'ro.boottime.init', 'ro.boottime.zygote', 'ro.runtime.firstboot'];
const PROPERTIES = [
  ...NAMES,
  MODEL,
  'ro.build.version.release',
  'ro.build.version.sdk',
  'sys.boot_completed',
];

type Silence = FoundDevice['silence'];

export interface ListedAdbDevice extends FoundDevice {
  entry: AdbEntry;
}

/** What a listing needs to ask one adb server's devices who they are. */
interface ListingContext {
  server: AdbServer;
  host: Host;
  /** Every device that the server lists. */
  entries: readonly AdbEntry[];
  /** The server is on another machine, and so are its emulators' consoles. */
  isRemote?: boolean;
  signal?: AbortSignal;
}

/** As `identify`, but one that keeps the survey waiting is listed as such. */
export async function identifyWithProbes(
  entry: AdbEntry,
  inquiry: ListingContext,
  probes: DeviceProbes,
): Promise<ListedAdbDevice> {
  const { server, isRemote } = inquiry;
  const { signal } = probes;
  const subject = [server.address, entry.serial, entry.transportId, entry.state].join();
  const sighting = entry.isBeingConnected
    ? undefined
    : await probes.ask(subject, () => identify(entry, { ...inquiry, signal }));
  if (sighting) return sighting;
  const slow = unidentified(entry, inquiry, 'does not answer yet; it may only be slow', 'brief');
  const answer = isRemote ? undefined : await readConsoleName(entry.serial, { timeoutMs: NAME_MS, signal });
  return answer?.kind === 'named' ? { ...slow, device: { ...slow.device, name: answer.name } } : slow;
}

export async function identify(entry: AdbEntry, inquiry: ListingContext): Promise<ListedAdbDevice> {
  const { server, host, entries, isRemote, signal } = inquiry;
  const { serial, state } = entry;
  const unknown = (problem: string, silence?: Silence): ListedAdbDevice =>
    unidentified(entry, inquiry, problem, silence);
  const problem = problemWith(entry, entries);
  if (problem) return unknown(problem, /^(authorizing|connecting)$/.test(state) ? 'long' : undefined);

  let listing: Listing;
  try {
    listing = await readProperties(server, entry, signal);
  } catch (error) {
    throwIfAborted(signal);
    return unknown(
      error instanceof DeviceLeaseError ? SILENT : `does not answer: ${messageOf(error)}`,
      'long',
    );
  }
  const { values, boot, isWhole } = listing;
  const [avd, olderAvd, serialNumber, model, os, api, booted] = values;

  let avdName = avd || olderAvd;
  if (!avdName && consolePort(serial)) {
    const answer = isRemote ? undefined : await readConsoleName(serial, { timeoutMs: ANSWER_MS, signal });
    if (answer?.kind === 'named') avdName = answer.name;
    // adb gives such a serial to whatever listens on its ports. Other makers' emulators have no console.
    else if (answer?.kind !== 'refused')
      return unknown(
        'does not say which AVD it is; restart it',
        answer?.kind === 'silent' ? 'long' : undefined,
      );
  }
  const identity: Pick<DeviceInfo, 'key' | 'kind' | 'name' | 'boot'> = avdName
    ? { key: `avd:${avdName}`, kind: 'emulator', name: avdName }
    : {
        key: `phone:${(serialNumber || serial).replaceAll('#', '%23')}`,
        kind: 'phone',
        name: model || serial,
        boot,
      };
  const value = avdName || serialNumber;
  const property = value && NAMES[values.slice(0, NAMES.length).indexOf(value)];
  const proof = property ? { property, value, ...(!avdName && isWhole && model && { model }) } : undefined;
  const device = {
    ...addressOf(entry, server),
    ...identity,
    proof,
    os: os || undefined,
    api: Number(api) || undefined,
  };
  const reservations = reservationsIn(listing.text, device);
  return {
    entry,
    device: onHost(device, host.name),
    status: booted === '1' ? 'running' : 'booting',
    ...(reservations.length > 0 && { reservations }),
  };
}

export const SILENT = `does not answer in ${formatDuration(ANSWER_MS)}; restart it if that lasts`;

function addressOf(
  { serial }: AdbEntry,
  server: AdbServer,
): Pick<DeviceInfo, 'platform' | 'deviceId' | 'server' | 'network'> {
  return { platform: 'android', deviceId: serial, server: server.address, network: ownNetwork() };
}

function unidentified(
  entry: AdbEntry,
  { server, host }: ListingContext,
  problem: string,
  silence: Silence,
): ListedAdbDevice {
  const { serial } = entry;
  const kind = consolePort(serial) ? 'emulator' : 'phone';
  const device = onHost({ ...addressOf(entry, server), key: `adb:${serial}`, kind, name: serial }, host.name);
  return { entry, status: 'offline', problem, silence, device };
}

interface Listing {
  /** The values of `PROPERTIES`, in their order. */
  values: string[];
  /** A line of `LISTING`. */
  boot?: string;
  /** Whether a bare `getprop` lists them. */
  isWhole: boolean;
  text: string;
}

export function propertyIn(listing: string, name: string): string {
  return new RegExp(`^\\[${name}\\]: \\[(.*)\\]`, 'm').exec(listing)?.[1] ?? '';
}

/** One `getprop` for all, since each is a process on the device. They are asked for singly where it lists none. */
async function readProperties(server: AdbServer, entry: AdbEntry, signal?: AbortSignal): Promise<Listing> {
  const ask = async (line: string): Promise<string> =>
    String(await server.run(entry, line, { timeoutMs: ANSWER_MS, signal }));
  const listing = await ask(`${LISTING}; ${READ_RESERVATIONS}`);
  const values = PROPERTIES.map((name) => propertyIn(listing, name));
  const mark = BOOT_MARKS.find((name) => propertyIn(listing, name));
  const boot = mark && `[${mark}]: [${propertyIn(listing, mark)}]`;
  if (values.some(Boolean)) return { values, boot, isWhole: true, text: listing };
  const lines = (await ask(PROPERTIES.map((name) => `getprop ${name}`).join('; '))).split(/\r?\n/);
  if (lines.length <= PROPERTIES.length) throw new Error('it hung up');
  // From the end, since a device's linker may print warnings first.
  return { values: lines.slice(-PROPERTIES.length - 1), boot, isWhole: false, text: listing };
}
