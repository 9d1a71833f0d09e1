import { type DeviceInfo, describeDevice } from '../../base/device.js';
import { DeviceLeaseError } from '../../base/errors.js';
import type { Limit } from '../../base/time.js';
import type { Host } from '../host.js';
import { announce } from './console.js';
import type { AdbEntry } from './device-list.js';
import { identify, isLeasedDevice, mergeSightings, PROBE_TIMEOUT_MS, type Sighting } from './identity.js';
import type { AdbServer, Transport } from './server.js';

/** The usual case in one exchange. False only means that a proper search is needed. */
export async function isAtAddress(
  server: AdbServer,
  { deviceId, proof }: DeviceInfo,
  transport: Transport = { serial: deviceId },
  limit: Limit = { timeoutMs: PROBE_TIMEOUT_MS },
): Promise<boolean> {
  if (!proof) return false;
  const question = server.run(transport, `getprop ${proof.property}`, limit);
  return (await question.catch(() => '')).toString().trim() === proof.value;
}

/** Finds the leased device among `entries`. Others are probed only when it is not at its last address. */
export async function locateAmong(
  server: AdbServer,
  host: Host,
  leased: DeviceInfo,
  entries: readonly AdbEntry[],
): Promise<Sighting> {
  const usual = entries.find(({ serial }) => serial === leased.deviceId);
  const there = usual && (await identify(server, host, usual, entries));
  if (there && isLeasedDevice(leased, there.device)) return { ...there, device: leased };

  const elsewhere = entries.filter((entry) => entry !== usual);
  const sightings = mergeSightings(
    await Promise.all(elsewhere.map((entry) => identify(server, host, entry, entries))),
  );
  const moved = sightings.find(({ device }) => isLeasedDevice(leased, device));
  if (moved) return moved;
  if (!usual) await announce(server, leased.deviceId);
  if (there && there.status !== 'offline') {
    throw new DeviceLeaseError(
      'REFUSED',
      `${leased.deviceId} is now ${there.device.name}, not the leased ${leased.name}`,
      `Start ${leased.name} again, and the lease follows it to its new serial. Or release it and acquire another.`,
    );
  }
  throw absence(leased, there?.problem ?? (leased.deviceId ? 'is not attached' : 'is not running'));
}

export function absence(leased: DeviceInfo, what: string): DeviceLeaseError {
  return new DeviceLeaseError(
    'DEVICE_NOT_FOUND',
    `the leased ${describeDevice(leased)} ${what}`,
    `The lease is kept. Bring the device back${leased.kind === 'emulator' ? ' with device-lease recover' : ' and try again'}, or release it and acquire another.`,
    { retryable: true },
  );
}
