/**
 * Some words have a language of their own. A variable that is such a word as a whole is read in that language. One that
 * is a part of it is only text there, whatever characters its value has.
 */
import { attempt } from '../../base/debug.js';
import { usageError } from '../../base/errors.js';
import { escapedForPattern } from '../../screen/select/pattern.js';
import { readSelector } from '../../screen/select/selector.js';
import { namesUsedIn, type VariableValues, withoutMarks } from './marks.js';

export type WordKind = 'text' | 'target' | 'state' | 'json' | 'assignment';

const POINT = /^(grid=\w*|[\d.%]*, ?[\d.%]*)$/i;
const PLAIN_WORDS = /^[\p{L}\p{N}][\p{L}\p{N} ]*$/u;
/** One that is not closed matches too, or each of its quotes would start the search again. */
const JSON_STRING = /("(?:[^"\\]|\\.)*"?)/s;

export function fillWord(word: string, kind: WordKind, values: VariableValues): string {
  const uses = namesUsedIn(word).length;
  if (uses === 0) return word;
  if (kind === 'assignment' && namesUsedIn(word.split('=')[0] as string).length > 0)
    throw usageError('a variable cannot give the name after --var', `Write --var NAME=\${OTHER}.`);
  if (uses === 1 && withoutMarks(word) === '') {
    const value = values.fill(word);
    // A bare dash would mean standard input.
    return kind === 'target' && value === '-' ? '"-"' : value;
  }
  if (kind === 'target') return fillTarget(word, values);
  if (kind === 'state') return fillState(word, values);
  return kind === 'json' && word.trimStart().startsWith('{') ? fillJson(word, values) : values.fill(word);
}

function fillTarget(word: string, values: VariableValues): string {
  if (POINT.test(withoutMarks(word)) && values.usedIn(word).every((value) => /^[\w.%]+$/.test(value)))
    return values.fill(word);
  let [filled, done] = ['', 0];
  const put = (from: number, to: number, text: string): void => {
    filled += word.slice(done, from) + text;
    done = to;
  };
  readSelector(word, {
    text(term, { isQuoted, from, to }) {
      const used = values.usedIn(term);
      const text = values.fill(term);
      // Quotes would hide the flow's own mistakes in this term from the check of selectors that can never match.
      const isPlain = !isQuoted && !term.includes('=') && used.every((value) => PLAIN_WORDS.test(value));
      if (used.length > 0) put(from, to, isPlain ? text : JSON.stringify(text));
      return text;
    },
    pattern(literal, { from, to }) {
      const pattern = values.fill(literal, escapedForPattern);
      put(from, to, pattern);
      return pattern;
    },
  });
  return filled + word.slice(done);
}

function fillState(word: string, values: VariableValues): string {
  if (/^(value|label)~=/i.test(word)) return values.fill(word, escapedForPattern);
  return `${/^((value|label)\*?|count)=/i.test(word) ? '' : 'value='}${values.fill(word)}`;
}

function fillJson(word: string, values: VariableValues): string {
  const inString = (value: string): string => JSON.stringify(value).slice(1, -1);
  const alone = (value: string): string => {
    if (attempt('reading a value as JSON', () => JSON.parse(value)) !== undefined) return value;
    throw usageError(
      'a variable outside quotes in JSON has a value that is not JSON',
      'Put it in double quotes.',
    );
  };
  return word
    .split(JSON_STRING)
    .map((part, at) => values.fill(part, at % 2 ? inString : alone))
    .join('');
}
