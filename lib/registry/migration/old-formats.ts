/**
 * The state as version 0.1.1 wrote it (format 1), and version 0.2.0 (format 1, and 2 while it held a group). There a
 * lease had one device, a name was folded into its owner, and a process had its scope beside it.
 */
import type { DeviceInfo, Platform, Readings, UndoStep } from '../../base/device.js';
import type { DeviceNotes, HelperRecord, ResidentHelper } from '../notes.js';
import type {
  EndReason,
  Holder,
  Lease,
  LeasedDevice,
  LeaseEvent,
  Owner,
  OwnerRecord,
  ProcessId,
  Run,
  StartedDevice,
  State,
  Waiter,
} from '../state.js';

export interface OldState extends Pick<State, 'version' | 'wantLists' | 'toolHomes'> {
  leases: OldLease[];
  queue: OldWaiter[];
  owners: (Omit<OwnerRecord, 'owner'> & { owner: string; seniority?: OldSeniority })[];
  events: OldEvent[];
  /** Names the last event that the history had been given. Version 0.1.1 gave it none. */
  archived?: string;
  launches?: (OldProcess & { key: string; deviceId: string; at: number })[];
  started?: StartedDevice[];
  /** Each is a key, a space and a stamp. */
  created?: string[];
  poolKeepers?: (OldProcess & { until: number })[];
  strayRuns?: { key: string; owner: string; run: OldRun; at: number }[];
  /** These two outlived the lease that `token` names. */
  savedSettings?: { key: string; token: string; before: Readings }[];
  residentHelpers?: { key: string; token: string }[];
}

/** The place that a timed-out wait could return to. */
export interface OldSeniority {
  platform: Platform;
  since: number;
  until: number;
}

export interface OldProcess {
  scope: string;
  process: ProcessId;
}

/** With `as`, `owner` ends in ` as NAME`. */
export interface FoldedOwner {
  owner: string;
  as?: string;
}

export interface OldLease
  extends FoldedOwner,
    Omit<Lease, 'owner' | 'holder' | 'devices' | 'runs' | 'deferredRelease' | 'ended'>,
    Omit<Holder, 'kind' | 'process'>,
    Omit<DeviceNotes, 'handOver' | 'helper'>,
    Pick<LeasedDevice, 'hostedSession'> {
  device: DeviceInfo;
  group?: { token: string; number: number };
  session?: ProcessId;
  endsWith?: ProcessId;
  runs: OldRun[];
  /** The step `settings` had no data, and `boot` only marked a failed boot. */
  cleanups?: (
    | Exclude<UndoStep, { kind: 'settings' }>
    | { kind: 'settings' }
    | { kind: 'boot'; tookMs: number }
  )[];
  hasWrapped?: true;
  handOver?: { lastHolder?: { owner: string; label?: string; at: number }; unusual: Record<string, string> };
  helper?: Omit<HelperRecord, 'resident'> & {
    resident?: Omit<ResidentHelper, 'owner'> & { owner: ProcessId; scope: string };
  };
  journals?: (OldProcess & { folder: string; id: string })[];
  releaseAfterRun?: string;
  forcedBy?: string;
  /** With `problem`, the device was set aside. */
  ended?: { at: number; reason: EndReason; by?: string; why?: string; failures?: number; problem?: string };
}

export interface OldRun extends Omit<Run, 'devices' | 'supervisor' | 'borrowers'> {
  supervisor?: ProcessId;
  borrower?: OldProcess & { id: string };
}

export interface OldWaiter
  extends FoldedOwner,
    OldProcess,
    Pick<Waiter, 'id' | 'label' | 'deadline' | 'holds' | 'mayWantMore' | 'asks' | 'unresponsive'> {
  platform: Platform;
  /** When it joined, less its head start. */
  since: number;
  headStartMs?: number;
  wants: string[];
  wantList?: number;
  needs?: { count: number; wants: string[] }[];
  offer?: { key: string; until: number; others?: string[] };
}

export interface OldEvent extends FoldedOwner, Omit<LeaseEvent, 'owner'> {}

export function unfoldOwner({ owner, as }: FoldedOwner): Owner {
  return as === undefined ? { id: owner } : { id: owner.slice(0, -` as ${as}`.length), name: as };
}

/** For a record that kept only the folded text. A name has only small letters, digits, dots and dashes. */
export function guessOwner(owner: string): Owner {
  const as = / as ([\p{L}\p{N}_][\p{L}\p{N}_.-]{0,63})$/u.exec(owner)?.[1];
  return unfoldOwner({ owner, as: as === as?.toLowerCase() ? as : undefined });
}

/** Our own leases were known only by these owners, which had the host in front on Redis. */
export function wasMaintenance({ owner }: FoldedOwner): boolean {
  return /^([\w.-]+:)?device-lease (pool|recover|doctor)( as \S+)?$/.test(owner);
}

/** For the record of a Metro, which may have been started before the upgrade and still run. */
export function currentOwner(owner: Owner | string): Owner {
  return typeof owner === 'string' ? guessOwner(owner) : owner;
}
