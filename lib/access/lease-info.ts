import { type DeviceInfo, describeDevice, type Platform } from '../base/device.js';
import { formatDuration, isoTime } from '../base/time.js';
import type { ProviderName } from '../drivers/hosted/providers.js';
import type { DeviceLease, Holder } from '../registry/state.js';
import { type LeaseHandle, tokenOf } from './lease-handle.js';

export interface DeviceDescription {
  platform: Platform;
  /** The adb serial or the UDID. */
  deviceId: string;
  name: string;
  kind: DeviceInfo['kind'];
  os: string | null;
  api: number | null;
  /** In a shared registry, the host that it is attached to. */
  host: string | null;
  /** For a hosted device, whose `deviceId` is its session's id. */
  provider: ProviderName | null;
}

/** What anybody may know of a lease. Times are ISO 8601 in UTC. */
export interface LeaseDescription {
  owner: string;
  /** The name given with `--as`. */
  as: string | null;
  /** The coding agent's session whose lease it is, as in `claude:4121`. */
  agent: string | null;
  label: string | null;
  acquiredAt: string;
  expiresAt: string;
  /** The process that the lease ends with, if any: a session, an agent or an MCP server. */
  pid: number | null;
}

/** What its holder is told. */
export interface LeaseInfo extends DeviceDescription, LeaseDescription {
  token: string;
  ttlMs: number;
  /** The end that no renewal moves, if it has one. */
  endsAt: string | null;
  /** The owner's own port, for its bundler. */
  port: number;
  /** Null unless another owner had the device last, or a setting was unusual at the grant. */
  handOver: {
    lastHolder: { owner: string; as: string | null; label: string | null; endedAt: string } | null;
    /** The apps and files that this worktree left on it have been removed since. */
    wasCleaned: boolean;
    /** Values by name. */
    unusual: Record<string, string>;
  } | null;
  /** Its place in a group, from 1. */
  number: number | null;
}

/** Several devices that were leased together. The token stands for all. */
export interface GroupInfo {
  token: string;
  devices: LeaseInfo[];
}

export function deviceDescription(device: DeviceInfo): DeviceDescription {
  const { platform, deviceId, name, kind, os = null, api = null, host = null, hosted } = device;
  const provider = (hosted?.provider as ProviderName) ?? null;
  return { platform, deviceId, name, kind, os, api, host, provider };
}

export function leaseDescription(
  lease: Pick<DeviceLease, 'owner' | 'label' | 'acquiredAt' | 'expiresAt'> & { holder?: Holder },
): LeaseDescription {
  const { owner, label, acquiredAt, expiresAt, holder } = lease;
  return {
    owner: owner.id,
    as: owner.name ?? null,
    agent: owner.agent ?? null,
    label: label ?? null,
    acquiredAt: isoTime(acquiredAt),
    expiresAt: isoTime(expiresAt),
    pid: holder?.process?.pid ?? null,
  };
}

export function leaseInfo(lease: DeviceLease): LeaseInfo {
  const { handOver } = lease.notes;
  const last = handOver?.lastHolder;
  return {
    ...deviceDescription(lease.device),
    ...leaseDescription(lease),
    token: lease.token,
    ttlMs: Math.min(lease.ttlMs, lease.hostedSession?.idleMs ?? lease.ttlMs),
    endsAt: lease.endsAt ? isoTime(lease.endsAt) : null,
    port: lease.port,
    number: lease.group?.number ?? null,
    handOver: handOver
      ? {
          lastHolder: last
            ? {
                owner: last.owner.id,
                as: last.owner.name ?? null,
                label: last.label ?? null,
                endedAt: isoTime(last.at),
              }
            : null,
          wasCleaned: handOver.wasCleaned === true,
          unusual: handOver.unusual,
        }
      : null,
  };
}

export function holdingInfo(leaseHandle: LeaseHandle): LeaseInfo | GroupInfo {
  return leaseHandle.group
    ? { token: tokenOf(leaseHandle), devices: leaseHandle.group.map(leaseInfo) }
    : leaseInfo(leaseHandle.lease);
}

export function describeLease(info: LeaseInfo): string {
  return `${info.number ? `device ${info.number}: ` : ''}${describeDevice(info)} is yours${info.as ? ` as ${info.as}` : ''} until ${info.expiresAt}, and for ${formatDuration(info.ttlMs)} after each use${info.endsAt ? `, but not past ${info.endsAt}` : ''}`;
}

/** For somebody who joins a lease, and may count on it to last. */
export function describeServer({ process }: Holder): string[] {
  return [
    `an MCP server (pid ${process?.pid}) took this lease, so it ends when that server does`,
    'To keep it for longer, run device-lease keep-alive.',
  ];
}
