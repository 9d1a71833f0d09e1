/**
 * A line is split, and its flags are parsed, while a mark stands for each variable. The values go in afterwards, in
 * one pass, so no value can become a word, a flag or a variable of its own.
 */
import { usageError } from '../../base/errors.js';
import type { Secrets } from '../../base/secrets.js';
import { suggest } from '../../base/text.js';
import { MAX_LINE_LENGTH, splitLine } from '../split.js';

export const VARIABLE_NAME: RegExp = /^[a-z_]\w{0,99}$/i;

/** Unicode keeps these two characters for a program's own use, so no text has them. */
const mark = (content: string): string => `\ufdd0${content}\ufdd1`;
const MARK = /\ufdd0(\w+)\ufdd1/g;
/** A mistake is marked too, and reported only if it is in a word, and not in the line's comment. */
const MISTAKE = /\ufdd0-(\w*)\ufdd1/;
const DOLLAR = mark('');
const USE = /\\\\|(\\?)\$(?:\{([a-z_]\w{0,99})\}|\{|([a-z_]\w*))/gi;

/** The line's words, with a mark for each use of a variable. `names` are those that the flow declares. */
export function markedWords(line: string, names: ReadonlySet<string>): string[] {
  const marked = line.replace(USE, (whole, backslash?: string, name?: string, unbraced?: string) => {
    if (backslash === undefined || (unbraced && !names.has(unbraced))) return whole;
    if (backslash) return DOLLAR + whole.slice(2);
    return mark(name ?? `-${unbraced ?? ''}`);
  });
  return splitLine(marked).map((word) => {
    const unbraced = MISTAKE.exec(word)?.[1];
    if (unbraced) throw usageError(`$${unbraced} lacks its braces`, orAsText(`Write \${${unbraced}}.`));
    if (unbraced === '')
      throw usageError('it has a ${ that starts no variable', orAsText(`Write only a name, as in \${NAME}.`));
    const unknown = namesUsedIn(word).find((name) => !names.has(name));
    if (!unknown) return word.replaceAll(DOLLAR, () => '$');
    const meant = suggest(unknown, [...names]);
    throw usageError(
      `the variable ${unknown} is not declared`,
      orAsText(meant ? `Did you mean \${${meant}}?` : `Add the line: var ${unknown}.`),
    );
  });
}

/** The names that a line of a file with no `var` line would use, if that file declared them. */
export function namesWrittenIn(line: string): string[] {
  if (line.startsWith('{') || !line.includes('${')) return [];
  const marked = line.replace(USE, (whole, backslash?: string, name?: string) =>
    name && !backslash ? mark(name) : whole,
  );
  return splitLine(marked).flatMap(namesUsedIn);
}

const orAsText = (hint: string): string => `${hint} If it is text, put a backslash before the $.`;

export function namesUsedIn(word: string): string[] {
  return Array.from(word.matchAll(MARK), ([, name]) => name as string);
}

export const withoutMarks = (word: string): string => word.replace(MARK, '');

/** For a message, which shows a variable as it was written. */
export const withNamesForMarks = (text: string): string =>
  text.replace(MARK, (_, name: string) => `\${${name}}`);

/** The values of one file's variables. */
export class VariableValues {
  readonly byName: Map<string, string> = new Map();
  readonly #secrets: Secrets;
  readonly #onFilled: (length: number) => void;

  constructor(secrets: Secrets, onFilled: (length: number) => void) {
    this.#secrets = secrets;
    this.#onFilled = onFilled;
  }

  usedIn(word: string): string[] {
    return namesUsedIn(word).map((name) => this.byName.get(name) ?? '');
  }

  /** `spell` writes a value as the text around it needs it. */
  fill(word: string, spell = (value: string): string => value): string {
    const parts = word.split(MARK).map((part, at) => (at % 2 ? spell(this.byName.get(part) ?? '') : part));
    const length = parts.reduce((sum, part) => sum + part.length, 0);
    if (length > MAX_LINE_LENGTH)
      throw usageError(`its values make a word of over ${MAX_LINE_LENGTH} characters`, 'Shorten them.');
    this.#onFilled(length);
    const filled = parts.join('');
    if (this.#secrets.reveal(filled) === parts.map((part) => this.#secrets.reveal(part)).join(''))
      return filled;
    throw usageError(
      "a value would become part of a secret's name",
      'Write the whole %name% in one place, or put something between the % and the variable.',
    );
  }
}

/** A step of a flow that declares variables. */
export class MarkedLine {
  readonly words: string[];
  readonly values: VariableValues;

  constructor(words: string[], values: VariableValues) {
    this.words = words;
    this.values = values;
  }
}
