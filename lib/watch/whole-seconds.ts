import { formatDuration } from '../base/time.js';

/** A duration with no fraction of a second, since the page is redrawn several times in each. */
export function wholeSeconds(ms: number): string {
  return ms < 10_000 ? `${Math.max(0, Math.floor(ms / 1000))}s` : formatDuration(ms);
}
