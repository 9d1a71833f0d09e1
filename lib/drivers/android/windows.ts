/** What the window manager knows and a dump does not. */
import { areaOf, type Rect, type Size } from '../../base/geometry.js';
import { parseBounds } from '../dumps/bounds.js';

export interface Windows {
  /** As in `a1b2c3 u0 com.example/com.example.Main`. A dialog has a number of its own. */
  window?: string;
  /** The activity in front, as `package/class`, also while a system window has the focus. */
  activity?: string;
  /** As rotated. */
  size?: Size;
  keyboard?: Rect;
}

/** Before API 29 the focus is in the list of windows. */
export function windowQuery(api: number | undefined): string {
  const sections = `dumpsys window displays${(api ?? 0) < 29 ? '; dumpsys window windows' : ''}`;
  return `{ ${sections}; } | grep -E 'mCurrentFocus|mFocusedApp| cur=|type=(ITYPE_IME|ime) '`;
}

export function parseWindows(text: string): Windows {
  const window = /mCurrentFocus=Window\{([^}\n]+)\}/.exec(text)?.[1];
  const focusedApp = /mFocusedApp=.*? u\d+ ([\w.]+\/[\w.$]+)/.exec(text)?.[1];
  const [, width, height] = / cur=(\d+)x(\d+)/.exec(text) ?? [];
  const frame = /type=(?:ITYPE_IME|ime) frame=(\S+).* visible=true/.exec(text)?.[1];
  const keyboard = parseBounds(frame);
  return {
    window,
    activity: / ([\w.]+\/[\w.$]+)$/.exec(window ?? '')?.[1] ?? focusedApp,
    size: width ? { width: Number(width), height: Number(height) } : undefined,
    keyboard: areaOf(keyboard) > 0 ? keyboard : undefined,
  };
}
