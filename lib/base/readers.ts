/**
 * Readers check a value that a user wrote, and say where the fault is and what is allowed. A verb's options, a device's
 * settings and the configuration are all read by them.
 *
 * A schema library such as valibot would load about as fast, but would replace only the tests of type here. Most of a
 * reader is what we would have to add to it: the meaning of a command line's word, the JSON Schema of a value that is
 * converted, and messages that suggest a spelling and never repeat a password.
 */
import { usageError } from './errors.js';
import { suggest } from './text.js';
import { parseDuration } from './time.js';

/** JSON Schema. */
export type Schema = Record<string, unknown>;

export interface Reader<Out, In = Out> {
  (value: unknown, place: string): Out;
  schema?: Schema;
  /** The value that a word of a command line stands for. Default: the word. `pathOf` finds a file that it names, or refuses. */
  fromWord?(word: string, place: string, pathOf?: (file: string) => string): unknown;
  /** For a flag that may be repeated: the value that all its words stand for. */
  fromWords?(words: string[], place: string): unknown;
  /** Never set. It carries the type that callers write. */
  given?: In;
}

/** Longer text could be a URL with a password in it. */
const LONGEST_SHOWN = 40;

function show(value: unknown): string {
  if (typeof value === 'string') return value.length > LONGEST_SHOWN ? 'that text' : JSON.stringify(value);
  if (Array.isArray(value)) return 'a list';
  if (value instanceof RegExp) return `the regular expression ${value}`;
  if (typeof value === 'function') return 'a function';
  return typeof value === 'object' && value !== null ? 'an object' : String(value);
}

export function wrongValue(place: string, allowed: string, value: unknown): Error {
  return usageError(`${place} must be ${allowed}, not ${show(value)}`, 'Correct it and try again.');
}

export function reader<Out, In = Out>(
  schema: Schema | undefined,
  read: (value: unknown, place: string) => Out,
  fromWord?: Reader<Out>['fromWord'],
): Reader<Out, In> {
  return Object.assign((value: unknown, place: string) => read(value, place), { schema, fromWord });
}

/** A reader of one plain value. Another reader can be built on its two parts. */
export interface ValueReader<T> extends Reader<T> {
  /** Completes "must be …". */
  allowed: string;
  /** Undefined for a value that is not allowed. */
  parse(value: unknown): T | undefined;
}

export function parsing<T>(allowed: string, parse: ValueReader<T>['parse'], schema?: Schema): ValueReader<T> {
  const read = (value: unknown, place: string): T => {
    const parsed = parse(value);
    if (parsed === undefined) throw wrongValue(place, allowed, value);
    return parsed;
  };
  return Object.assign(read, { allowed, parse, schema });
}

export function expecting<T>(
  allowed: string,
  accepts: (value: unknown) => boolean,
  schema?: Schema,
): Reader<T> {
  return parsing(allowed, (value) => (accepts(value) ? (value as T) : undefined), schema);
}

/** `spell` gives the one spelling of a trimmed word, or nothing if the word is not allowed. */
export function wordReader<T extends string = string>(
  allowed: string,
  spell: (word: string) => T | false | undefined,
  schema: Schema = { type: 'string' },
): ValueReader<T> {
  return parsing(allowed, (value) => (typeof value === 'string' && spell(value.trim())) || undefined, schema);
}

export const boolean = expecting<boolean>('true or false', (value) => typeof value === 'boolean', {
  type: 'boolean',
});
export const exactText = expecting<string>('text in quotes', (value) => typeof value === 'string', {
  type: 'string',
});
export const text: Reader<string> = (value, place) => exactText(value, place).trim();

/** A duration as a file has it, where a number needs its unit. */
export const duration: Reader<string> = (value, place) => {
  parseDuration(String(value), place);
  return String(value);
};

export function wholeNumber(minimum: number, maximum: number = Number.MAX_SAFE_INTEGER): Reader<number> {
  const isBounded = maximum < Number.MAX_SAFE_INTEGER;
  const read = expecting<number>(
    `a whole number from ${minimum}${isBounded ? ` to ${maximum}` : ''}`,
    (value) => Number.isInteger(value) && Number(value) >= minimum && Number(value) <= maximum,
  );
  const schema = { type: 'integer', minimum, ...(isBounded && { maximum }) };
  return reader(schema, read, (word) => (/^\d+$/.test(word.trim()) ? Number(word) : word));
}

export function oneOf<const T extends string>(choices: readonly T[]): ValueReader<T> {
  const spell = (word: string): T | undefined => choices.find((each) => each === word.toLowerCase());
  return wordReader(`one of ${choices.join(', ')}`, spell, { type: 'string', enum: choices });
}

export function listOf<T>(readItem: Reader<T>): Reader<T[]> {
  const read = expecting<unknown[]>('a list in [ ]', Array.isArray);
  // Nobody types an index after a flag.
  const placeOf = (place: string, index: number): string =>
    place.startsWith('--') ? `each value of ${place}` : `${place}[${index}]`;
  return reader(
    { type: 'array', items: readItem.schema },
    (value, place) => Array.from(read(value, place), (item, index) => readItem(item, placeOf(place, index))),
    (word) => word.split(',').map((each) => each.trim()),
  );
}

export const anyObject = expecting<Record<string, unknown>>(
  'an object in { }',
  (value) => typeof value === 'object' && value !== null && !Array.isArray(value),
  { type: 'object' },
);

/** Null counts as absent. An unknown key is an error, since it is probably a typo. `noun` is what users call a key. */
export function readKeys(
  given: Record<string, unknown>,
  readers: Record<string, Reader<unknown, unknown>>,
  placeOf: (key: string) => string,
  noun: 'key' | 'option',
): Record<string, unknown> {
  const read: Record<string, unknown> = {};
  for (const [key, value] of Object.entries(given)) {
    const isAbsent = value === undefined || value === null;
    const isKnown = Object.hasOwn(readers, key);
    // Programs pass options that they leave unset. A file has no reason to name an unknown key.
    if (isAbsent && (isKnown || noun === 'option')) continue;
    if (!isKnown) throw unknownKey(key, noun === 'key' ? placeOf(key) : key, Object.keys(readers), noun);
    read[key] = readers[key]?.(value, placeOf(key));
  }
  return read;
}

function unknownKey(key: string, place: string, known: string[], noun: 'key' | 'option'): Error {
  // Flags and results have longer names for the same things: noBoot, ttlMinutes, deviceId.
  const words = key.split(/[-_]|(?=[A-Z])/).map((word) => word.toLowerCase());
  const meant = suggest(key, known) ?? words.find((word) => known.includes(word));
  const choices = known.length > 0 ? `The ${noun}s here are ${known.join(', ')}.` : 'Leave it out.';
  return noun === 'key'
    ? usageError(`${place} is not a known key`, meant ? `Did you mean "${meant}"?` : choices)
    : usageError(`${place} is not an option`, meant ? `Did you mean ${meant}?` : choices);
}

/** An object in a file. Every key is optional. */
export function object<T>(readers: { [Key in keyof T]: Reader<T[Key]> }): Reader<Partial<T>> {
  return (value, place) => {
    const placeOf = (key: string): string => `${place}${place.endsWith(':') ? ' ' : '.'}${key}`;
    return readKeys(anyObject(value, place), readers, placeOf, 'key') as Partial<T>;
  };
}
