import type { Duration } from '../../base/time.js';
import type { Observation, ViewOptions } from '../../ui/render.js';
import type { CallOptions } from '../options.js';

export interface LookOptions extends CallOptions {
  /** How long to try again after a failed dump. Default: 10s. */
  timeout?: Duration;
}

export interface ActOptions extends CallOptions {
  /** False skips every look after the action. */
  verify?: boolean;
  /** Find a ref again by its description, however fresh its look. */
  recheck?: boolean;
  /** A file to append the action to. */
  record?: string;
}

export interface ScreenshotOptions extends LookOptions, Pick<ViewOptions, 'interactive'> {
  /** Where to save it. */
  path?: string;
  /** Draws each element's ref in a box. */
  marks?: boolean;
  /** Draws square cells, named from A1. */
  grid?: boolean;
}

export interface Screenshot extends Partial<Observation> {
  png: Buffer;
  /** In pixels. */
  width: number;
  height: number;
  path?: string;
  /** With `grid`. */
  rows?: number;
}
