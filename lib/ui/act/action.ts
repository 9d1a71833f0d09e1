/** Actions as data: what the client performs, and a recording holds one of on each line. */
import { usageError } from '../../base/errors.js';
import type { Secrets } from '../../base/secrets.js';
import { boolean, duration, exactText, object, oneOf, type Reader } from '../../base/shape.js';
import type { Duration } from '../../base/time.js';
import { type AlertChoice, KEYS, type Key } from '../../drivers/controls.js';
import { parseTarget } from './target.js';

export const DIRECTIONS = ['up', 'down', 'left', 'right'] as const;
export type Direction = (typeof DIRECTIONS)[number];

export interface Finding {
  /** How long to wait for a selector. Default: 10s, and 2m for a scroll with `until`. */
  timeout?: Duration;
  /** Accept a single near spelling. */
  fuzzy?: boolean;
}

export interface Typing {
  /** Default: the field that has the focus. */
  target?: string;
  clear?: boolean;
  submit?: boolean;
  /** Default: true. */
  focusCheck?: boolean;
}

/** A target is a selector, a ref, `540,1200`, `50%,30%` or `grid=C7`. */
export type Action = Finding &
  (
    | { action: 'tap'; target: string; long?: boolean; double?: boolean }
    /** With `long`, it holds first and drags. */
    | { action: 'swipe'; target: string; to: string; long?: boolean }
    | ({ action: 'type'; text: string } & Typing)
    | { action: 'key'; key: Key }
    /** `down` reveals what is below. */
    | { action: 'scroll'; direction: Direction; target?: string; until?: string }
    | { action: 'alert'; choice: AlertChoice }
    | { action: 'wait'; target: string; gone?: boolean }
  );

const MAX_TEXT_LENGTH = 100_000;

const target: Reader<string> = (value, place) => {
  parseTarget(exactText(value, place));
  return value as string;
};
const selector: Reader<string> = (value, place) => {
  if (parseTarget(exactText(value, place)).kind !== 'point') return value as string;
  throw usageError(`${place} is a position, where an element is needed`, 'Give a selector or a ref.');
};
const text: Reader<string> = (value, place) => {
  if (exactText(value, place).length <= MAX_TEXT_LENGTH) return value as string;
  throw usageError(`${place} is over ${MAX_TEXT_LENGTH} characters`, 'Type it in parts.');
};
const timeout: Reader<Duration> = (value, place) =>
  typeof value === 'number' ? duration(`${value}ms`, place) : duration(value, place);

/** Each kind's required fields, and then its optional ones. */
const FIELDS: Record<Action['action'], [Record<string, Reader<unknown>>, Record<string, Reader<unknown>>]> = {
  tap: [{ target }, { long: boolean, double: boolean }],
  swipe: [{ target, to: target }, { long: boolean }],
  type: [{ text }, { target, clear: boolean, submit: boolean, focusCheck: boolean }],
  key: [{ key: oneOf(KEYS) }, {}],
  scroll: [{ direction: oneOf(DIRECTIONS) }, { target: selector, until: selector }],
  alert: [{ choice: oneOf(['accept', 'dismiss']) }, {}],
  wait: [{ target: selector }, { gone: boolean }],
};
const readKind = oneOf(Object.keys(FIELDS) as Action['action'][]);

/** Checks all that can be checked without a device. `place` ends in a colon. */
export function readAction(value: unknown, place: string, secrets: Secrets): Action {
  const kind = readKind((value as Partial<Action> | null)?.action, `${place} action`);
  const [required, optional] = FIELDS[kind];
  const readers = { action: readKind, ...required, ...optional, timeout, fuzzy: boolean };
  const fields = object<Record<string, unknown>>(readers as never)(value, place);
  const missing = Object.keys(required).find((name) => fields[name] === undefined);
  if (missing) throw usageError(`${place} ${kind} needs "${missing}"`, 'Add it and try again.');
  if (fields.long && fields.double)
    throw usageError(`${place} a tap is long or double, not both`, 'Keep one.');
  if (kind === 'type') secrets.expand(fields.text as string);
  return fields as unknown as Action;
}
