/** Tells the changes that a run made to its apps from those that came from outside its lease. */
import type { TimedNote } from './folder.js';

/** Found between the start of one reading and the end of the next. Without `stamp`, the app has gone. */
export interface AppChange {
  id: string;
  stamp?: string;
  wasThere: boolean;
  from: number;
  until: number;
}

export function changesBetween(
  before: Record<string, string>,
  after: Record<string, string>,
  time: Pick<AppChange, 'from' | 'until'>,
): AppChange[] {
  return Object.keys({ ...before, ...after })
    .filter((id) => before[id] !== after[id])
    .map((id) => ({ id, stamp: after[id], wasThere: id in before, ...time }));
}

/** A listing of the device's apps. It may leave out the stamps that an earlier one had. */
export interface AppListing {
  from: number;
  until: number;
  stamps: Record<string, string>;
}

/**
 * The builds that came after the `first` reading, each with the narrowest time in which it can have come. Readings of
 * different processes overlap, so they are not compared in pairs: a build is new when it is first seen.
 *
 * A reading that ended before then has missed the build. If the build was still there for a reading that began after
 * that one's end, it was missed because it had yet to come. A slow reading thus never widens what a quick one has shown.
 */
export function arrivalsIn(first: AppListing, later: AppListing[]): AppChange[] {
  const readings = later.toSorted((a, b) => a.until - b.until);
  const known = new Set(Object.entries(first.stamps).map(String));
  return readings.flatMap(({ until, stamps }, index) =>
    Object.entries(stamps).flatMap(([id, stamp]) => {
      if (known.has(String([id, stamp]))) return [];
      known.add(String([id, stamp]));
      const stillThereAt = latestStart(readings.filter((each) => each.stamps[id] === stamp));
      const missed = readings.slice(0, index).filter((each) => each.until <= stillThereAt);
      return { id, stamp, wasThere: id in first.stamps, from: latestStart([first, ...missed]), until };
    }),
  );
}

function latestStart(readings: AppListing[]): number {
  return readings.reduce((latest, { from }) => Math.max(latest, from), 0);
}

/** A reading may come between an install and its note, so the answer is final only once the run has ended. */
export function isOwnChange({ id, stamp, from, until }: AppChange, notes: TimedNote[]): boolean {
  const byVerb = notes.flatMap((note) => (note.type === 'app' && note.id === id ? [note] : []));
  if (byVerb.some((note) => note.stamp === stamp && note.at >= from)) return true;
  const ends = new Map(
    notes.flatMap((note) => (note.type === 'done' ? [[note.span, note.at] as const] : [])),
  );
  return notes.some((note) => {
    // A command that has our verb install an app is not expected to install it in another way too.
    const excuses = note.type === 'installing' || (note.type === 'unwatched' && byVerb.length === 0);
    return excuses && 'span' in note && note.at < until && (ends.get(note.span) ?? until) > from;
  });
}
