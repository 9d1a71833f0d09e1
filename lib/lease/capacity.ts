/** Devices on demand: which stopped emulators may be started, and the throw-away devices of `--fresh`. */
import { type FoundDevice, FRESH_PREFIX, isPooled, withoutInstance } from '../base/device.js';
import type { Launch, State } from '../registry/state.js';
import type { Moment } from './moment.js';

export const DEFAULT_MAX_RUNNING = 4;
/** A launch from another boot or pid namespace cannot be judged, and is forgotten after this. */
const FORGET_LAUNCH_MS = 7 * 86_400_000;

/** The emulators that we started and that still run. They outlive leases, and may not be known to adb yet. */
export function liveLaunches({ state, world, now }: Moment): Launch[] {
  state.launches &&= state.launches.filter(({ scope, process, at }) =>
    scope === world.scope ? world.isAlive(process) : now < at + FORGET_LAUNCH_MS,
  );
  return state.launches?.filter(({ scope }) => scope === world.scope) ?? [];
}

/** The keys of the emulators that count against the limit. A lease counts from its grant, before anything runs. */
export function runningEmulators(moment: Moment, found: readonly FoundDevice[]): Set<string> {
  const { leases } = moment.state;
  const leased = leases.map(({ device }) => device).filter((device) => isPooled(device) || device.isFresh);
  const seen = found
    .filter(
      ({ device, status }) =>
        isPooled(device) &&
        status !== 'stopped' &&
        !leased.some(({ deviceId }) => deviceId === device.deviceId),
    )
    .map(({ device }) => device);
  const emulators = [...leased, ...seen].filter(({ kind }) => kind === 'emulator');
  return new Set([...emulators, ...liveLaunches(moment)].map(({ key }) => key));
}

export function isCold({ device, status }: FoundDevice, running: Set<string>): boolean {
  return device.kind === 'emulator' && status === 'stopped' && !running.has(device.key);
}

/** For each device that a throw-away one could be modelled on, that throw-away one. */
export function freshCopies(moment: Moment, templates: readonly FoundDevice[], id: string): FoundDevice[] {
  const [best] = templates.filter(({ device }) => device.model);
  if (best) {
    const name = FRESH_PREFIX + id;
    return [
      {
        status: 'stopped',
        device: { ...best.device, key: `simulator:${name}`, name, deviceId: '', isFresh: true },
      },
    ];
  }
  const copies = new Map<string, FoundDevice>();
  for (const { device, status } of templates.filter((each) => each.device.kind === 'emulator')) {
    const key = withoutInstance(device.key);
    // An AVD takes a read-only instance only while no writable one runs.
    const isWritable = liveLaunches(moment).some((launch) => launch.key === key) || status !== 'stopped';
    const copy = { ...device, key: `${key}#${id}`, deviceId: '', isFresh: true };
    if (!isWritable) copies.set(key, { device: copy, status: 'stopped' });
    // The pool's own are shut down when they fall idle, so they are worth waiting for.
    else if (isPooled(device)) copies.set(key, { device, status: 'booting' });
  }
  return [...copies.values()];
}

/**
 * To everybody else, another lease's throw-away emulator is its AVD, stopped: it will be gone before they could
 * have it. Its lease keeps that AVD from being granted meanwhile.
 */
export function withoutFreshInstances({ leases }: State, found: readonly FoundDevice[]): FoundDevice[] {
  const serials = leases.flatMap(
    ({ device }) => (device.isFresh && device.kind === 'emulator' && device.deviceId) || [],
  );
  const byKey = new Map<string, FoundDevice>();
  for (const each of found) {
    const isTheirs = each.status !== 'offline' && serials.includes(each.device.deviceId);
    const device = isTheirs
      ? { ...each.device, key: withoutInstance(each.device.key), deviceId: '' }
      : each.device;
    byKey.set(`${device.key} ${device.deviceId}`, isTheirs ? { device, status: 'stopped' } : each);
  }
  return [...byKey.values()];
}
