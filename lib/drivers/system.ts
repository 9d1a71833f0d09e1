/** What every platform offers for the state of a whole device. One that cannot do something throws `UNSUPPORTED_CAPABILITY`. */
import type { Stoppable } from './apps.js';
import type { BeforeWriting, Place } from './files.js';

export const ORIENTATIONS = ['portrait', 'landscape', 'portrait-upside-down', 'landscape-right'] as const;
export type Orientation = (typeof ORIENTATIONS)[number];
export type Appearance = 'light' | 'dark';

export const QUALITIES = ['low', 'medium', 'high'] as const;

export interface Recording extends Stoppable {
  /** Default: high. */
  quality?: (typeof QUALITIES)[number];
  onStart(): void;
  /** Where to go on, if the device limits a video's length. Asked once the next part is there to be saved. */
  nextPath(): string;
}

export const SHADE_STATES = ['open', 'close', 'settings'] as const;
export type ShadeState = (typeof SHADE_STATES)[number];

export const BIOMETRIC_ACTIONS = ['match', 'fail', 'enroll', 'unenroll'] as const;
export type BiometricAction = (typeof BIOMETRIC_ACTIONS)[number];
export type Sensor = 'fingerprint' | 'face';

export interface System {
  /** Resolves once every file is whole. */
  record(path: string, options: Recording): Promise<void>;
  readClipboard(): Promise<string>;
  writeClipboard(text: string): Promise<void>;
  isKeyboardShown(): Promise<boolean>;
  hideKeyboard(): Promise<void>;
  reverse(devicePort: number, hostPort: number): Promise<void>;
  shade(state: ShadeState): Promise<void>;
  /** `finger` is which of an emulator's fingers. */
  biometric(sensor: Sensor, action: BiometricAction, finger?: number): Promise<void>;
  /** Resolves to where the file is now, or to null for one in a library that does not tell. */
  putFile(source: string, place: Partial<Place>, beforeWriting: BeforeWriting): Promise<string | null>;
  /** Hands over the file's content, and throws unless that was all of it. */
  fetchFile(place: Place, write: (chunk: Uint8Array) => void): Promise<void>;
}
