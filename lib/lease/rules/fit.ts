/** Which devices would satisfy a request, and why the others would not. */
import {
  type DeviceInfo,
  describeDevice,
  type FoundDevice,
  isPooled,
  type Platform,
} from '../../base/device.js';

export interface Criteria {
  platform?: Platform;
  /** Absent for a local device. */
  provider?: string;
  /** A serial, UDID, AVD name or simulator name. */
  device?: string;
  os?: string;
  api?: number;
  iosFamily?: 'iphone' | 'ipad' | 'all';
  allowPhysical?: boolean;
  /** An agent asks, so nothing that it is told may lead it to a phone. */
  isForAgent?: boolean;
  neverLend?: readonly string[];
  /** False forbids starting an emulator. */
  boot?: boolean;
  /** A throw-away device, modelled on one that fits the rest. */
  fresh?: boolean;
  /** The keys of the devices that have failed to boot for this request. */
  unbootable?: string[];
  /** The keys of the devices on which the work has failed, the latest last. They fit, but others come first. */
  tried?: string[];
}

/** A name copied from a page may have a no-break space, and a `neverLend` that missed would protect nothing. */
const plain = (name: string): string => name.normalize('NFKC').toLowerCase();

type NamedDevice = Pick<DeviceInfo, 'deviceId' | 'name' | 'host' | 'proof' | 'aliases'>;

function plainNames({ deviceId, name, host, proof, aliases = [] }: NamedDevice): string[] {
  const names = [deviceId, name, ...aliases, ...(proof ? [proof.value] : [])];
  return [...names, ...(host ? names.map((each) => `${host}/${each}`) : [])].map(plain);
}

export function isCalled(device: NamedDevice, name: string): boolean {
  return plainNames(device).includes(plain(name));
}

/** The names that none of these devices has. */
export function unknownNames(names: readonly string[], devices: NamedDevice[]): string[] {
  const known = new Set(devices.flatMap(plainNames));
  return names.filter((name) => !known.has(plain(name)));
}

/** What sets this device apart from the one asked for, if anything. */
export function mismatch(device: DeviceInfo, criteria: Criteria): string | undefined {
  const { platform, os, api, iosFamily = 'all' } = criteria;
  if (platform && device.platform !== platform) return `is an ${device.platform} device`;
  if (criteria.provider !== device.hosted?.provider)
    return `is ${device.hosted ? `hosted by ${device.hosted.provider}` : 'not hosted'}`;
  // A throw-away simulator has a name of its own.
  const isNameless = criteria.fresh && device.isFresh && device.kind === 'simulator';
  if (criteria.device !== undefined && !isNameless && !isCalled(device, criteria.device))
    return `is not ${criteria.device}`;
  if (os !== undefined && !runsVersion(device.os, os))
    return `runs ${device.os ?? 'an unknown version'}, not ${os}`;
  if (api !== undefined && device.api !== api) return `has API level ${device.api ?? 'unknown'}, not ${api}`;
  if (device.platform === 'ios' && iosFamily !== 'all' && device.family !== iosFamily) {
    return `is not an ${iosFamily === 'ipad' ? 'iPad' : 'iPhone'}`;
  }
  return undefined;
}

/** Why this device cannot be granted even when nobody holds it. */
export function objection({ device, status, problem }: FoundDevice, criteria: Criteria): string | undefined {
  if (isNeverLent(device, criteria.neverLend)) return 'is listed under neverLend in the configuration';
  if (criteria.unbootable?.includes(device.key)) return 'did not boot';
  const isWithheld = isUnrequestedPhone(device, criteria);
  // Any other reason would tell the agent what to change in order to get it.
  if (isWithheld && criteria.isForAgent)
    return "is somebody's physical phone, which only your user can offer you";
  const reason = problem ?? mismatch(device, criteria);
  if (reason) return reason;
  if (criteria.fresh && device.kind === 'phone')
    return 'is a physical phone, of which there is no fresh copy';
  if (device.isFresh) return "is another lease's throw-away device";
  if (device.kind === 'emulator' && status === 'stopped' && !criteria.fresh) {
    if (criteria.boot === false) return 'is not running, and booting is turned off';
    if (!isPooled(device) && criteria.device === undefined)
      return 'is not running; name it with --device to boot it';
  }
  return isWithheld ? 'is a physical phone; add --allow-physical' : undefined;
}

