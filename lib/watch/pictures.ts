/** The latest picture of each device. All open pages share them, so a device is asked no more often for ten than for one. */
import { createHash } from 'node:crypto';
import type { DeviceInfo } from '../base/device.js';
import { hasCode, messageOf } from '../base/errors.js';
import { formatDuration, type Stopwatch, stopwatch } from '../base/time.js';
import type { Uprightness } from '../drivers/controls.js';
import { pngSize } from '../drivers/png.js';
import { paintOverSecrets } from '../screen/pictures/secrets.js';
import { fromSaved } from '../screen/saved-look.js';
import type { CardScreen } from './board.js';
import { isPictureDue } from './pace.js';
import { type Permit, UNTIL_NEXT_LOOK } from './permit.js';
import { wholeSeconds } from './whole-seconds.js';

const AT_ONCE = 3;
/** A device that takes longer than this no longer counts against `AT_ONCE`, so that hung ones cannot hold up the rest. */
const SLOW_MS = 2000;
const TIMEOUT_MS = 20_000;
/** A look tells where the secrets are only for a picture that begins, and ends, this soon after it. */
const LOOK_LASTS_MS = { begin: 700, end: 2500 };
/** Pages keep what they have fetched, so beyond this the oldest pictures are only missed by a new page, for a second. */
const MAX_KEPT_BYTES = 16 * 2 ** 20;
const OLD_MS = 4000;

export interface PictureSubject {
  id: string;
  device: DeviceInfo;
  permit: Permit;
  /** The token of the lease on it. A picture is shown only under the lease that it was taken under. */
  leaseToken: string | undefined;
  /** Since its holder last used it. Null while a step or a command runs. */
  idleMs: number | null;
}

export type TakePicture = (
  device: DeviceInfo,
  signal: AbortSignal,
) => Promise<{ png: Buffer; uprightness?: Uprightness }>;

interface Shot {
  png: Buffer | undefined;
  picture: NonNullable<CardScreen['picture']>;
  stamp: string;
  isMasked: boolean;
  ageMs: Stopwatch;
}

interface Slot {
  leaseToken: string | undefined;
  shown?: Shot;
  /** It waits for a reading of the registry that begins after it, which has this number at least. */
  unconfirmed?: Shot & { reading: number };
  taking?: { elapsedMs: Stopwatch; stop: AbortController };
  last?: { costMs: number; restedMs: Stopwatch };
  failures: number;
  fault?: string;
}

export class LivePictures {
  readonly #take: TakePicture;
  readonly #askForReading: () => number;
  readonly #slots = new Map<string, Slot>();

  /** `askForReading` has the registry read again soon, and returns that reading's number. */
  constructor(take: TakePicture, askForReading: () => number) {
    this.#take = take;
    this.#askForReading = askForReading;
  }

  /** Shows the pictures that this reading confirms, and forgets those that it forbids or that are of an earlier lease. */
  confirm(subjects: PictureSubject[], reading: number): void {
    const byId = new Map(subjects.map((subject) => [subject.id, subject]));
    for (const [id, slot] of this.#slots) {
      const { permit, leaseToken } = byId.get(id) ?? {};
      const { unconfirmed } = slot;
      if (!permit || permit.kind === 'none' || leaseToken !== slot.leaseToken) {
        slot.taking?.stop.abort();
        this.#slots.delete(id);
      } else if (unconfirmed && unconfirmed.reading <= reading) {
        if ('stamp' in permit && permit.stamp === unconfirmed.stamp) slot.shown = unconfirmed;
        slot.unconfirmed = undefined;
      }
    }
    this.#keepWithinLimit();
  }

