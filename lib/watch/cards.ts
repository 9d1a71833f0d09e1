/** Puts the listing, and what holders have noted, into the page's words. */
import { basename } from 'node:path';
import type { Activity } from '../access/activity.js';
import { describeClaim, qualifiedId } from '../base/device.js';
import { plural, quote } from '../base/text.js';
import { formatDuration } from '../base/time.js';
import { hideTypedText } from '../confine/command-activity.js';
import { latestBuilds } from '../lease/rules/devices/builds.js';
import { isSupervised } from '../lease/rules/expire.js';
import { describeOwner } from '../lease/rules/owners.js';
import type { Transaction } from '../lease/rules/transaction.js';
import { eventNote, type HistoryEvent } from '../listing/events.js';
import type { ListedDevice, ListedLease, ListedWaiter } from '../listing/listing.js';
import type { DeviceLease } from '../registry/state.js';
import type { Card, CardHolder, EventRow, QueueRow, StepRow } from './board.js';
import type { DeviceFacts } from './permit.js';
import { wholeSeconds } from './whole-seconds.js';

const LAST_STEPS = 12;
const PLATFORM_NAMES = { android: 'Android', ios: 'iOS' };

const shortName = (owner: string): string => (/^([^/]+:)?\//.test(owner) && basename(owner)) || owner;

function ownerWords(who: { owner: string; as: string | null; agent?: string | null }): {
  name: string;
  owner: string;
} {
  const rest = { name: who.as ?? undefined, agent: who.agent ?? undefined };
  return {
    name: describeOwner({ id: shortName(who.owner), ...rest }),
    owner: describeOwner({ id: who.owner, ...rest }),
  };
}

export function cardFor(
  transaction: Transaction,
  listed: ListedDevice,
  { lease, lastHolder, activity }: DeviceFacts,
  branchOf: (lease: DeviceLease) => string | undefined,
): Omit<Card, 'id' | 'screen'> {
  const { platform, os, name, state, running, provider, kind } = listed;
  const isHeld = lease && listed.lease && !lease.ended;
  const last = lease?.ended ? { owner: lease.owner, at: lease.ended.at } : lastHolder;
  return {
    name,
    about: [
      `${PLATFORM_NAMES[platform]} ${os ?? ''}`.trim(),
      provider ?? (kind === 'phone' ? 'physical' : ''),
      qualifiedId(listed),
    ].filter((part) => part !== '' && part !== name),
    state: state === 'free' && !running ? 'stopped' : state,
    reason: reasonFor(listed),
    holder: isHeld
      ? holderOf(transaction, listed.lease as ListedLease, lease, activity, branchOf(lease))
      : undefined,
    lastHolder:
      last && !isHeld
        ? `${shortName(last.owner.id)}, ${wholeSeconds(transaction.now - last.at)} ago`
        : undefined,
    next: nextStepFor(listed),
  };
}

function reasonFor({ state, problem, claim, keptFor }: ListedDevice): string | undefined {
  if (problem) return problem;
  if (claim) return `${state === 'claimed' ? 'In use' : 'Also claimed'} by ${describeClaim(claim)}`;
  if (keptFor) return `Held for ${ownerWords(keptFor).name} to ask again`;
  if (state === 'excluded') return 'Listed under neverLend in the configuration';
  if (state === 'draining') return 'The lease has ended, and the device has yet to be cleared up';
  return undefined;
}

function nextStepFor(listed: ListedDevice): Card['next'] {
  const { state, lease, running, deviceId, name } = listed;
  // An emulator that does not run has no serial, or has one that may be another's by now.
  const word = quote(
    listed.kind === 'emulator' && !running && !listed.host ? name : qualifiedId(listed) || deviceId || name,
  );
  const device = word.startsWith('-') ? `--device=${word}` : `--device ${word}`;
  if (state === 'set-aside') return { purpose: 'Bring it back', command: `device-lease recover ${device}` };
  if (state === 'draining')
    return { purpose: 'Clear it up and lease it', command: `device-lease acquire ${device}` };
  if (lease) return { purpose: 'Take it back', command: `device-lease release --force ${device}` };
  if (state === 'offline' || state === 'excluded')
    return { purpose: 'Check the set-up', command: 'device-lease doctor' };
  return { purpose: state === 'free' ? 'Lease it' : 'Ask for it', command: `device-lease acquire ${device}` };
}

function holderOf(
  transaction: Transaction,
  { owner, as, agent, label, heldMs, idleMs }: ListedLease,
  lease: DeviceLease,
  activity: Activity[],
  branch: string | undefined,
): CardHolder {
  const { state, now } = transaction;
  return {
    ...{ name: shortName(owner), owner, branch },
    ...{ as: as ?? undefined, agent: agent ?? undefined, label: label ?? undefined },
    builds: latestBuilds(state, lease)
      .map((build) => {
        const revision = [build.branch, build.commit?.slice(0, 7)].filter(Boolean).join(' ');
        const from = build.owner === owner ? revision : `from ${shortName(build.owner)} ${revision}`.trim();
        return `${build.id}${build.isReplaced ? ' (replaced from outside)' : from && ` (${from})`}`;
      })
      .reverse(),
    held: wholeSeconds(heldMs),
    idle: idleMs === null ? undefined : wholeSeconds(idleMs),
    expires: wholeSeconds(Math.min(lease.expiresAt, lease.endsAt ?? lease.expiresAt) - now),
    running: runningUnder(transaction, lease, activity),
    steps: activity.flatMap(stepRow).slice(-LAST_STEPS).reverse(),
  };
}

function commandWords({ verb, target = '' }: Activity): string {
  return verb === 'exec'
    ? target
    : `${verb.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`)} ${target}`.trim();
}

function stepRow(step: Activity): StepRow | [] {
  if (!step.outcome) return [];
  const { success, message, durationMs } = step.outcome;
  return { at: step.at, command: commandWords(step), success, message, took: formatDuration(durationMs) };
}

function runningUnder(
  transaction: Transaction,
  lease: DeviceLease,
  activity: Activity[],
): CardHolder['running'] {
  const noted = activity
    .filter(({ run }) => isSupervised(transaction, lease, run))
    .map((step) => ({ command: commandWords(step), elapsed: wholeSeconds(Date.now() - step.at) }));
  if (noted.length > 0) return noted;
  // Another host's steps are not on this machine, but the registry has a session's command.
  if (lease.job && lease.job.status === undefined) return [{ command: hideTypedText(lease.job.command) }];
  return lease.runs.some(({ hasStreams }) => hasStreams) ? [{ command: 'adb' }] : [];
}

export function queueRow(waiter: ListedWaiter, now: number): QueueRow {
  const { count, platform, since, label, priority, keptUntil } = waiter;
  return {
    ...ownerWords(waiter),
    wants: count > 1 ? plural(count, `${PLATFORM_NAMES[platform]} device`) : PLATFORM_NAMES[platform],
    waited: wholeSeconds(now - Date.parse(since)),
    note: [label, priority !== 'normal' && `${priority} priority`].filter(Boolean).join(', '),
    keptFor: keptUntil ? wholeSeconds(Date.parse(keptUntil) - now) : undefined,
  };
}

export function eventRow(event: HistoryEvent): EventRow {
  const { at, type, name, host, command } = event;
  return {
    ...ownerWords(event),
    at: Date.parse(at),
    type,
    device: host ? `${name} on ${host}` : name,
    note: eventNote({ ...event, command: command && hideTypedText(command) }),
  };
}
