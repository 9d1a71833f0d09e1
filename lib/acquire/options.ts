import type { Platform } from '../base/device.js';
import { usageError } from '../base/errors.js';
import { parseDuration } from '../base/time.js';
import type { Config } from '../config/config.js';
import type { HostedOptions } from '../drivers/hosted/providers.js';
import type { Criteria } from '../lease/rules/fit.js';
import type { Priority, Request } from '../lease/rules/request.js';
import type { DeviceLease, Owner } from '../registry/state.js';

/** What may be asked of a lease. The verbs declare and describe each option. Durations are in milliseconds. */
export interface AcquireInput
  extends HostedOptions,
    Pick<Criteria, 'device' | 'os' | 'api' | 'iosFamily' | 'allowPhysical' | 'boot' | 'fresh'> {
  owner?: string;
  as?: string;
  profile?: string;
  platform?: Platform[];
  count?: number;
  label?: string;
  ttl?: number;
  maxHold?: number;
  yieldAfter?: number;
  wait?: number;
  priority?: Priority;
  takeOver?: boolean;
  reason?: string;
  exclusive?: boolean;
  window?: boolean;
  restore?: boolean;
  keepApps?: boolean | string[];
  asIs?: boolean;
  metro?: boolean;
  avdPrefix?: string;
  /** Callers choose between the first two. The others are ours, and are those of `Holder`. */
  holder?: 'process' | 'owner' | 'agent' | 'maintenance';
  /** What a session is for. */
  command?: string;
  /** A wrapper runs its command next, and deals with Metro's port itself. */
  isForWrapper?: boolean;
  isShard?: boolean;
  /** For a retry: see `Criteria`. */
  tried?: string[];
  /** Called whenever the caller is told its place in the queue. */
  onQueued?(owner: Owner): void;
  /** Called before the devices are started. */
  onGranted?(leases: DeviceLease[]): void;
}

const SHORTEST_TTL_MS = 100;

/** `written` is the value as the user gave it. */
export function validTtl(ms: number, place: string, written: unknown = ms): number {
  if (ms >= SHORTEST_TTL_MS) return ms;
  throw usageError(`${place} is too short: ${written}`, `Give at least ${SHORTEST_TTL_MS}ms.`);
}

/** Our own work on a device never gives way. */
export function yieldTimes(
  { yieldAfter: yieldAfterMs }: AcquireInput,
  { holder }: Request,
  { defaults }: Config,
): Pick<Request, 'yieldAfterMs' | 'defaultYieldAfterMs'> {
  const [written, place] = [defaults?.yieldAfter, 'defaults.yieldAfter'];
  if (written === undefined || holder === 'maintenance') return { yieldAfterMs };
  return { yieldAfterMs, defaultYieldAfterMs: validTtl(parseDuration(written, place), place, written) };
}
