import { isDisposable } from '../../base/device.js';
import type { DeviceLease, HistoryEntry, LeaseEvent, State } from '../../registry/state.js';
import { findOwner, withoutAgent } from './owners.js';

/** Every command reads and writes the whole state, so its memory of the past is kept short. */
export const MAX_EVENTS = 200;

export function recordEvent(
  state: State,
  lease: DeviceLease,
  event: Pick<LeaseEvent, 'at' | 'type' | 'by' | 'reason' | 'endedWith'>,
): void {
  const isEnding = event.type !== 'granted';
  const brief = { ...event, ...subjectOf(lease), heldMs: isEnding ? event.at - lease.acquiredAt : undefined };
  addToHistory(state, { ...brief, queuedMs: lease.queuedMs, ...lease.job });
  state.events.push(isEnding ? { ...brief, token: lease.token, groupToken: lease.group?.token } : brief);
  state.events.splice(0, state.events.length - MAX_EVENTS);
  // At the end too: a short session beside a long lease must not take over as the device to come back to.
  for (const record of [findOwner(state, lease.owner), findOwner(state, withoutAgent(lease.owner))])
    if (record && !isDisposable(lease.device)) record.lastDevice[lease.device.platform] = lease.device.key;
}

export function subjectOf({
  device,
  owner,
  label,
}: Pick<DeviceLease, 'device' | 'owner' | 'label'>): Omit<LeaseEvent, 'at' | 'type'> {
  const { platform, deviceId, name, host, proof, aliases = [], hosted } = device;
  const others = aliases.concat(proof?.value ?? []).filter((each) => each !== name && each !== deviceId);
  return {
    platform,
    deviceId,
    name,
    host,
    aliases: others.length > 0 ? others : undefined,
    owner,
    label,
    provider: hosted?.provider,
  };
}

export function addToHistory(state: State, entry: HistoryEntry): void {
  state.newHistory = [...(state.newHistory ?? []), entry];
}
