import { distance } from 'fastest-levenshtein';

/** One word for any POSIX shell, the device's included. */
export function quote(word: string): string {
  return /^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** Unlike a POSIX shell, fish reads backslashes inside single quotes. What is unsafe to show goes outside them, as bytes. */
export function quoteForFish(word: string): string {
  const asBytes = (character: string): string =>
    Buffer.from(character).toString('hex').replace(/../g, '\\X$&');
  const escaped = word
    .replace(/['\\]/g, '\\$&')
    .replace(/[^ -~]/gu, (character) =>
      printable(character) === character ? character : `'${asBytes(character)}'`,
    );
  return `'${escaped}'`;
}

export function quoteCommand(words: readonly string[]): string {
  return words.map(quote).join(' ');
}

/** Encodes text for a URL. Unlike encodeURIComponent, it leaves no quote, and takes half a surrogate pair. */
export function percentEncoded(text: string): string {
  return new URLSearchParams({ v: text }).toString().slice(2).replaceAll('+', '%20');
}

/** Makes control characters visible, so that a label or device name cannot drive the reader's terminal. */
export function printable(text: string): string {
  // What is left out here: controls, line separators and bidirectional overrides.
  return text.replace(/[^ -~\xa0-\u2027\u202f-\u2065\u206a-\uffff]/g, (character) =>
    character === '\n' ? '\\n' : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/**
 * One line, or a list of them. Only the list makes line breaks, so that no label or name can forge a line of a message.
 * A newline inside a string is shown as `\n`.
 */
export type Lines = string | readonly string[];

/** Every error, notice and printed result passes through here, so no value in one can start a line of its own. */
export function joinLines(lines: Lines): string {
  return [lines].flat().map(printable).join('\n');
}

/** For logs and stack traces, which are laid out with tabs. */
export function joinLinesWithTabs(lines: Lines): string {
  return [lines]
    .flat()
    .map((line) => line.split('\t').map(printable).join('\t'))
    .join('\n');
}

/** The known word that a mistyped one most likely meant. */
export function suggest(word: string, known: readonly string[]): string | undefined {
  const typed = word.toLowerCase();
  const [best] = known
    .map((name) => ({ name, edits: distance(typed, name.toLowerCase()) }))
    .sort((a, b) => a.edits - b.edits);
  const most = typed.length <= 3 ? 1 : Math.max(2, typed.length / 3);
  if (best && best.edits <= most && best.edits < typed.length) return best.name;
  const beginsWord = (name: string): boolean =>
    `-${name.replace(/[A-Z]/g, '-$&').replace(/[\W_]+/g, '-')}`
      .toLowerCase()
      .includes(`-${typed.replace(/[\W_]+/g, '-')}`);
  return typed.length > 2 ? known.find(beginsWord) : undefined;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** Tells apart the attempts and runs of cooperating processes. Not secret, so it need not load node:crypto. */
export function uniqueName(): string {
  return `${process.pid.toString(36)}-${Math.random().toString(36).slice(2)}`;
}

/** Pieces of at most `size` characters, none of them cut in two. */
export function chunks(text: string, size: number): string[] {
  return text.match(new RegExp(`.{1,${size}}`, 'gsu')) ?? [];
}

export function table(header: string[], rows: string[][]): string[] {
  const cells = [header, ...rows].map((row) => row.map(printable));
  const widths = header.map((_, column) =>
    cells.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0),
  );
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}
