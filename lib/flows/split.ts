/** A flow's line as words. The quoting is the shell's, and nothing is expanded. */
import { parse, type Word } from 'unbash';
import { usageError } from '../base/errors.js';

/** The parser takes about a hundred bytes for each character. This has room for the longest text that can be typed. */
export const MAX_LINE_LENGTH = 250_000;
/** The parser reads the rest of the line again for each `$(` that is inside another. */
const MAX_NESTING = 32;
/** An escape, or a quoted text. Only the one in double quotes, which is captured, can hold a `$(`. */
const QUOTING = /\\.|\$'(?:[^'\\]|\\.)*'?|'[^']*'?|("(?:[^"\\]|\\.)*"?)/gs;
const BRACKET = /(\$[({[]|[<>]\()|([({[])|[)}\]]/g;

export function splitLine(line: string): string[] {
  if (line.startsWith('```'))
    throw usageError('it is a Markdown fence', 'Remove it, and the one at the other end.');
  validateNesting(line);
  // Behind a word of ours, the line's first cannot pass for a keyword or an assignment.
  const source = `: ${line}`;
  const { commands, errors } = parse(source);
  const [statement] = commands;
  const fault = errors?.[0]?.message;
  if (fault && /unterminated|unclosed/i.test(fault))
    throw usageError(
      'a quote or a bracket is not closed',
      `A step is one line. Put text that has a ' in double quotes, and write a line break as $'a\\nb'.`,
    );
  const parts = statement?.command.type === 'Command' ? statement.command.suffix : undefined;
  const words = parts?.filter((part): part is Word => part.type === 'Word') ?? [];
  const rest = source.slice(words.at(-1)?.end ?? 1);
  if (fault || words.length !== parts?.length || !/^\s*(#|$)/.test(rest))
    throw usageError(
      'it has one of ; & | < > ( ) outside quotes',
      "A line is one command, and no shell runs it. Quote such text, as in: tap 'Allow || OK'",
    );
  if (words.some(({ text }) => /^[\u2018\u201c\u201e\u00ab]/.test(text)))
    throw usageError('it has curly quotes', `Use straight ones: ' or ".`);
  if (/(?<!\\)(\\\\)*\\$/.test(words.at(-1)?.text ?? ''))
    throw usageError('it ends in a backslash', 'A step is one line, however long.');
  return words.map(({ value }) => value);
}

/** A plain bracket counts only inside an expansion, since elsewhere it is text. */
function validateNesting(line: string): void {
  let depth = 0;
  for (const [, expansion, plain] of line.replace(QUOTING, '$1').matchAll(BRACKET)) {
    if (expansion || depth > 0) depth += expansion || plain ? 1 : -1;
    if (depth > MAX_NESTING)
      throw usageError(
        `it has $( or the like nested over ${MAX_NESTING} deep`,
        'No shell runs a line. Put such text in single quotes.',
      );
  }
}
