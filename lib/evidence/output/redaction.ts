/** Makes what a wrapped command wrote fit to keep: plain text, with no secret and no credential. */

import { type Redact, redactorOf, secretsOfRun } from '../../access/journal.js';
import { redactBody } from '../../base/credentials.js';
import { hideSpans } from '../../base/hidden-spans.js';
import type { Environment } from '../../base/programs.js';
import type { Secrets } from '../../base/secrets.js';
import { printable } from '../../base/text.js';
import type { DeviceLease } from '../../registry/state.js';

/** Colours and cursor movements, titles and links, and the short escapes. */
const TERMINAL_ESCAPE =
  // biome-ignore lint/suspicious/noControlCharactersInRegex: these characters are what it looks for
  /\x1b(?:\[[0-?]{0,100}[ -/]?[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|[()]\w|[78=>M])/g;
/** The password of a URL is known by the `@` after it. */
const OPEN_USER = /(:\/\/)[^\s/@:]{0,500}:[^\s/@]{1,500}$/;
/** This much is dropped beside a cut, where half a secret, or a value without its name, cannot be recognised. */
const MARGIN = 16 * 2 ** 10;

export class OutputRedaction {
  readonly #secrets: Secrets;
  readonly #redact: Redact;

  constructor(env: Environment, secrets?: Record<string, string>, lease?: DeviceLease) {
    this.#secrets = secretsOfRun(env, secrets, lease);
    this.#redact = redactorOf(this.#secrets);
  }

  /** For a test's name, in which `auth: rejects a guest` is no credential. */
  ofName(text: string): string {
    return this.#redact(this.#plain(text));
  }

  ofText(text: string): string {
    return redactBody(this.ofName(text));
  }

  /** Takes the pieces that are left of a longer text, and redacts each. */
  ofPieces(pieces: string[]): string[] {
    return pieces.map((piece, index) => {
      let text = this.ofText(piece);
      if (index > 0) {
        const newline = text.indexOf('\n', MARGIN);
        text = text.slice(newline >= 0 && newline < text.length / 2 ? newline + 1 : MARGIN);
      }
      if (index === pieces.length - 1) return text;
      const newline = text.lastIndexOf('\n', text.length - MARGIN);
      return text.slice(0, newline > text.length / 2 ? newline : -MARGIN);
    });
  }

  /** Prepares a line that has not ended, and so may end in the first part of a secret. It still needs `ofText`. */
  ofOpenLine(line: string): string {
    const text = this.#plain(line);
    const spans = [...this.#secrets.find(text), ...this.#secrets.findBeginning(text, 'as-a-word')];
    return hideSpans(text, spans).replace(OPEN_USER, '$1***');
  }

  /** Colours may lie inside a secret, so they go before the search. A broken escape may take a secret's first letter with it, so there is a search before that too. */
  #plain(text: string): string {
    const bare = text.includes('\x1b') ? this.#secrets.redact(text).replace(TERMINAL_ESCAPE, '') : text;
    return bare.replace(/\r{1,8}\n?/g, '\n').replace(/[^\n\t]+/g, printable);
  }
}