  /** Starts the pictures that are due. `subjects` are those that some page has in view, as of `ageMs` ago. */
  takeDue(subjects: PictureSubject[], ageMs: number): void {
    const busy = [...this.#slots.values()].filter(({ taking }) => taking && taking.elapsedMs() < SLOW_MS);
    const urgency = (subject: PictureSubject): number =>
      subject.permit.kind === 'masked' ? Number.MAX_VALUE : (this.#slotOf(subject).last?.restedMs() ?? 1e15);
    const due = subjects.filter((each) => this.#isDue(each, ageMs)).sort((a, b) => urgency(b) - urgency(a));
    for (const subject of due.slice(0, Math.max(0, AT_ONCE - busy.length))) void this.#shoot(subject);
  }

  /** Hangs up on every device. */
  pause(): void {
    for (const { taking } of this.#slots.values()) taking?.stop.abort();
  }

  png(id: string, version: string): Buffer | undefined {
    const { shown } = this.#slots.get(id) ?? {};
    return shown?.picture.version === version ? shown.png : undefined;
  }

  screenOf(subject: PictureSubject): CardScreen {
    const { permit } = subject;
    if (permit.kind === 'none') return { status: 'none', note: permit.note, detail: permit.detail };
    const { shown, taking, fault } = this.#slotOf(subject);
    const picture = shown?.picture;
    const ageMs = shown?.ageMs() ?? 0;
    const age = `${wholeSeconds(ageMs)} ago`;
    if (permit.kind === 'withheld')
      return { picture, status: 'withheld', note: permit.note, detail: permit.detail };
    if (permit.kind === 'masked') {
      if (shown?.stamp !== permit.stamp)
        return { picture, status: 'withheld', note: 'May show a secret', detail: fault ?? UNTIL_NEXT_LOOK };
      const detail =
        'The holder has secrets, so this is the screen at its last look, with them painted over.';
      return { picture, status: 'still', note: ageMs >= 10_000 ? `Seen ${age}` : 'At its last look', detail };
    }
    if (fault)
      return { picture, status: 'slow', note: picture ? 'No new picture' : 'No picture', detail: fault };
    if ((taking?.elapsedMs() ?? 0) > OLD_MS)
      return {
        picture,
        status: 'slow',
        note: 'Slow to answer',
        detail: 'The device has yet to send a picture.',
      };
    if (ageMs <= OLD_MS) return { picture, status: 'live' };
    const detail = 'Fewer pictures are taken of a device that is slow, and none while it is out of view.';
    return { picture, status: 'still', note: age, detail };
  }

  #slotOf({ id, leaseToken }: PictureSubject): Slot {
    const slot = this.#slots.get(id) ?? { leaseToken, failures: 0 };
    this.#slots.set(id, slot);
    return slot;
  }

  #isDue(subject: PictureSubject, ageMs: number): boolean {
    const { permit, idleMs } = subject;
    if (permit.kind !== 'live' && permit.kind !== 'masked') return false;
    const { shown, unconfirmed, taking, last, failures } = this.#slotOf(subject);
    if (taking || unconfirmed) return false;
    const isUrgent = permit.kind === 'masked';
    if (isUrgent && (shown?.stamp === permit.stamp || !isWithin(permit, LOOK_LASTS_MS.begin))) return false;
    const quietMs = idleMs === null ? 0 : idleMs + ageMs;
    return (
      !last || isPictureDue({ costMs: last.costMs, restedMs: last.restedMs(), failures, quietMs, isUrgent })
    );
  }

  /** Never throws. */
  async #shoot(subject: PictureSubject): Promise<void> {
    const { device, permit } = subject;
    if (!('stamp' in permit)) return;
    const slot = this.#slotOf(subject);
    const stop = new AbortController();
    const elapsedMs = stopwatch();
    slot.taking = { elapsedMs, stop };
    let costMs: number | undefined;
    const timer = setTimeout(() => stop.abort(), TIMEOUT_MS);
    try {
      const { png: raw, uprightness } = await this.#take(device, stop.signal);
      costMs = elapsedMs();
      Object.assign(slot, { failures: 0, fault: undefined });
      const isMasked = permit.kind === 'masked';
      if (isMasked && !isWithin(permit, LOOK_LASTS_MS.end)) return;
      const png = isMasked ? await paintOverSecrets(raw, fromSaved(permit.look), uprightness) : raw;
      const picture = {
        version: createHash('sha256').update(png).digest('hex').slice(0, 16),
        ...pngSize(png),
      };
      const shot = { png, picture, stamp: permit.stamp, isMasked, ageMs: stopwatch() };
      slot.unconfirmed = { ...shot, reading: this.#askForReading() };
    } catch (error) {
      const isLate = elapsedMs() >= TIMEOUT_MS;
      if (stop.signal.aborted && !isLate) return;
      slot.fault = isLate ? `the device gave no picture in ${formatDuration(TIMEOUT_MS)}` : messageOf(error);
      // What a device cannot do now it will not do in a moment, so it gets the longest rest at once.
      slot.failures += hasCode(error, 'UNSUPPORTED_CAPABILITY') ? 10 : 1;
    } finally {
      clearTimeout(timer);
      slot.taking = undefined;
      slot.last = { costMs: costMs ?? elapsedMs(), restedMs: stopwatch() };
    }
  }

  /** A masked picture cannot be taken again, so it is the last to go. */
  #keepWithinLimit(): void {
    const shots = [...this.#slots.values()].flatMap(({ shown }) => (shown?.png ? shown : []));
    let bytes = 0;
    for (const shot of shots.sort(
      (a, b) => Number(b.isMasked) - Number(a.isMasked) || a.ageMs() - b.ageMs(),
    )) {
      bytes += shot.png?.length ?? 0;
      if (bytes > MAX_KEPT_BYTES) shot.png = undefined;
    }
  }
}

function isWithin({ look }: Permit & { kind: 'masked' }, limitMs: number): boolean {
  const ageMs = Date.now() - look.at;
  return ageMs >= 0 && ageMs <= limitMs;
}
