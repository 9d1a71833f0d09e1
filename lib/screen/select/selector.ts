/** The selector language: terms that combine, and `||` between fallbacks. */
import { usageError } from '../../base/errors.js';
import { suggest } from '../../base/text.js';
import { fold } from '../words.js';
import { compilePattern, type Matcher, PATTERN_EXAMPLE, PATTERN_LITERAL } from './pattern.js';

const TEXT_KEYS = ['id', 'text', 'label', 'desc', 'role', 'value', 'near'] as const;
const STATE_KEYS = [
  'enabled',
  'visible',
  'focused',
  'checked',
  'selected',
  'clickable',
  'scrollable',
  'editable',
  'password',
] as const;
const PATTERN_KEYS = ['id', 'text', 'label', 'desc', 'value'] as const;
export const SELECTOR_KEYS: readonly string[] = [...TEXT_KEYS, ...STATE_KEYS, 'index'];
const MAX_LENGTH = 4096;
const MAX_PATTERNS = 8;

export type StateKey = (typeof STATE_KEYS)[number];
export type PatternKey = (typeof PATTERN_KEYS)[number];

/** One alternative. Every term must hold. */
export interface Query extends Partial<Record<(typeof TEXT_KEYS)[number], string>> {
  /** Text without a key. */
  bare?: string;
  states: Partial<Record<StateKey, boolean>>;
  /** From terms like `label~=/^Item/`. */
  patterns?: { key: PatternKey; matches: Matcher }[];
  /** From 0. */
  index?: number;
}

export interface Selector {
  source: string;
  queries: Query[];
}

const KEY = /([a-z][\w-]+)=/iy;
const PATTERN_TERM = new RegExp(`(${PATTERN_KEYS.join('|')})~=(${PATTERN_LITERAL})(?=\\s|\\|\\||$)`, 'iy');
/** A term as other tools write it: `label~=Item`, `text*=It`, `[id=save]`, `//*[@text="OK"]`. */
const FOREIGN_TERM = new RegExp(
  `(?:${SELECTOR_KEYS.join('|')}) ?[~*^$|!]=|(?:${SELECTOR_KEYS.join('|')})=~|[\\w/*.]*\\[@?[a-z][\\w-]+[~*^$]?=`,
  'iy',
);
const PATTERN_START = new RegExp(`^(?:${PATTERN_KEYS.join('|')})~=$`, 'i');
const QUOTED = /(?:"((?:[^"\\]|\\.)*)"|'([^']*)')(?=\s|\|\||$)/sy;
/** An unquoted value runs to the next key, so that `label=Sign in role=button` needs no quotes. */
const VALUE_END = new RegExp(`\\s(?:${SELECTOR_KEYS.join('|')})[~*^$|!]?=|\\|\\||$`, 'gi');
const EXAMPLE = `As in: 'Sign in', 'id=save', 'role=button label="Delete" near="Item 3"', 'Allow || OK'.`;

/** Lets a caller see, and change, each text and each regular expression as it is read. */
export interface SelectorReader {
  text?(value: string, term: { key: string; isQuoted: boolean } & SourceRange): string;
  pattern?(literal: string, range: SourceRange): string;
}

/** Where a value stands in the selector, with its quotes or slashes. */
interface SourceRange {
  from: number;
  to: number;
}

export function parseSelector(source: string): Selector {
  return readSelector(source, {});
}

