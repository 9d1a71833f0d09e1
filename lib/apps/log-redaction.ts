/**
 * The one redaction of what apps write: for logs, crashes, requests and evidence. It hides the caller's secrets and
 * whatever looks like a credential. A logger may cut either in two, so the lines of one writer are read together.
 */

import { findCredentials } from '../base/credentials.js';
import { type HiddenSpan, hideSpans, mergeHiddenSpans } from '../base/hidden-spans.js';
import type { Secrets } from '../base/secrets.js';
import { headingOf } from './network/entries.js';

/** Two pieces of a message are found if at most this many lines of the log lie between them. */
const REACH_LINES = 500;
const BATCH_LINES = 4000;
/** How long a followed line waits for the rest of its message. */
const HOLD_MS = 100;
/** Loggers that draw a box put this before each piece. */
const BORDER = /^[\u2502\u2503\u2551] */;
/** A simulator's log ends a message that it has shortened with this. */
const SHORTENED = /<\u2026>$/;

export interface RedactionOptions {
  secrets: Secrets;
  /** Shows credentials. Secrets stay hidden. */
  reveal?: boolean;
}

/** Loggers cut a long message at a round length, and logcat a little above 4,000 bytes. */
function looksCut(text: string): boolean {
  const { length } = text;
  return length >= 800 && (length % 100 === 0 || (length + 1) % 1024 <= 1 || Buffer.byteLength(text) >= 4000);
}

/** Redacts the lines of one writer, without headings. With `mayGoOn`, the last may be the first piece of something. */
export function redactLines(
  lines: string[],
  { secrets, reveal }: RedactionOptions,
  mayGoOn = false,
): string[] {
  const borders = lines.map((line) => BORDER.exec(line)?.[0] ?? '');
  const texts = lines.map((line, at) => line.slice(borders[at]?.length));
  const spans: HiddenSpan[][] = texts.map(() => []);
  const search = (find: (text: string) => HiddenSpan[], goesOn: (text: string) => boolean): void => {
    const parts = texts.map((text) => (goesOn(text) ? text : `${text}\n`));
    let [at, start] = [0, 0];
    for (const { from, to, label } of mergeHiddenSpans(find(parts.join('')))) {
      for (; at < parts.length; at++) {
        const own = {
          from: Math.max(from - start, 0),
          to: Math.min(to - start, texts[at]?.length ?? 0),
          label,
        };
        if (own.from < own.to) spans[at]?.push(own);
        const end = start + (parts[at]?.length ?? 0);
        if (to <= end) break;
        start = end;
      }
    }
  };
  if (!reveal) {
    search(findCredentials, () => false);
    if (texts.some(looksCut)) search(findCredentials, looksCut);
  }
  if (!secrets.isEmpty) {
    for (const goesOn of [false, true])
      search(
        (text) => secrets.find(text),
        () => goesOn,
      );
    for (const [at, text] of texts.entries()) {
      const isOpen = mayGoOn && at === texts.length - 1;
      if (SHORTENED.test(text))
        spans[at]?.push(...secrets.findBeginning(text.replace(SHORTENED, ''), 'anywhere'));
      else if (looksCut(text))
        spans[at]?.push(...secrets.findBeginning(text, isOpen ? 'anywhere' : 'nowhere'));
      else if (isOpen) spans[at]?.push(...secrets.findBeginning(text, 'as-a-word'));
    }
  }
  return texts.map((text, at) => borders[at] + hideSpans(text, spans[at] ?? []));
}

/** Takes a log line by line, and passes each on, in order, once the lines after it are known. */
export class LogRedactor {
  readonly #hiding: RedactionOptions;
  readonly #onLine: (line: string) => void;
  readonly #onFault: ((error: unknown) => void) | undefined;
  /** The first `#passed` of them have been passed on, and stay for what may continue them. */
  #lines: { heading: string; writer: string; text: string }[] = [];
  #passed = 0;
  #timer: NodeJS.Timeout | undefined;
  #tail: number | undefined;

  /** `onFault` is for a log that is followed, whose lines a timer passes on. It gets what `onLine` then throws. */
  constructor(hiding: RedactionOptions, onLine: (line: string) => void, onFault?: (error: unknown) => void) {
    this.#hiding = hiding;
    this.#onLine = onLine;
    this.#onFault = onFault;
  }

  /** Says that only the log's last lines are wanted, so that earlier ones may be dropped without being searched. */
  needOnlyLast(count: number): void {
    if (count <= BATCH_LINES / 2) this.#tail = count;
  }

  add(line: string): void {
    // On a simulator, the further lines of a message have no heading.
    const { heading = '', writer = this.#lines.at(-1)?.writer ?? '' } = headingOf(line) ?? {};
    this.#lines.push({ heading, writer, text: line.slice(heading.length) });
    if (this.#lines.length >= BATCH_LINES) this.#makeRoom();
    if (this.#onFault && !this.#timer) this.#passOnSoon();
  }

  flush(): void {
    this.#passOn(this.#lines.length);
  }

  #makeRoom(): void {
    if (this.#tail === undefined) return this.#passOn(this.#lines.length - REACH_LINES);
    // The lines before the tail stay, since a secret that ends in the tail may begin in them.
    this.#lines = this.#lines.slice(-this.#tail - REACH_LINES);
    this.#passed = REACH_LINES;
  }

  #passOnSoon(): void {
    const count = this.#lines.length;
    this.#timer = setTimeout(() => {
      try {
        this.#passOn(count);
        if (this.#passed < this.#lines.length) this.#passOnSoon();
      } catch (error) {
        this.#onFault?.(error);
      }
    }, HOLD_MS);
  }

  #passOn(count: number): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const due = this.#lines.slice(this.#passed, count);
    const writers = new Map(due.map(({ writer }) => [writer, [] as typeof due]));
    for (const line of this.#lines) writers.get(line.writer)?.push(line);
    const shown = new Map<object, string | undefined>();
    for (const own of writers.values()) {
      const texts = redactLines(
        own.map(({ text }) => text),
        this.#hiding,
        this.#onFault !== undefined,
      );
      for (const [at, line] of own.entries()) shown.set(line, texts[at]);
    }
    this.#passed = Math.min(count, REACH_LINES);
    this.#lines = this.#lines.slice(count - this.#passed);
    // A secret may be in the heading too, as a tag.
    for (const line of due) this.#onLine(this.#hiding.secrets.redact(line.heading + shown.get(line)));
  }
}
