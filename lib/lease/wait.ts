/** Acquiring: repeats the granting rule whenever something may have changed, until it says yes or time is up. */

import { describeDevice, type FoundDevice, isPooled } from '../base/device.js';
import { DeviceLeaseError, hasCode, throwIfAborted } from '../base/errors.js';
import { formatDuration, sleep } from '../base/time.js';
import { Changes } from '../registry/changes.js';
import { OUTAGE_MS } from '../registry/registry.js';
import type { Lease } from '../registry/state.js';
import { DRAIN_POLL_MS, drain, Sweeper } from './drain.js';
import { type Busy, type Granted, type Request, tryAcquire } from './grant.js';
import { scopeIn } from './moment.js';
import { leaveQueue } from './queue.js';
import type { Site } from './site.js';
import { transact } from './transact.js';

/** A release wakes a waiter at once. Polling is for what no commit announces: deaths and expiries. */
const POLL_MS = 500;
/** For each place in the queue. */
const REDISCOVER_MS = 2000;
/** For each waiter that must be served first even if every device comes free. An offer stands for longer. */
const DOZE_MS = 100;
const LONGEST_DOZE_MS = 2000;
const MAX_BLOCKERS_SHOWN = 8;

export interface Waiting {
  discover(criteria: Request['criteria']): Promise<FoundDevice[]>;
  signal?: AbortSignal;
}

export async function waitForDevice(site: Site, first: Request, waiting: Waiting): Promise<Granted> {
  const { registry } = site;
  const found = await waiting.discover(first.criteria);
  throwIfAborted(waiting.signal);
  const attempt = (): Promise<Granted | Busy> =>
    transact(registry, (moment) => tryAcquire(moment, first, found));
  let outcome = await attempt();
  if ('lease' in outcome) return outcome;
  if (!outcome.timedOut) return queue(site, first, outcome, waiting);

  // A caller that will not queue still clears up after a dead holder, or nobody ever would.
  const ended = outcome.blockers.find(
    ({ lease }) => lease?.ended && lease.runs.every(({ scope }) => scope === scopeIn(registry)),
  );
  if (ended?.lease) {
    await drain(site, ended.lease.token, AbortSignal.timeout(3000)).catch(() => {});
    outcome = await attempt();
  }
  if ('lease' in outcome) return outcome;
  throw stayedBusy(outcome, first.waitMs);
}

async function queue(
  site: Site,
  first: Request,
  { platform, deadline, found: firstFound }: Busy,
  { discover, signal }: Waiting,
): Promise<Granted> {
  const { registry, notify } = site;
  const request = { ...first, deadline, criteria: { ...first.criteria, platform } };
  const changes = new Changes(registry);
  const sweeper = new Sweeper(site);
  let found = firstFound;
  let discoveredAt = Date.now();
  let lastNews = '';
  let heardAt = Date.now();
  try {
    for (;;) {
      const asked = found;
      const outcome = await transact(registry, (moment) => tryAcquire(moment, request, asked)).catch(
        async (error: unknown) => {
          if (!hasCode(error, 'REGISTRY_FAILED') || !error.retryable || Date.now() > heardAt + OUTAGE_MS)
            throw error;
          await sleep(POLL_MS, signal);
        },
      );
      if (!outcome) continue;
      heardAt = Date.now();
      if ('lease' in outcome) {
        // The list may be seconds old, and the pool's emulators come and go. Booting one that runs is harmless.
        const { device } = outcome.lease;
        return device.kind === 'emulator' && isPooled(device) ? { ...outcome, status: 'stopped' } : outcome;
      }
      if (found === asked) found = outcome.found;
      if (outcome.timedOut) throw stayedBusy(outcome, request.waitMs);

      const leases = outcome.blockers.flatMap(({ lease }) => lease ?? []);
      const news = `${outcome.place} ${leases.map(({ token }) => token)}`;
      if (news !== lastNews)
        notify(
          `waiting for an ${platform} device, place ${outcome.place} in the queue:\n${describeBlockers(outcome)}`,
        );
      lastNews = news;
      for (const lease of leases) sweeper.sweep(lease, outcome.now);

      // Fifty waiters that each probed every device and read every commit would starve the holders.
      const distance = Math.max(0, outcome.place - outcome.blockers.length);
      if (Date.now() >= discoveredAt + REDISCOVER_MS * outcome.place) {
        // In the background, so that a slow probe never stands between a release and this waiter.
        discoveredAt = Number.POSITIVE_INFINITY;
        void discover(request.criteria)
          .catch(() => (request.criteria.provider ? found : []))
          .then((latest) => {
            found = latest;
            discoveredAt = Date.now();
            changes.notify();
          });
      }
      if (distance > 1) {
        changes.close();
        await sleep(Math.min(distance * DOZE_MS, LONGEST_DOZE_MS, deadline - outcome.now), signal);
        continue;
      }
      const isNext = outcome.place === 1 && leases.some(({ ended }) => ended);
      await changes.next(Math.min(isNext ? DRAIN_POLL_MS : POLL_MS, deadline - outcome.now), signal);
    }
  } catch (error) {
    await transact(registry, (moment) => leaveQueue(moment, request.id)).catch(() => {});
    throw error;
  } finally {
    changes.close();
  }
}

function describeHolder({ owner, label, session }: Pick<Lease, 'owner' | 'label' | 'session'>): string {
  const details = [label, session && `pid ${session.pid}`].filter(Boolean).join(', ');
  return details ? `${owner} (${details})` : owner;
}

function describeBlockers({ blockers, now }: Busy): string {
  const lines = blockers.slice(0, MAX_BLOCKERS_SHOWN).map(({ device, lease, status }) => {
    const subject = `  ${describeDevice(lease?.device ?? device)}`;
    if (!lease && status === 'booting' && device.hosted)
      return '  a parallel is in use outside this registry';
    if (!lease && status === 'stopped' && device.kind === 'emulator')
      return `${subject} is stopped, and as many run as pool.maxRunning allows`;
    if (!lease)
      return `${subject} ${status === 'booting' ? 'is booting' : 'is promised to an earlier waiter'}`;
    if (lease.ended) return `${subject} is draining after ${describeHolder(lease)}`;
    return `${subject} is held by ${describeHolder(lease)}, expiring in ${formatDuration(lease.expiresAt - now)}`;
  });
  if (blockers.length > lines.length) lines.push(`  and ${blockers.length - lines.length} more`);
  return lines.join('\n') || '  every fitting device has gone away';
}

function stayedBusy(busy: Busy, waitMs: number): DeviceLeaseError {
  return new DeviceLeaseError(
    'DEVICE_IN_USE',
    `no ${busy.platform} device ${waitMs > 0 ? `came free in ${formatDuration(waitMs)}` : 'is free'}:\n${describeBlockers(busy)}`,
    waitMs > 0
      ? 'Ask again within five minutes to keep your place in the queue.'
      : 'Queue for one with --wait, or choose another device.',
    { retryable: true },
  );
}
