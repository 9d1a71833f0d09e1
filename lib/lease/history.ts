import { attempt } from '../base/debug.js';
import { currentEntry, type StoredEntry } from '../registry/migration/old-history.js';
import type { Registry } from '../registry/registry.js';
import type { HistoryEntry } from '../registry/state.js';
import { preview } from './transact.js';

interface Narrowing {
  /** Only the newest so many of those that are wanted. */
  limit?: number;
  isWanted?(entry: HistoryEntry): boolean;
}

/** Reads an entry's time without parsing its line. Inside a JSON string, these quotes would be escaped. */
const TIME = /[{,]"at":(\d+)[,}]/;

/** Oldest first. The state's own events fill in for those that a crash kept from the history. */
export async function readHistory(
  registry: Registry,
  since?: (now: number) => number,
  { limit = Number.POSITIVE_INFINITY, isWanted = () => true }: Narrowing = {},
): Promise<HistoryEntry[]> {
  const { state, now } = await preview(registry);
  const from = Math.max(0, since?.(now) ?? 0);
  const stored = await newestStored(registry, from, { limit, isWanted });
  const entries: HistoryEntry[] = stored.filter(({ isCopy }) => !isCopy);
  const extras = [stored.filter(({ isCopy }) => isCopy), state.newHistory ?? [], state.events];
  const times = new Set(extras.flat().map(({ at }) => at));
  const known = new Set(entries.filter(({ at }) => times.has(at)).map(nameOf));
  for (const [index, extra] of extras.entries()) {
    // A migration that was killed has made its copies twice.
    const distinct = index === 0 ? [...new Map(extra.map((each) => [nameOf(each), each])).values()] : extra;
    for (const entry of distinct.filter((each) => isWanted(each) && !known.has(nameOf(each)))) {
      entries.push(entry);
      known.add(nameOf(entry));
    }
  }
  return entries
    .filter(({ at }) => at >= from)
    .sort((a, b) => a.at - b.at)
    .slice(-limit);
}

/**
 * In the order in which they were written, which is only roughly that of their times. It reads backwards, and once it has
 * `limit` entries it passes over whatever is older than all of those.
 */
async function newestStored(
  registry: Registry,
  from: number,
  { limit, isWanted }: Required<Narrowing>,
): Promise<StoredEntry[]> {
  let oldest = from;
  let kept: StoredEntry[] = [];
  let trimAt = limit;
  for await (const lines of registry.history.readBack(() => oldest)) {
    for (const line of lines.split('\n').reverse()) {
      if (!line || Number(TIME.exec(line)?.[1]) < oldest) continue;
      const parsed = attempt('reading the history', () => JSON.parse(line));
      const entry = Number.isFinite(parsed?.at) && parsed.owner ? currentEntry(parsed) : undefined;
      if (entry && isWanted(entry)) kept.push(entry);
    }
    if (kept.length < trimAt) continue;
    // A copy may turn out to be a repeat, so it does not count.
    const times = kept.flatMap(({ at, isCopy }) => (isCopy ? [] : at)).sort((a, b) => b - a);
    oldest = Math.max(oldest, times[limit - 1] ?? 0);
    kept = kept.filter(({ at }) => at >= oldest);
    trimAt = kept.length + Math.max(limit, kept.length);
  }
  return kept.reverse();
}

function nameOf({
  at,
  type,
  deviceId,
  owner,
}: Pick<HistoryEntry, 'at' | 'type' | 'deviceId' | 'owner'>): string {
  return JSON.stringify([at, type, deviceId, owner.id, owner.name]);
}
