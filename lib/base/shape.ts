/** Checks on the JSON that users write. Each names the place of a fault; none prints the value, which may be secret. */
import { usageError } from './errors.js';
import { suggest } from './text.js';
import { parseDuration } from './time.js';

export type Reader<T> = (value: unknown, place: string) => T;

export function expecting<T>(description: string, accepts: (value: unknown) => boolean): Reader<T> {
  return (value, place) => {
    if (accepts(value)) return value as T;
    throw usageError(`${place} must be ${description}`, 'Correct it and try again.');
  };
}

export const boolean = expecting<boolean>(
  'true or false, without quotes',
  (value) => typeof value === 'boolean',
);
export const exactText = expecting<string>('text in quotes', (value) => typeof value === 'string');
export const text: Reader<string> = (value, place) => exactText(value, place).trim();

export const duration: Reader<string> = (value, place) => {
  parseDuration(String(value), place);
  return String(value);
};

export function oneOf<T extends string>(choices: readonly T[]): Reader<T> {
  const read = expecting<T>(`one of ${choices.join(', ')}`, (value) => choices.includes(value as T));
  return (value, place) => read(typeof value === 'string' ? value.trim().toLowerCase() : value, place);
}

export function listOf<T>(readItem: Reader<T>): Reader<T[]> {
  const read = expecting<unknown[]>('a list in [ ]', Array.isArray);
  return (value, place) => read(value, place).map((item, index) => readItem(item, `${place}[${index}]`));
}

const anyObject = expecting<object>(
  'an object in { }',
  (value) => typeof value === 'object' && value !== null && !Array.isArray(value),
);

/** Every key is optional, and null counts as absent. An unknown key is an error, since it is probably a typo. */
export function object<T>(readers: { [Key in keyof T]-?: Reader<NonNullable<T[Key]>> }): Reader<T> {
  const known = Object.keys(readers);
  return (value, place) => {
    const entries = Object.entries(anyObject(value, place)).map(([key, item]) => {
      const itemPlace = `${place}${place.endsWith(':') ? ' ' : '.'}${key}`;
      if (!known.includes(key)) {
        const meant = suggest(key, known);
        throw usageError(
          `${itemPlace} is not a known key`,
          meant ? `Did you mean "${meant}"?` : `The keys here are ${known.join(', ')}.`,
        );
      }
      return [key, item === null ? undefined : readers[key as keyof T](item, itemPlace)];
    });
    return Object.fromEntries(entries) as T;
  };
}
