import type { Artifacts } from '../acquire/hosted/artifacts.js';
import type { Released } from '../acquire/release.js';
import type { Unwrapped } from '../agents/unwrapped.js';
import type { Platform } from '../base/device.js';
import type { Diagnosis } from '../doctor/diagnosis.js';
import type { SmokeStep } from '../doctor/smoke.js';
import type { SuiteCheck } from '../flows/check.js';
import type { SuiteResult } from '../flows/report.js';
import type { HistoryEvent } from '../listing/events.js';
import type { Listing } from '../listing/listing.js';
import type { Status } from '../listing/status.js';
import type { Shards } from '../sessions/shards.js';
import type { Pool } from '../verbs/leases/pool.js';
import { type CommonOptions, enter, type LeaseOptions, type Options } from './ask.js';
import { Device } from './device.js';
import { DeviceGroup } from './device-group.js';

export type AcquireOptions = CommonOptions & Options<'acquire'>;
export type ShardOptions = CommonOptions & Options<'shards', 'command'>;
export type SuiteCheckOptions = CommonOptions & Options<'checkFlows', 'paths' | 'check'>;
export type SuiteOptions = CommonOptions & Options<'testFlows', 'paths'>;
export type ReleaseOptions = CommonOptions & Options<'release'>;
export type EventOptions = CommonOptions & Omit<Options<'events'>, 'details'>;
export type SmokeOptions = CommonOptions & Options<'smoke'>;
export type PoolOptions = CommonOptions & Options<'pool'>;
export type ArtifactOptions = CommonOptions & Options<'artifacts'>;

type Several = { count: number } | { platform: readonly Platform[] | 'android,ios' | 'ios,android' };

/** Leases a device, waiting in the queue if all are busy. With `count`, or a list of platforms, it leases a group: all or none. */
export function acquire(options: AcquireOptions & Several): Promise<DeviceGroup>;
export function acquire(options?: AcquireOptions): Promise<Device>;
export async function acquire(options: AcquireOptions = {}): Promise<Device | DeviceGroup> {
  const isList = Array.isArray(options?.platform) && (options.count ?? undefined) === undefined;
  const leaseHandle = await enter('acquire', options, isList ? { count: 1 } : {});
  return leaseHandle.group ? new DeviceGroup(leaseHandle) : new Device(leaseHandle);
}

/** Runs `shards` copies of a command, each under a lease of its own. Their output goes to `onOutput`, line by line. */
export function runShards(command: readonly string[], options: ShardOptions): Promise<Shards> {
  return enter('shards', options, { command });
}

/** Runs every flow in these folders, each under a lease of its own unless the caller holds one. */
export function testFlows(
  paths: string | readonly string[],
  options: SuiteOptions = {},
): Promise<SuiteResult> {
  return enter('testFlows', options, { paths });
}

/** Checks every flow in these folders, with no device. */
export function checkFlows(
  paths: string | readonly string[],
  options: SuiteCheckOptions = {},
): Promise<SuiteCheck> {
  return enter('checkFlows', options, { paths, check: true });
}

/** Uses a lease that exists. Leaving the scope does not release it, and only actions renew it. */
export async function connect(options: LeaseOptions = {}): Promise<Device> {
  return new Device(await enter('connect', options));
}

/** Ends the token's lease, or else all of the owner's acquired leases, and waits until they have drained. */
export async function release(options: ReleaseOptions = {}): Promise<Released[]> {
  return (await enter('release', options)).released;
}

/** Every device with its holder, and the queue. Shows no tokens. */
export function list(options: CommonOptions & Options<'list'> = {}): Promise<Listing> {
  return enter('list', options);
}

/** The caller's own leases, under any name, and its places in the queue. Asks no device, and renews nothing. */
export function status(options: CommonOptions & Options<'status'> = {}): Promise<Status> {
  return enter('status', options);
}

/** Calls back with the listing, and again whenever it differs, until `signal` aborts. */
export function watchList(onListing: (listing: Listing) => void, options: CommonOptions = {}): Promise<void> {
  return enter('watchList', options, { onListing });
}

/** Who had what, and how it ended, oldest first. `owner`, `platform` and `device` filter it. */
export function events(options: EventOptions = {}): Promise<HistoryEvent[]> {
  return enter('events', options);
}

/** Checks the tools, the registry and the capacity. Starts nothing and writes nothing. */
export function doctor(options: CommonOptions & Options<'doctor'> = {}): Promise<Diagnosis> {
  return enter('doctor', options);
}

/** Leases a running device, looks, takes a screenshot and releases, timing each. It boots nothing and sends no input. */
export function smoke(options: SmokeOptions = {}): Promise<SmokeStep[]> {
  return enter('smoke', options);
}

/** Lists, creates or shuts down the devices that are started on demand. */
export function pool(options: PoolOptions = {}): Promise<Pool> {
  return enter('pool', options);
}

/** The links to a hosted session's video, logs and dashboard. Its lease may have ended. */
export function artifacts(options: ArtifactOptions = {}): Promise<Artifacts> {
  return enter('artifacts', options);
}

/** Checks a line of shell for device commands that would run without a lease. Undefined means that it may run. */
export function checkShellLine(line: string, options: CommonOptions = {}): Promise<Unwrapped | undefined> {
  return enter('checkShellLine', options, { line });
}
