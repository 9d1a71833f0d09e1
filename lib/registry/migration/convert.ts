/** Converts a whole state. It asks nothing of the machine, so every caller gets the same result. */
import { onHost } from '../../base/device.js';
import { refTo } from '../../processes/process-ref.js';
import { type DeviceRecord, FORMAT_VERSION, type Owner, type State, type Waiter } from '../state.js';
import { convertLeases, convertRun } from './convert-leases.js';
import {
  guessOwner,
  type OldEvent,
  type OldState,
  type OldWaiter,
  unfoldOwner,
  wasMaintenance,
} from './old-formats.js';
import { convertEvent } from './old-history.js';

const HIGH_PRIORITY_MS = 10 * 60_000;

export function convertState(old: OldState): State {
  const { wantLists, toolHomes } = old;
  // Some records have only an owner's folded text. Any other that has the same text says how it was folded.
  const known = new Map(
    [...old.events, ...old.queue, ...old.leases].map((each) => [each.owner, unfoldOwner(each)]),
  );
  const ownerCalled = (text: string): Owner => known.get(text) ?? guessOwner(text);
  return {
    version: FORMAT_VERSION,
    devices: convertDevices(old, ownerCalled),
    leases: convertLeases(old, ownerCalled),
    queue: convertQueue(old, ownerCalled),
    owners: old.owners.map(({ seniority: _, ...record }) => ({
      ...record,
      owner: ownerCalled(record.owner),
    })),
    events: old.events.map(convertEvent),
    poolKeepers: old.poolKeepers?.map(({ process, scope, until }) => ({
      process: refTo(process, scope),
      until,
    })),
    ...{ wantLists, toolHomes },
  };
}

function convertDevices(old: OldState, ownerCalled: (text: string) => Owner): State['devices'] {
  const devices: State['devices'] = {};
  const recordOf = (key: string): DeviceRecord => {
    devices[key] ??= { undo: [] };
    return devices[key];
  };
  const lastUsedAt = new Map<string, number>();
  for (const event of old.events.filter(({ type, provider }) => type !== 'granted' && !provider)) {
    const { label, at } = event;
    lastUsedAt.set(keyOf(event), at);
    if (!wasMaintenance(event)) recordOf(keyOf(event)).lastHolder = { owner: unfoldOwner(event), label, at };
  }
  const isOrphan = ({ token }: { token: string }): boolean =>
    !old.leases.some((lease) => lease.token === token);
  for (const { key } of old.residentHelpers?.filter(isOrphan) ?? [])
    recordOf(key).undo.push({ kind: 'helper' });
  for (const { key, before } of old.savedSettings?.filter(isOrphan) ?? [])
    recordOf(key).undo.push({ kind: 'settings', before });
  for (const { device, ended, cleanups = [] } of old.leases) {
    if (!ended?.problem) continue;
    const failedBootMs = cleanups.find((step) => step.kind === 'boot')?.tookMs;
    // Its rest begins when the rules take the device out of its ended lease.
    recordOf(device.key).setAside = {
      problem: ended.problem,
      failures: ended.failures ?? 1,
      retryAt: 0,
      failedBootMs,
    };
  }
  for (const { scope, process, ...launch } of old.launches ?? [])
    recordOf(launch.key).launch = { ...launch, process: refTo(process, scope) };
  for (const started of old.started ?? []) {
    // Version 0.1.1 leased a device without noting that it was no longer idle.
    const idleSince = started.idleSince && Math.max(started.idleSince, lastUsedAt.get(started.key) ?? 0);
    recordOf(started.key).started = { ...started, idleSince };
  }
  for (const text of old.created ?? []) {
    const [key = '', ...stamp] = text.split(' ');
    recordOf(key).created = stamp.join(' ');
  }
  for (const { key, owner, run, at } of old.strayRuns ?? []) {
    const record = recordOf(key);
    record.strayRuns = [...(record.strayRuns ?? []), { at, owner: ownerCalled(owner), run: convertRun(run) }];
  }
  return devices;
}

/**
 * An event has no key, so it is worked out as the drivers do. A wrong guess only means that the device's next holder
 * is not told who had it last.
 */
function keyOf({ platform, deviceId, name, host, aliases = [] }: OldEvent): string {
  const isVirtual =
    platform === 'ios' ? /^[\dA-F]{8}(-[\dA-F]{4}){3}-/i.test(deviceId) : /^(emulator-\d+)?$/.test(deviceId);
  if (!isVirtual) return `phone:${(platform === 'android' && aliases.at(-1)) || deviceId}`;
  const kind = platform === 'ios' ? 'simulator' : 'emulator';
  const key = platform === 'ios' ? `simulator:${deviceId}` : `avd:${name}`;
  return onHost({ key, platform, kind, deviceId, name }, host).key;
}

/** An owner's seniority becomes a kept place. Nothing says which devices it waited for, so it holds none until it is back. */
function convertQueue(old: OldState, ownerCalled: (text: string) => Owner): Waiter[] {
  const waiters = old.queue.map((each) => ({ rank: each.since, waiter: convertWaiter(each) }));
  const kept = old.owners.flatMap(({ owner, seniority }, index) => {
    // The record stayed while its owner waited again.
    if (!seniority || old.queue.some((each) => each.owner === owner && each.platform === seniority.platform))
      return [];
    const { platform, since, until } = seniority;
    const waiter: Waiter = {
      ...{ id: `kept-${index}`, owner: ownerCalled(owner), platform, joinedAt: since, deadline: until },
      priority: 'normal',
      isKept: true,
      process: { pid: 1, start: 'unknown', scope: 'unknown' },
      needs: [{ count: 1, wants: [] }],
      mayWantMore: true,
    };
    return { rank: since, waiter };
  });
  return [...waiters, ...kept].sort((a, b) => a.rank - b.rank).map(({ waiter }) => waiter);
}

function convertWaiter(old: OldWaiter): Waiter {
  const {
    id,
    label,
    platform,
    deadline,
    holds,
    mayWantMore,
    asks,
    unresponsive,
    offer,
    headStartMs = 0,
  } = old;
  return {
    ...{ id, label, platform, deadline, holds, mayWantMore, asks, unresponsive },
    owner: unfoldOwner(old),
    process: refTo(old.process, old.scope),
    joinedAt: old.since + headStartMs,
    priority: priorityOf(headStartMs),
    needs: old.needs ?? [{ count: 1, wants: old.wants.length > 0 ? old.wants : (old.wantList ?? []) }],
    offer: offer && { keys: [offer.key, ...(offer.others ?? [])], until: offer.until },
  };
}

function priorityOf(headStartMs: number): Waiter['priority'] {
  if (headStartMs > HIGH_PRIORITY_MS) return 'take-over';
  if (headStartMs === 0) return 'normal';
  return headStartMs > 0 ? 'high' : 'low';
}
