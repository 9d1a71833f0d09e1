import type { FrameStats } from '../apps.js';

const FRAME_AT_60_HZ_NS = 16_666_667;
const NONE = { frames: null, dropped: null, droppedPercent: null, p50Ms: null, p90Ms: null, p99Ms: null };

/** Reads `dumpsys gfxinfo ID framestats`. Its summary covers every frame since the last reset, and its table only the latest. */
export function parseGfxinfo(text: string): FrameStats {
  const figure = (name: string): number => Number(new RegExp(`^${name}: (\\d+)`, 'm').exec(text)?.[1]);
  const [frames, janky] = [figure('Total frames rendered'), figure('Janky frames')];
  if (frames > 0 && janky >= 0) return stats(frames, janky, (share) => figure(`${share}th percentile`));
  const rows = frameRows(text);
  if (rows.length === 0) return { available: false, ...NONE };
  const sorted = rows.map(({ ms }) => ms).sort((a, b) => a - b);
  const percentile = (share: number): number =>
    Math.round(sorted[Math.ceil((share * sorted.length) / 100) - 1] as number);
  return stats(rows.length, rows.filter(({ isLate }) => isLate).length, percentile);
}

function stats(frames: number, dropped: number, percentile: (share: number) => number): FrameStats {
  const [p50Ms = null, p90Ms = null, p99Ms = null] = [50, 90, 99]
    .map(percentile)
    .map((ms) => (Number.isNaN(ms) ? null : ms));
  return {
    available: true,
    frames,
    dropped,
    droppedPercent: Math.round((1e4 * dropped) / frames) / 100,
    p50Ms,
    p90Ms,
    p99Ms,
  };
}

/** Columns are found by name, since newer versions insert some. */
function frameRows(text: string): { ms: number; isLate: boolean }[] {
  let header: string[] = [];
  return text.split('\n').flatMap((line) => {
    const cells = line.trim().split(',');
    if (cells[0] === 'Flags') header = cells;
    const cell = (name: string): number => Number(cells[header.indexOf(name)]);
    const [start, end] = [cell('IntendedVsync'), cell('FrameCompleted')];
    // A flag marks a frame that is expected to be slow, such as a window's first.
    if (cells[0] !== '0' || !(end > start && start > 0)) return [];
    return { ms: (end - start) / 1e6, isLate: end > (cell('FrameDeadline') || start + FRAME_AT_60_HZ_NS) };
  });
}