export function readSelector(source: string, reader: SelectorReader): Selector {
  if (source.length > MAX_LENGTH)
    throw usageError(`the selector is over ${MAX_LENGTH} characters`, 'A few words of a label are enough.');
  const fault = (what: string, hint = EXAMPLE): Error =>
    usageError(`the selector ${JSON.stringify(source)} ${what}`, hint);
  let at = 0;
  const read = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = at;
    const found = pattern.exec(source);
    if (found) at = pattern.lastIndex;
    return found;
  };
  const readValue = (key: string): string => {
    const from = at;
    const inQuotes = read(QUOTED);
    if (!inQuotes && source[at] === '"' && !source.includes('"', at + 1))
      throw fault('has a quote that is not closed');
    if (!inQuotes) at = read(VALUE_END)?.index as number;
    const value = inQuotes
      ? (inQuotes[2] ?? removeEscapes(inQuotes[1] as string))
      : source.slice(from, at).trim();
    return reader.text?.(value, { key, isQuoted: inQuotes !== null, from, to: at }) ?? value;
  };

  const queries: Query[] = [];
  let patternCount = 0;
  do {
    const terms = new Map<string, string>();
    const patterns: Query['patterns'] = [];
    while (read(/\s*/y) && at < source.length && !source.startsWith('||', at)) {
      const [, patternKey, literal = ''] = read(PATTERN_TERM) ?? [];
      if (patternKey) {
        if (++patternCount > MAX_PATTERNS)
          throw fault(`has over ${MAX_PATTERNS} regular expressions`, 'Join them with |.');
        patterns.push({
          key: patternKey.toLowerCase() as PatternKey,
          matches: compilePattern(
            reader.pattern?.(literal, { from: at - literal.length, to: at }) ?? literal,
          ),
        });
        continue;
      }
      const foreign = read(FOREIGN_TERM)?.[0];
      if (foreign && PATTERN_START.test(foreign))
        throw fault(
          `has no /regular expression/ after ${foreign}`,
          `${PATTERN_EXAMPLE}. Text without a key matches some words of a label.`,
        );
      if (foreign)
        throw fault(
          `has ${foreign}, and the only operator is =, or ~= before a /regular expression/`,
          `${PATTERN_EXAMPLE}. Text without a key matches some words of a label. Text that has a = goes in double quotes.`,
        );
      const key = read(KEY)?.[1]?.toLowerCase();
      if (key && !SELECTOR_KEYS.includes(key)) {
        const meant = suggest(key, SELECTOR_KEYS);
        throw fault(
          `has the unknown key ${key}=`,
          `${meant ? `Did you mean ${meant}=?` : `The keys are ${SELECTOR_KEYS.join(', ')}.`} Text that has a = goes in double quotes.`,
        );
      }
      if (terms.has(key ?? 'bare')) throw fault(key ? `has ${key}= twice` : 'has two texts without a key');
      terms.set(key ?? 'bare', readValue(key ?? 'bare'));
    }
    if (terms.size + patterns.length === 0) throw fault('is empty, or has an empty fallback');
    queries.push({ ...toQuery(terms, fault), ...(patterns.length > 0 && { patterns }) });
  } while (read(/\|\|/y));
  return { source, queries };
}

function toQuery(terms: Map<string, string>, fault: (what: string) => Error): Query {
  const query: Query = { states: {} };
  for (const [key, value] of terms) {
    if (key === 'index') {
      if (!/^\d{1,9}$/.test(value)) throw fault('needs a whole number after index=; the first is 0');
      query.index = Number(value);
    } else if (STATE_KEYS.includes(key as StateKey)) {
      if (!/^(true|false)$/i.test(value)) throw fault(`needs true or false after ${key}=`);
      query.states[key as StateKey] = value.toLowerCase() === 'true';
    } else if (fold(value) === '' && key !== 'value')
      throw fault(key === 'bare' ? 'is empty' : `has nothing after ${key}=`);
    else query[key as 'bare'] = value;
  }
  return query;
}

function removeEscapes(text: string): string {
  const named: Record<string, string> = { n: '\n', r: '\r', t: '\t', b: '\b', f: '\f', '"': '"', '\\': '\\' };
  return text.replace(/\\(?:u([\da-f]{4})|(.))/gis, (whole, code, letter) =>
    code ? String.fromCharCode(Number.parseInt(code, 16)) : (named[letter as string] ?? whole),
  );
}
