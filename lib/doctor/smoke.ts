import type { LeaseHandle } from '../access/lease-handle.js';
import type { AcquireInput } from '../acquire/options.js';
import { ignoring } from '../base/debug.js';
import { describeClaim, describeDevice, PLATFORMS, type Platform } from '../base/device.js';
import { DeviceLeaseError, type ErrorCode, normalizeError } from '../base/errors.js';
import { plural } from '../base/text.js';
import { stopwatch } from '../base/time.js';
import type { Backend } from '../drivers/controls.js';
import { patiently } from '../drivers/probes.js';
import { callingAgent } from '../lease/agents/calling-agent.js';
import { type ListedDevice, listIn } from '../listing/listing.js';
import type { BackendReport } from './backends.js';
import type { SmokeCall } from './smoke-call.js';
import { tapInSettings } from './smoke-tap.js';

export interface SmokeStep {
  step: 'acquire' | 'look' | 'look again' | 'screenshot' | 'tap' | 'release';
  ok: boolean;
  durationMs: number;
  /** Holds nothing of what is on the screen. */
  message: string;
  code?: ErrorCode;
  /** On `look again`: how each backend did. */
  backends?: BackendReport[];
}

type Which = Pick<AcquireInput, 'device' | 'allowPhysical' | 'iosFamily'> & { platform?: Platform };

type SmokeInput = Which & { backend?: Backend; tap?: boolean };

/** Tries the device or platform that is asked for, or else each platform that has a running device. Each begins with an `acquire`. */
export async function smokeTest(input: SmokeInput, call: SmokeCall): Promise<SmokeStep[]> {
  const platforms = input.platform || input.device !== undefined ? [] : await runningPlatforms(input, call);
  if (platforms.length < 2) return tryDevice(input, call);
  const steps: SmokeStep[] = [];
  // They take turns, so that neither spoils the other's timings.
  for (const platform of platforms) steps.push(...(await tryDevice({ ...input, platform }, call)));
  return steps;
}

async function runningPlatforms(which: Which, call: SmokeCall): Promise<Platform[]> {
  // The same fault is met again, and reported, as a step.
  const devices = (await fittingDevices(which, call).catch(ignoring('listing devices'))) ?? [];
  const running = devices.filter(
    ({ running, state }) => running && state !== 'excluded' && state !== 'offline',
  );
  return PLATFORMS.filter((each) => running.some(({ platform }) => platform === each));
}

/** Leases a running device, looks, takes a screenshot and releases, timing each. It boots nothing, and sends input only with `tap`. */
async function tryDevice({ backend, tap, ...which }: SmokeInput, call: SmokeCall): Promise<SmokeStep[]> {
  const steps: SmokeStep[] = [];
  const attempt = async (step: SmokeStep['step'], work: () => Promise<string>): Promise<void> => {
    const elapsedMs = stopwatch();
    const outcome = await work().then(
      (message) => ({ ok: true, message }),
      (cause: unknown) => {
        const { code, message, hint } = normalizeError(cause);
        return { ok: false, code, message: `${message}. ${hint}`.replace(/\s+/g, ' ') };
      },
    );
    steps.push({ step, ...outcome, durationMs: Math.round(elapsedMs()) });
  };

  let leaseHandle: LeaseHandle | undefined;
  await attempt('acquire', async () => {
    const acquireInput = { owner: 'device-lease doctor', label: 'smoke test', boot: false, wait: 0 };
    const caller = { ...call.caller, handOverSignals: undefined, isMaintenance: true };
    leaseHandle = await call.dispatch(
      'acquire',
      { ...which, ...(await runningDevice(which, call)), ...acquireInput },
      caller,
    );
    const { kind, platform, os, api } = leaseHandle.lease.device;
    return `${describeDevice(leaseHandle.lease.device)}, ${kind}, ${platform} ${os ?? '?'}${api ? `, API ${api}` : ''}`;
  });
  if (!leaseHandle) return steps;
  const caller = { ...call.caller, leaseHandle, staysWarm: false };
  const look = async (): Promise<string> => {
    const { elements, screen, backend: used } = await call.dispatch('look', { backend }, caller);
    return `${plural(elements.length, 'element')} from ${used}, on a screen of ${screen.width}x${screen.height}`;
  };
  await attempt('look', look);
  // The first dump after a boot is much the slowest.
  await attempt('look again', look);
  const backends = await call
    .dispatch('compareBackends', { backend }, caller)
    .catch(ignoring('comparing backends'));
  Object.assign(steps.at(-1) as SmokeStep, { backends });
  await attempt('screenshot', async () => {
    const { width, height, png } = await call.dispatch('screenshot', {}, caller);
    return `${width}x${height}, ${Math.ceil(png.length / 1024)} KB`;
  });
  const { platform } = leaseHandle.lease.device;
  if (tap) await attempt('tap', () => tapInSettings(platform, call, caller));
  await attempt('release', () =>
    call.dispatch('leave', {}, { ...caller, signal: undefined }).then(() => 'drained'),
  );
  return steps;
}

async function fittingDevices(
  { device: name, allowPhysical, platform, iosFamily }: Which,
  { context }: SmokeCall,
): Promise<ListedDevice[]> {
  const { devices } = await patiently((probes) =>
    listIn(context, platform, { device: name, iosFamily }, probes),
  );
  return devices.filter(({ kind, provider, host }) =>
    kind === 'phone' ? allowPhysical || name !== undefined : !provider && (!host || host === context.name),
  );
}

async function runningDevice(which: Which, call: SmokeCall): Promise<Which> {
  const { device: name } = which;
  const fitting = await fittingDevices(which, call);
  const free = fitting.find(({ state, running }) => running && state === 'free');
  if (free) return { platform: free.platform, device: free.deviceId };
  const holders = fitting.flatMap(describeHolder);
  if (holders.length > 0)
    throw new DeviceLeaseError(
      'DEVICE_IN_USE',
      `no running device is free: ${holders.join('; ')}`,
      'Release one, start another, or try again later.',
    );
  if (name !== undefined && fitting.some(({ state }) => state === 'excluded'))
    throw new DeviceLeaseError(
      'DEVICE_NOT_FOUND',
      `${name} is listed under neverLend in the configuration`,
      'Choose another device.',
    );
  throw new DeviceLeaseError(
    'DEVICE_NOT_FOUND',
    `${name ?? 'no device'} is${name ? ' not' : ''} running`,
    `Start an emulator or a simulator${callingAgent(call.context.env) ? '' : ', or add --allow-physical for a phone'}.`,
  );
}

function describeHolder(device: ListedDevice): string | [] {
  const { lease, state, claim } = device;
  if (!lease) return claim ? `${describeDevice(device)} is claimed by ${describeClaim(claim)}` : [];
  const details = [lease.label, lease.pid && `pid ${lease.pid}`].filter(Boolean).join(', ');
  const relation = state === 'draining' ? 'draining after' : 'held by';
  return `${describeDevice(device)} is ${relation} ${lease.owner}${details && ` (${details})`}`;
}
