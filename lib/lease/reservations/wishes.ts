/**
 * Fairness between the registries of one machine. A registry would otherwise pass a device from one of its own waiters to
 * the next for ever. So a waiter that another registry keeps from a device leaves a wish for it, which later ones respect.
 */
import { attempt } from '../../base/debug.js';
import type { FoundDevice } from '../../base/device.js';
import { processStatus, refTo } from '../../processes/process-ref.js';
import { ownScope } from '../../processes/table.js';
import { viewProcesses } from '../../processes/view.js';
import type { Registry } from '../../registry/registry.js';
import type { ProcessRef } from '../../registry/state.js';
import { isTaken } from '../rules/devices/records.js';
import { claimOf, withOtherLeases } from '../rules/devices/reservations.js';
import { priorityOf, rankOf } from '../rules/queue/queue.js';
import type { Busy, Request } from '../rules/request.js';
import type { Transaction } from '../rules/transaction.js';
import { holderOf, thisUser } from './entry.js';
import { deviceInName, type ReservationFile, ReservationFolder } from './folder.js';

/** A waiter that is frozen holds others up for no longer than this. */
const WISH_MS = 3000;

interface Wish {
  holder: Parameters<typeof claimOf>[0];
  process: ProcessRef;
  /** As in the queue, but by this machine's clock. */
  rank: number;
  at: number;
}

export class Wishes {
  readonly #folder: ReservationFolder | undefined;
  readonly #request: Request;
  #rank: number;
  #written = { names: '', at: 0 };

  constructor({ reservationFolder }: Registry, request: Request, joinedAt: number = Date.now()) {
    this.#folder = reservationFolder === undefined ? undefined : new ReservationFolder(reservationFolder);
    this.#request = request;
    this.#rank = rankOf({ joinedAt, priority: priorityOf(request) });
  }

  /** Adds a claim to each device that another registry has lent, or that an earlier waiter wishes for. */
  withClaims(transaction: Transaction, found: readonly FoundDevice[]): FoundDevice[] {
    this.#folder?.list();
    return withOtherLeases(transaction, found).map((each) => {
      const wish =
        each.claim?.lease || isTaken(transaction.state, each.device.key) ? undefined : this.#earlier(each);
      return wish ? { ...each, claim: claimOf(wish.holder, 0, { isHere: true, isWaiting: true }) } : each;
    });
  }

  /** A group leaves none, since it might keep devices idle that it can never complete. */
  update({ blockers, place, since, now }: Busy): void {
    const request = this.#request;
    const at = Date.now();
    // A place that was kept from an earlier wait counts here too.
    const rank = rankOf({ joinedAt: since + at - now, priority: priorityOf(request) });
    if (this.#written.at === 0) this.#rank = Math.min(this.#rank, rank);
    const isNear = !request.group && place <= blockers.length;
    const devices = isNear
      ? blockers.flatMap(({ device, claim }) => (claim?.lease ? deviceInName(device) : []))
      : [];
    const names = devices.join();
    if (names === this.#written.names && at < this.#written.at + WISH_MS / 3) return;
    this.#written = { names, at };
    const wish: Wish = {
      holder: { ...holderOf({ owner: request.owner, label: request.label }), user: thisUser() },
      process: refTo(request.process, ownScope()),
      rank: this.#rank,
      at,
    };
    for (const device of devices)
      attempt('leaving a wish', () =>
        this.#folder?.write({ device, registry: 'any', id: request.id, part: 'wish' }, JSON.stringify(wish)),
      );
    this.withdraw(devices);
  }

  withdraw(except: string[] = []): void {
    for (const file of this.#folder?.files ?? [])
      if (file.id === this.#request.id && !except.includes(file.device)) this.#folder?.remove(file);
  }

  #earlier({ device }: FoundDevice): Wish | undefined {
    const { id } = this.#request;
    const read = (file: ReservationFile): Wish | undefined => {
      const wish = JSON.parse(this.#folder?.read(file) ?? '') as Wish;
      const isEarlier = wish.rank < this.#rank || (wish.rank === this.#rank && file.id < id);
      const isFresh = Math.abs(Date.now() - wish.at) < WISH_MS;
      const stands = isFresh && processStatus(viewProcesses(undefined), wish.process) !== 'gone';
      return isEarlier && stands && wish.holder.owner ? wish : undefined;
    };
    return this.#folder?.files
      .filter((file) => file.part === 'wish' && file.id !== id && file.device === deviceInName(device))
      .map((file) => attempt('reading a wish', () => read(file)))
      .find(Boolean);
  }
}
