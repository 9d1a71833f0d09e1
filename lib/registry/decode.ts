import type { UndoStep } from '../base/device.js';
import { DeviceLeaseError, messageOf } from '../base/errors.js';
import type { Brought } from '../base/leftovers.js';
import { type DeviceRecord, FORMAT_VERSION, type Lease, type Run, type State, type Waiter } from './state.js';

/** Enough of a registry to tell its user what is wrong with it. */
interface Source {
  readonly location: string;
  readonly howToReset: string;
}

export function corruptRegistry({ location, howToReset }: Source, reason: string): DeviceLeaseError {
  return new DeviceLeaseError(
    'REGISTRY_FAILED',
    `the registry ${location} is corrupt: ${reason}`,
    `Make sure that nobody is using a device, then ${howToReset}. Every lease is then forgotten.`,
  );
}

/**
 * Reads stored state, or says why it cannot be trusted. An unreadable registry is never taken for an empty
 * one: that would lend out every device that somebody is using. An earlier format is left for the migration to judge.
 */
export function decodeState(text: string, source: Source): State {
  let state: State;
  try {
    state = JSON.parse(text) as State;
  } catch (error) {
    // The parser's message may quote the file, tokens included.
    throw corruptRegistry(source, `it is not JSON${/ at position \d+/.exec(messageOf(error))?.[0] ?? ''}`);
  }
  if (state?.version > FORMAT_VERSION) {
    throw new DeviceLeaseError(
      'REGISTRY_FAILED',
      `the registry ${source.location} has format ${state.version}, and this device-lease reads up to ${FORMAT_VERSION}`,
      'A newer device-lease wrote it. Upgrade this one.',
    );
  }
  if (!(Number.isInteger(state?.version) && state.version >= 1))
    throw corruptRegistry(source, 'it has no format version');
  if (state.version === FORMAT_VERSION) validateState(state, source);
  return state;
}

export function validateState(state: State, source: Source): void {
  const parts = {
    leases: every(state.leases, isLease),
    devices: state.devices instanceof Object && every(Object.values(state.devices), isDeviceRecord),
    waiters: every(state.queue, isWaiter) && every(state.wantLists ?? [], Array.isArray),
    owners: every(state.owners, ({ owner, lastDevice }) => isText(owner?.id) && Boolean(lastDevice)),
    events: every(state.events, ({ at, owner }) => Number.isFinite(at) && isText(owner?.id)),
    'tool folders': every(state.toolHomes ?? [], ({ parents }) => Array.isArray(parents)),
  };
  for (const [name, isValid] of Object.entries(parts))
    if (!isValid) throw corruptRegistry(source, `its ${name} are malformed`);
}

function isText(value: unknown): boolean {
  return typeof value === 'string';
}

function every<T>(list: T[], isValid: (item: T) => boolean): boolean {
  return Array.isArray(list) && list.every((item) => item && isValid(item));
}

function isLease({ token, owner, holder, devices, ttlMs, expiresAt, runs }: Lease): boolean {
  return (
    [token, owner?.id, holder?.kind].every(isText) &&
    [ttlMs, expiresAt].every(Number.isFinite) &&
    every(
      devices,
      ({ token, device, undo, notes }) =>
        [token, device?.key, device?.deviceId].every(isText) && every(undo, isUndoStep) && Boolean(notes),
    ) &&
    devices.length > 0 &&
    every(runs, isRun)
  );
}

function isUndoStep(step: UndoStep): boolean {
  if (step.kind === 'leftovers') return isBrought(step);
  if (step.kind === 'apps') return isText(step.baseline);
  if (step.kind !== 'settings') return isText(step.kind);
  return Boolean(step.before) && every(Object.values(step.before), ({ value }) => isText(value));
}

function isBrought({ apps, files }: Brought): boolean {
  return (
    apps instanceof Object && every(files, ({ path, hash }) => isText(path) && /^[\da-f]{16,}$/.test(hash))
  );
}

function isDeviceRecord({ undo, cleanup, launch, leftovers, strayRuns = [] }: DeviceRecord): boolean {
  return (
    every(undo, isUndoStep) &&
    (!cleanup || [cleanup.token, cleanup.device?.key, cleanup.owner?.id].every(isText)) &&
    (!leftovers || (isBrought(leftovers) && every(leftovers.worktrees, isText))) &&
    (!launch || launch.process?.pid > 0) &&
    every(strayRuns, ({ run }) => Boolean(run))
  );
}

function isRun({ id, expiresAt, supervisor, tree }: Run): boolean {
  // A pid of 0 or below would make a signal go to a whole group.
  const processes = [supervisor ?? [], tree ? [tree.root].concat(tree.descendants) : []].flat();
  return typeof id === 'string' && Number.isFinite(expiresAt) && every(processes, ({ pid }) => pid > 0);
}

function isWaiter({ id, owner, joinedAt, deadline, needs, process }: Waiter): boolean {
  return (
    [id, owner?.id].every(isText) &&
    [joinedAt, deadline].every(Number.isFinite) &&
    every(needs, ({ wants }) => Array.isArray(wants) || Number.isInteger(wants)) &&
    process?.pid > 0
  );
}
