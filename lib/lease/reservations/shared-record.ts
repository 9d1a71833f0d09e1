/**
 * Passes what is known of a device from one registry of this machine to the next: its last holder, what leases brought,
 * whose builds it has, and what is still to be undone. That takes no device call.
 *
 * The registry that has the device keeps a file of this up to date, written as if its lease ended just then, so a kill
 * loses nothing. Whoever reserves the device next takes the latest file for its own record, and removes it.
 */
import { attempt } from '../../base/debug.js';
import { type DeviceInfo, isForeign, mayBeSameDevice, type UndoStep } from '../../base/device.js';
import type { Registry } from '../../registry/registry.js';
import type { Reservation } from '../../registry/reservation.js';
import type { DeviceRecord, SharedRecordMark, State } from '../../registry/state.js';
import { MAX_BUILDS } from '../rules/devices/builds.js';
import { lastHolderAfter } from '../rules/devices/cleanups.js';
import { lastMomentOf } from '../rules/devices/leftovers.js';
import { recordKey, recordOf } from '../rules/devices/records.js';
import type { JudgedReservation } from '../rules/devices/reservations.js';
import { findDeviceLease } from '../rules/leases.js';
import type { Transaction } from '../rules/transaction.js';
import { addStep } from '../rules/undo-steps.js';
import { deviceInName, localKey, type ReservationFile, ReservationFolder } from './folder.js';
import { isCarried, type KnownOfDevice, readKnown } from './read-record.js';

/** A device has one file, and a few more only where they could not be removed. */
const MAX_FILES = 50;
const MAX_REGISTRIES = 20;
/** A turn that is further ahead than this would outrank every true one for too long. */
const FURTHEST_AHEAD_MS = 86_400_000;

interface Reserved {
  reservation: Reservation;
  device: DeviceInfo;
}

/** Times and owners are as the writer's registry has them. */
interface WrittenRecord extends Pick<SharedRecordMark, 'turn' | 'includes'> {
  key: string;
  host?: string;
  /** How far this machine's clock is ahead of the registry's. */
  skewMs: number;
  /** The lease had not ended, so only its reservation tells when it did. */
  isOpen?: boolean;
  known: KnownOfDevice;
}

/** Its `known` has not been checked yet. */
type FoundRecord = WrittenRecord & Pick<ReservationFile, 'id' | 'registry'>;

function skewOf({ machine, now }: Transaction): number {
  return machine.host === undefined ? 0 : Date.now() - now;
}

function asIfEnded(state: State, { reservation, device }: Reserved): Pick<WrittenRecord, 'isOpen' | 'known'> {
  const record = state.devices[recordKey(device)] ?? { undo: [] };
  const { leftovers, builds, pendingInstalls } = record;
  // A taker that has yet to look for rivals may still withdraw.
  const lease = reservation.takenAt === undefined ? undefined : findDeviceLease(state, reservation.token);
  const until = lease?.ended && lastMomentOf(lease, lease.ended.at);
  const own = (lease?.undo ?? []).map((step) => (step.kind === 'apps' ? { until, ...step } : step));
  const undo = [...record.undo, ...own].filter((step) => isCarried(step, device));
  const holder = lease && lastHolderAfter(record, lease, until ?? lease.acquiredAt);
  return {
    isOpen: holder && until === undefined,
    known: { lastHolder: holder ?? record.lastHolder, leftovers, builds, pendingInstalls, undo },
  };
}

/** Call it as a transaction begins, and its result as that ends. Only reserved devices' records can change. */
export function trackRecords(
  transaction: Transaction,
  before: Reserved[],
): (after: Reserved[]) => { file: ReservationFile; text: string; isRecord: true }[] {
  const { state, machine } = transaction;
  const markOf = ({ device }: Reserved) => state.devices[recordKey(device)]?.shared;
  const textOf = (each: Reserved, mark?: SharedRecordMark): string =>
    JSON.stringify(mark ? [mark.id, asIfEnded(state, each)] : []);
  const earlier = before.map((each) => ({ ...each, mark: markOf(each), text: textOf(each, markOf(each)) }));
  return (after) =>
    [...new Map([...before, ...after].map((each) => [recordKey(each.device), each])).values()].flatMap(
      (each) => {
        const { device, reservation } = each;
        const was = earlier.find((other) => other.reservation.id === reservation.id);
        // A record that has become empty is dropped, and others must hear of that too.
        const mark = markOf(each) ?? was?.mark;
        if (!mark || isForeign(device, machine.host) || textOf(each, mark) === was?.text) return [];
        const { id, turn, includes } = mark;
        const written: WrittenRecord = {
          ...{ key: localKey(device), turn, includes, host: machine.host, skewMs: skewOf(transaction) },
          ...asIfEnded(state, each),
        };
        const file = {
          device: deviceInName(device),
          registry: state.id ?? '',
          id,
          part: String(++mark.revision),
        };
        return { file, text: JSON.stringify(written), isRecord: true as const };
      },
    );
}

