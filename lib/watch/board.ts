/** What the server tells the page. Every text is ready to show, and none holds a token or a secret. */

export interface Board {
  /** This machine's name, in a shared registry. */
  host?: string;
  cards: Card[];
  queue: QueueRow[];
  /** The newest first. */
  events: EventRow[];
  /** What keeps the board from being whole or current. */
  problems: string[];
  /** False until the devices have been listed once. */
  hasSurveyed: boolean;
}

export interface Card {
  /** It stays the same when the device starts, stops or changes hands. */
  id: string;
  name: string;
  /** As in `Android 15`, `emulator-5554`. */
  about: string[];
  /** As in `device-lease list`, or `stopped` for a free device that does not run. */
  state: string;
  /** Why it is set aside, offline or otherwise not to be had. */
  reason?: string;
  screen: CardScreen;
  holder?: CardHolder;
  lastHolder?: string;
  next: { purpose: string; command: string };
}

export interface CardScreen {
  picture?: { version: string; width: number; height: number };
  /** `withheld`: the picture, if any, is the last that was safe to show. */
  status: 'live' | 'still' | 'slow' | 'withheld' | 'none';
  /** A few words for the card, and the whole reason. */
  note?: string;
  detail?: string;
}

export interface CardHolder {
  /** The last part of the worktree's path, or the owner's name. */
  name: string;
  owner: string;
  as?: string;
  branch?: string;
  agent?: string;
  label?: string;
  builds: string[];
  held: string;
  /** Absent while it is in use. */
  idle?: string;
  expires: string;
  running: { command: string; elapsed?: string }[];
  /** The newest first. */
  steps: StepRow[];
}

export interface StepRow {
  at: number;
  command: string;
  success: boolean;
  message?: string;
  took: string;
}

export interface QueueRow {
  name: string;
  owner: string;
  wants: string;
  waited: string;
  note: string;
  /** Set for a kept place: how long it is still kept. */
  keptFor?: string;
}

export interface EventRow {
  at: number;
  type: string;
  device: string;
  name: string;
  owner: string;
  note: string;
}