/** Naming a phone is asking for it. */
export function isUnrequestedPhone(device: DeviceInfo, { allowPhysical, device: name }: Criteria): boolean {
  return device.kind === 'phone' && !(allowPhysical ?? (name !== undefined && isCalled(device, name)));
}

/** Whether a device that has not said who it is could turn out to be what is asked for. */
export function mightFit(
  { device, silence }: FoundDevice,
  criteria: Criteria,
  others: readonly FoundDevice[],
): boolean {
  const { platform = 'android', provider, device: name, allowPhysical, fresh } = criteria;
  if (!silence || platform !== device.platform || provider || isNeverLent(device, criteria.neverLend))
    return false;
  if (name !== undefined) {
    const isNameless = device.name === device.deviceId;
    return isCalled(device, name) || (isNameless && !others.some((each) => isCalled(each.device, name)));
  }
  // What is attached over the network may be an emulator, as in a container. One answer tells.
  return (
    device.kind !== 'phone' ||
    (!fresh && (allowPhysical ?? (silence === 'brief' && device.deviceId.includes(':'))))
  );
}

/** Every device is held against the same list, many times in one request. */
const plainLists = new WeakMap<readonly string[], Set<string>>();

export function isNeverLent(device: DeviceInfo, neverLend?: readonly string[]): boolean {
  if (!neverLend) return false;
  const listed = plainLists.get(neverLend) ?? new Set(neverLend.map(plain));
  plainLists.set(neverLend, listed);
  return plainNames(device).some((name) => listed.has(name));
}

/** `18` covers 18.2, and `14.0` covers 14. */
function runsVersion(actual: string | undefined, wanted: string): boolean {
  const parts = actual?.split('.');
  return parts !== undefined && wanted.split('.').every((part, index) => part === (parts[index] ?? '0'));
}

/**
 * Best first: the owner's last device, which has its app and login; then whatever needs no boot. For a retry it is
 * whatever needs no boot, and among those one that was not tried, or was tried longest ago.
 */
export function byPreference(
  lastKey: string | undefined,
  tried: string[] = [],
): (a: FoundDevice, b: FoundDevice) => number {
  const history = ({ device, status }: FoundDevice): number => {
    if (tried.length === 0) return device.key === lastKey ? 0 : 1;
    return (status === 'running' ? 0 : tried.length + 1) + tried.lastIndexOf(device.key) + 1;
  };
  const rank = ({ device, status }: FoundDevice): number =>
    (status === 'running' ? 0 : 4) + (device.kind === 'phone' ? 2 : 0) + (device.family === 'ipad' ? 1 : 0);
  const newness = ({ device }: FoundDevice): number =>
    device.kind === 'simulator' ? Number.parseFloat(device.os ?? '0') : 0;
  return (a, b) => history(a) - history(b) || rank(a) - rank(b) || newness(b) - newness(a);
}

const MAX_REASONS = 12;

/** One line for each device that was passed over; those that the request names come first. */
export function explainObjections(found: readonly FoundDevice[], criteria: Criteria): string[] {
  const named = found.filter(
    ({ device }) => criteria.device !== undefined && isCalled(device, criteria.device),
  );
  const usable = found.filter(({ status }) => status !== 'unusable');
  const shown = [named, usable, found].find((list) => list.length > 0) ?? [];
  const lines = shown.map((each) => `  ${describeDevice(each.device)} ${objection(each, criteria)}`);
  return lines.length > MAX_REASONS
    ? [...lines.slice(0, MAX_REASONS), `  and ${lines.length - MAX_REASONS} more; see device-lease list`]
    : lines;
}