/** The latest turn's comes first. */
export function readSharedRecords({ reservationFolder }: Registry, device: DeviceInfo): FoundRecord[] {
  const folder =
    reservationFolder === undefined ? undefined : new ReservationFolder(reservationFolder).records();
  if (!folder) return [];
  const name = deviceInName(device);
  const read = (id: string): FoundRecord | undefined => {
    const file = folder.latest(id);
    // Anybody who can reach an Android device can remove its apps anyway, but a simulator is its user's alone.
    if (!file || (device.kind === 'simulator' && !folder.isOwn(file))) return undefined;
    const text = folder.read(file);
    if (text === undefined) {
      // A newer revision has replaced it since the listing.
      folder.list();
      return read(id);
    }
    const written = JSON.parse(text) as WrittenRecord;
    const { key, turn, skewMs } = written;
    const isSound = [turn, skewMs].every(Number.isFinite) && turn < Date.now() + FURTHEST_AHEAD_MS;
    if (!isSound || !mayBeSameDevice(key, localKey(device))) return undefined;
    const includes = Object.entries(written.includes)
      .filter(([registry, at]) => /^[\w-]{1,64}$/.test(registry) && Number.isFinite(at))
      .slice(-MAX_REGISTRIES);
    return { ...written, includes: Object.fromEntries(includes), id, registry: file.registry };
  };
  return [...new Set(folder.files.flatMap((file) => (file.device === name ? file.id : [])))]
    .slice(0, MAX_FILES)
    .flatMap((id) => attempt("reading a device's record", () => read(id)) ?? [])
    .sort((a, b) => b.turn - a.turn);
}

/** Whether another registry has taken over this very record. It has not if our file could not be written, or was lost. */
function isTakenOver({ shared }: DeviceRecord, registryId = '', latest?: FoundRecord): boolean {
  return shared !== undefined && (latest?.includes[registryId] ?? 0) >= shared.turn;
}

/** For a clean-up, which may come long after another registry has done its steps. */
export function stepsStillOurs(
  registry: Registry,
  registryId: string | undefined,
  device: DeviceInfo,
  record: DeviceRecord,
): UndoStep[] {
  const isDone = isTakenOver(record, registryId, readSharedRecords(registry, device)[0]);
  return record.undo.filter((step) => !(isDone && isCarried(step, device)));
}

/** For the commit that takes a reservation. `passedOver` are the reservations that others have left behind. */
export function takeOverRecord(
  transaction: Transaction,
  { id, device }: { id: string; device: DeviceInfo },
  latest: FoundRecord | undefined,
  passedOver: JudgedReservation[],
): void {
  const { state, machine } = transaction;
  const record = recordOf(state, recordKey(device));
  let { turn = 0, includes = {} } = record.shared ?? {};
  if (latest && latest.turn > turn && latest.registry !== state.id) {
    const known = readKnown(latest.known, device, {
      shiftMs: latest.skewMs - skewOf(transaction),
      hosts: { theirs: latest.host, ours: machine.host },
      endedAt: latest.isOpen ? passedOver.find((each) => each.id === latest.id)?.lastMomentAt : undefined,
    });
    if (isTakenOver(record, state.id, latest)) {
      record.undo = record.undo.filter((step) => !isCarried(step, device));
      record.builds = undefined;
    }
    const builds = [...(record.builds ?? []), ...(known.builds ?? [])].slice(-MAX_BUILDS);
    for (const step of known.undo) addStep(record.undo, step);
    Object.assign(record, known, { undo: record.undo, builds: builds.length > 0 ? builds : undefined });
    turn = latest.turn;
    includes = { ...latest.includes, [latest.registry]: turn };
  }
  record.shared = { id, revision: 0, turn: Math.max(Date.now(), turn + 1), includes };
}
