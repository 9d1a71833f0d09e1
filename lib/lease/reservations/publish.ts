/** Keeps the files of a registry's reservations in step with its state. That takes no device call. */
import { attempt } from '../../base/debug.js';
import { isForeign } from '../../base/device.js';
import { refTo } from '../../processes/process-ref.js';
import { ownProcess, ownScope } from '../../processes/table.js';
import { dropReservations } from '../rules/devices/lost-reservations.js';
import type { Transaction } from '../rules/transaction.js';
import { entryFor, thisUser, type WrittenEntry } from './entry.js';
import { deviceInName, type ReservationFile, type ReservationFolder, rankOfFile } from './folder.js';
import { trackRecords } from './shared-record.js';

/** A file that is due once the transaction has been committed. */
export interface DueFile {
  file: ReservationFile;
  text: string;
  /** It is a device's record, and no reservation. */
  isRecord?: true;
}

/**
 * Call it as a transaction begins, and its result as that ends. `listed` must be from before the state was read: a file
 * that the state does not know is then known to be over.
 */
export function trackReservations(
  transaction: Transaction,
  listed: readonly ReservationFile[],
  location: string,
): () => DueFile[] {
  const { state, now, machine } = transaction;
  const current = () =>
    (state.reservations ?? []).flatMap((reservation) => {
      const found = !reservation.leftOn && entryFor(state, reservation, machine.host);
      return found ? { ...found, reservation, text: JSON.stringify(found.entry) } : [];
    });
  const before = current();
  const findDueRecords = trackRecords(transaction, before);
  return () => {
    dropReservations(transaction, new Map(before.map(({ reservation, device }) => [reservation.id, device])));
    const { id: registry = '' } = state;
    const after = current();
    const due = after.flatMap(({ reservation, device, entry, text }): DueFile | [] => {
      const { id } = reservation;
      const isChanged = text !== before.find((each) => each.reservation.id === id)?.text;
      if (isChanged) reservation.revision++;
      // Its writer may have been killed, or /tmp emptied.
      const isBehind = !listed.some((file) => file.id === id && rankOfFile(file) >= reservation.revision);
      if (isForeign(device, machine.host) || !(isChanged || (isBehind && entry.phase === 'held'))) return [];
      const written: WrittenEntry = {
        ...{ ...entry, user: thisUser(), location, writer: refTo(ownProcess(), ownScope()) },
        ...{ writtenAt: now, skewMs: machine.host === undefined ? 0 : Date.now() - now },
      };
      const file = { device: deviceInName(device), registry, id, part: String(reservation.revision) };
      return { file, text: JSON.stringify(written) };
    });
    const known = [
      ...listed.filter((file) => file.registry === registry),
      ...before
        .filter(({ device }) => !isForeign(device, machine.host))
        .map(({ device, reservation: { id } }) => ({ device: deviceInName(device), registry, id })),
    ];
    const settled = new Set([
      ...after.map(({ reservation }) => reservation.id),
      ...listed.flatMap(({ id, part }) => (part === 'over' ? id : [])),
    ]);
    const over = known.filter(({ id }) => !settled.has(id) && settled.add(id));
    // Whoever finds a reservation over must find the record that it left.
    return [
      ...findDueRecords(after),
      ...due,
      ...over.map((name) => ({ file: { ...name, part: 'over' }, text: '' })),
    ];
  };
}

/** The commit stands whatever becomes of this. `reserve` says so if a reservation has no file. */
export function publishReservations(folder: ReservationFolder, due: DueFile[]): void {
  for (const { file, text, isRecord } of due)
    attempt('writing a reservation', () => (isRecord ? folder.records() : folder)?.write(file, text));
}
