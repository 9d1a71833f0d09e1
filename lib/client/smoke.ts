import { describeDevice } from '../base/device.js';
import { type ErrorCode, normalizeError } from '../base/errors.js';
import { plural } from '../base/text.js';
import { acquire } from './acquire.js';
import type { Device } from './device.js';
import type { AcquireOptions } from './request.js';

export interface SmokeStep {
  step: 'acquire' | 'look' | 'look again' | 'screenshot' | 'release';
  ok: boolean;
  durationMs: number;
  /** Holds nothing of what is on the screen. */
  message: string;
  code?: ErrorCode;
}

export type SmokeOptions = Pick<
  AcquireOptions,
  'platform' | 'device' | 'allowPhysical' | 'env' | 'cwd' | 'onNotice' | 'signal'
>;

/** Leases a running device, looks, takes a screenshot and releases, timing each. It boots nothing and sends no input. */
export async function smoke(options: SmokeOptions = {}): Promise<SmokeStep[]> {
  const steps: SmokeStep[] = [];
  const attempt = async (step: SmokeStep['step'], work: () => Promise<string>): Promise<void> => {
    const startedAt = Date.now();
    const outcome = await work().then(
      (message) => ({ ok: true, message }),
      (cause: unknown) => {
        const { code, message, hint } = normalizeError(cause);
        return { ok: false, code, message: `${message}. ${hint}` };
      },
    );
    steps.push({ step, ...outcome, durationMs: Date.now() - startedAt });
  };

  let leased: Device | undefined;
  await attempt('acquire', async () => {
    leased = await acquire({
      ...options,
      owner: 'device-lease doctor',
      label: 'smoke test',
      boot: false,
      wait: 0,
    });
    const { kind, platform, os, api } = leased.info;
    return `${describeDevice(leased)}, ${kind}, ${platform} ${os ?? '?'}${api ? `, API ${api}` : ''}`;
  });
  const device = leased;
  if (!device) return steps;
  const { signal } = options;
  const look = async (): Promise<string> => {
    const { elements, backend, screen } = await device.observe({ signal });
    return `${plural(elements.length, 'element')} from ${backend}, on a screen of ${screen.width}x${screen.height}`;
  };
  await attempt('look', look);
  // The first dump after a boot is much the slowest.
  await attempt('look again', look);
  await attempt('screenshot', async () => {
    const { width, height, png } = await device.screenshot({ signal });
    return `${width}x${height}, ${Math.ceil(png.length / 1024)} KB`;
  });
  await attempt('release', () => device.release().then(() => 'drained'));
  return steps;
}
