/** What is asked of the granting rule, and what it answers. */
import type { FoundDevice, Platform } from '../../base/device.js';
import type { DeviceLease, Holder, Lease, Owner, ProcessId, Waiter } from '../../registry/state.js';
import type { UncleanDevice } from './devices/records.js';
import type { Criteria } from './fit.js';
import type { Transaction } from './transaction.js';

export const PRIORITIES = ['high', 'normal', 'low'] as const;
export type Priority = (typeof PRIORITIES)[number];

/** What the pool adds to the devices that were found. Its functions are as pure as the rules. */
export interface PoolRules {
  /** The throw-away devices that could be modelled on these. */
  freshCopies(transaction: Transaction, templates: FoundDevice[], id: string): FoundDevice[];
  /** Leaves out the stopped emulators that there is no room to start. */
  withinCapacity(
    transaction: Transaction,
    usable: FoundDevice[],
    found: FoundDevice[],
    max: number,
  ): FoundDevice[];
}

export interface Request {
  /** Names the caller's place in the queue. */
  id: string;
  /** The token of the lease, should one be granted. */
  token: string;
  owner: Owner;
  worktree?: string;
  label?: string;
  criteria: Criteria;
  /** For several devices, all or none: how many on each platform. Without `platforms`, there is one. */
  group?: { count: number; platforms?: Platform[]; deviceTokens: string[] };
  priority?: Priority;
  /** Why it ends another's lease, if no device is free. */
  takeOver?: string;
  process: ProcessId;
  holder: Holder['kind'];
  exclusive?: boolean;
  /** A person typed it, and may be told of `--take-over`. */
  isFromTerminal?: boolean;
  /** For an agent's acquired lease: what it ends with, as far as that is known. */
  endsWith?: Pick<Holder, 'process' | 'parentAgent'>;
  /** Put back every setting that can be read, when the lease ends. */
  restore?: boolean;
  /** The named device will do even if it is set aside. */
  asIs?: boolean;
  /** It comes from the typed client, and not from a wrapper. */
  isProgram?: boolean;
  /** A shard runs beside others of its owner, and so cannot have the owner's port. */
  hasOwnPort?: boolean;
  /** The wrapper that the caller runs in. */
  callerRun?: string;
  /** Given by the caller. Only such a TTL replaces the one that an existing lease remembers. */
  ttlMs?: number;
  defaultTtlMs: number;
  /** From the grant to an end that no renewal moves. */
  maxHoldMs?: number;
  /** Given by the caller. As with the TTL, only this replaces what an existing lease has. */
  yieldAfterMs?: number;
  defaultYieldAfterMs?: number;
  /** What a session is for, redacted and shortened. */
  command?: string;
  waitMs: number;
  /** How many pool and throw-away emulators may run at once. */
  maxRunning: number;
  poolRules: PoolRules;
  /** Set from the first step that had to wait. */
  deadline?: number;
  /** When it joined the queue, should the registry have lost it. */
  since?: number;
  /** It has so far waited only for devices that have not said who they are. */
  isUnsure?: boolean;
}

export interface Granted {
  lease: DeviceLease;
  /** False when the owner already had it. */
  isNew: boolean;
  status: FoundDevice['status'];
  /** Why the device of a lease that the owner already had cannot be used. */
  problem?: string;
  /** Another tool's, on a device that was asked for by name. */
  claim?: FoundDevice['claim'];
  /** The label that it had, if the owner has asked again under another. */
  formerLabel?: string;
  /** The lease's other devices. */
  others?: Granted[];
}

/** A device that would do, and what keeps it from the waiter. */
export interface Blocker extends FoundDevice {
  lease?: DeviceLease;
  unclean?: UncleanDevice;
  awaited?: number[];
  forbidden?: number[];
  /** How long its lease has been unused. Absent while a command runs. */
  idleMs?: number;
  givesWayAt?: number;
  /** The kept place that it is held for. */
  keptFor?: Waiter;
}

export interface Busy {
  platform: Platform;
  /** From 1, among those who want one of the same devices. */
  place: number;
  /** The same, without the kept places, which may never come back. */
  turn: number;
  /** It has timed out, and its place is kept. */
  keepsPlace: boolean;
  /** It has been offered a device that it has lost sight of. */
  mustListAgain: boolean;
  deadline: number;
  since: number;
  timedOut: boolean;
  blockers: Blocker[];
  /** Those of the blockers, to put back should the registry be reset. */
  leases: Lease[];
  /** What to ask with next, until there is a newer list. */
  found: FoundDevice[];
  now: number;
}
