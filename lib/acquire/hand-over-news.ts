/** What a new holder is told of its device. */

import { formatDuration } from '../base/time.js';
import { type StateAtGrant, unusualIn } from '../drivers/settings.js';
import { takeNewsOfCleaning } from '../lease/rules/devices/leftovers.js';
import { recordKey, recordOf } from '../lease/rules/devices/records.js';
import { describeOwner, sameOwner, withoutAgent } from '../lease/rules/owners.js';
import type { Transaction } from '../lease/rules/transaction.js';
import type { HandOver } from '../registry/notes.js';
import type { DeviceLease } from '../registry/state.js';

export function newsFor(
  { state }: Transaction,
  { device, owner }: DeviceLease,
  atGrant?: StateAtGrant,
): HandOver | undefined {
  const record = recordOf(state, recordKey(device));
  const last = record.lastHolder;
  const wasCleaned = takeNewsOfCleaning(record, owner.id) || undefined;
  const lastHolder = last && !sameOwner(withoutAgent(last.owner), withoutAgent(owner)) ? last : undefined;
  const unusual = unusualIn(atGrant?.readings ?? {});
  if (atGrant?.instrumentations?.length)
    unusual.instrumentation = atGrant.instrumentations.map(({ runner }) => runner).join(' and ');
  return lastHolder || wasCleaned || Object.keys(unusual).length > 0
    ? { lastHolder, wasCleaned, unusual }
    : undefined;
}

export function describeHandOver(
  { device, acquiredAt }: DeviceLease,
  { lastHolder, wasCleaned, unusual }: HandOver,
): string {
  const { label, at = 0 } = lastHolder ?? {};
  const settings = Object.entries(unusual).map((entry) => entry.join(' '));
  const parts = [
    lastHolder &&
      `was last held by ${describeOwner(lastHolder.owner)}${label ? ` (${label})` : ''}, ${formatDuration(Math.max(0, acquiredAt - at))} ago`,
    wasCleaned && 'has been cleaned since this worktree had it, so install your app again',
    settings.length > 0 && `has unusual settings: ${settings.join(', ')}`,
  ];
  return `${device.name} ${parts.filter(Boolean).join(', and ')}`;
}
