/**
 * output.log: the start and the end of what a command printed. The bytes are kept as they came, and redacted as a whole
 * each time the file is written. So no chunk's end can split a secret, and a command that prints a gigabyte waits for no search.
 */

import { uniqueName } from '../../base/text.js';
import type { OutputRedaction } from './redaction.js';
import { StartAndEnd } from './start-and-end.js';

export const OUTPUT_FILE = 'output.log';
const START_BYTES = 256 * 2 ** 10;
const END_BYTES = 768 * 2 ** 10;
const LINE_HALF_BYTES = 128 * 2 ** 10;
/** The file is written while the command runs, for a wrapper that is killed. It has less then, which keeps that cheap. */
const DRAFT = { startBytes: 32 * 2 ** 10, endBytes: 80 * 2 ** 10, everyMs: 500 };
/** In a flood a draft is out of date at once, and its garbage makes the heap grow. So it waits for a lull, within limits. */
const FLOOD = { bytes: 4 * 2 ** 20, mostSkips: 20 };
const NEWLINE = 10;

export type OutputStream = 'stdout' | 'stderr';

export class OutputLog {
  readonly #redaction: OutputRedaction;
  readonly #onChange: () => void;
  readonly #lines = new StartAndEnd(START_BYTES, END_BYTES);
  readonly #draft = new StartAndEnd(DRAFT.startBytes, DRAFT.endBytes);
  /** A stream's line joins the others only when it is whole, so that the other stream never lands inside a secret. */
  readonly #open = {
    stdout: new StartAndEnd(LINE_HALF_BYTES, LINE_HALF_BYTES),
    stderr: new StartAndEnd(LINE_HALF_BYTES, LINE_HALF_BYTES),
  };
  /** Stands where bytes were dropped, until the text is redacted. */
  readonly #gap = Buffer.from(`<gap-${uniqueName()}>`);
  #bytes = 0;
  #bytesAtLastTick = 0;
  #skips = 0;
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;

  /** `onChange` is called a moment after there is more to save. */
  constructor(redaction: OutputRedaction, onChange: () => void) {
    this.#redaction = redaction;
    this.#onChange = onChange;
  }

  add(data: Buffer, stream: OutputStream): void {
    if (this.#isClosed) return;
    const open = this.#open[stream];
    const firstEnd = data.indexOf(NEWLINE) + 1;
    const lastEnd = firstEnd && data.lastIndexOf(NEWLINE) + 1;
    if (firstEnd > 0) {
      open.add(data.subarray(0, firstEnd));
      for (const piece of open.pieces(this.#gap)) this.#lines.add(piece);
      open.clear();
      this.#lines.add(data.subarray(firstEnd, lastEnd));
    }
    open.add(data.subarray(lastEnd));
    this.#bytes += data.length;
    this.#timer ??= setTimeout(() => this.#tell(), DRAFT.everyMs).unref();
  }

  /** `onChange` is not called from now on. */
  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
  }

  /** Redacted, and at most 1 MB. Until the log is closed, it is a shorter draft. */
  text(): string {
    const textOf = (kept: StartAndEnd, gap = this.#gap): string => Buffer.concat(kept.pieces(gap)).toString();
    const unended = Object.values(this.#open)
      .filter((line) => !line.isEmpty)
      .map((line) => this.#redaction.ofOpenLine(textOf(line)));
    const pieces = (textOf(this.#isClosed ? this.#lines : this.#drafted()) + unended.join('\n')).split(
      this.#gap.toString(),
    );
    const remark = `\n[device-lease left out a part here. The command printed ${(this.#bytes / 2 ** 20).toFixed(1)} MB.]\n`;
    const text = this.#redaction.ofPieces(pieces).join(remark);
    if (Buffer.byteLength(text) <= START_BYTES + END_BYTES) return text;
    // Making control characters visible has made it longer. A character that the cut splits may grow too.
    const bounded = new StartAndEnd(START_BYTES - 2 * remark.length, END_BYTES);
    bounded.add(Buffer.from(text));
    return textOf(bounded, Buffer.from(remark));
  }

  #drafted(): StartAndEnd {
    this.#draft.clear();
    for (const piece of this.#lines.pieces(this.#gap)) this.#draft.add(piece);
    return this.#draft;
  }

  #tell(): void {
    const isFlood = this.#bytes - this.#bytesAtLastTick > FLOOD.bytes;
    this.#bytesAtLastTick = this.#bytes;
    if (isFlood && ++this.#skips < FLOOD.mostSkips) return void this.#timer?.refresh();
    this.#skips = 0;
    this.#timer = undefined;
    this.#onChange();
  }
}
