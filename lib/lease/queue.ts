/**
 * First come, first served, device by device. A free device is offered to the most senior waiter that wants
 * it, and the waiter then claims it. Granting at once instead would hand an hour's lease to a waiter that is
 * frozen or about to be killed.
 */
import { mayBeSameDevice } from '../base/device.js';
import type { State, Waiter } from '../registry/state.js';
import { findOwner, touchOwner } from './history.js';
import type { Moment } from './moment.js';

const OFFER_MS = 3000;
const SENIORITY_MS = 5 * 60_000;

export function isHeld(state: State, key: string): boolean {
  return state.leases.some((lease) => mayBeSameDevice(lease.device.key, key));
}

export function settleQueue({ state, now, world }: Moment): void {
  state.queue = state.queue.filter((waiter) => now < waiter.deadline + OFFER_MS);
  const offered: string[] = [];
  for (const waiter of state.queue) {
    if (waiter.offer && now >= waiter.offer.until) waiter.unresponsive = true;
    const key = waiter.unresponsive
      ? undefined
      : waiter.wants.find(
          (want) => !offered.some((other) => mayBeSameDevice(other, want)) && !isHeld(state, want),
        );
    // Only a waiter whose turn has come is worth a look at the process table.
    if (key === undefined) waiter.offer = undefined;
    else if (isDead(world, waiter)) state.queue = state.queue.filter((other) => other !== waiter);
    else {
      waiter.offer = { key, until: waiter.offer?.until ?? now + OFFER_MS };
      offered.push(key);
    }
  }
}

export function isDead(world: Moment['world'], waiter: Waiter): boolean {
  return waiter.scope === world.scope && !world.isAlive(waiter.process);
}

/** Enters the queue, or brings an entry up to date. Seniority is fixed on entry. */
export function joinQueue(moment: Moment, entry: Omit<Waiter, 'since'>): Waiter {
  const { state, now, world } = moment;
  let waiter = state.queue.find(({ id }) => id === entry.id);
  if (waiter) Object.assign(waiter, { wants: entry.wants, unresponsive: undefined });
  else {
    const kept = findOwner(state, entry.owner)?.seniority;
    const since = kept?.platform === entry.platform && now < kept.until ? kept.since : now;
    waiter = { ...entry, since };
    state.queue = [...state.queue.filter((other) => !isDead(world, other)), waiter].sort(
      (a, b) => a.since - b.since,
    );
  }
  settleQueue(moment);
  return waiter;
}

export function leaveQueue({ state }: Moment, id: string): void {
  state.queue = state.queue.filter((waiter) => waiter.id !== id);
}

/** An agent's shell call is cut off long before a device frees up, so a wait is often resumed by a new call. */
export function keepSeniority({ state, now }: Moment, { owner, platform, since }: Waiter): void {
  touchOwner(state, owner).seniority = { platform, since, until: now + SENIORITY_MS };
}
