/** Opens a zip file for yauzl. Its own reader goes to the thread pool twice for each name in the archive's list. */

import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { Readable } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import yauzl, { type ZipFile } from 'yauzl';

const BLOCK_BYTES = 2 ** 16;

class BlockReader extends yauzl.RandomAccessReader {
  readonly #descriptor: number;
  #block: Buffer = Buffer.alloc(0);
  #blockStart = 0;

  constructor(descriptor: number) {
    super();
    this.#descriptor = descriptor;
  }

  override read(
    buffer: Buffer,
    offset: number,
    length: number,
    position: number,
    done: (error: Error | null, bytesRead?: number) => void,
  ): void {
    try {
      if (position < this.#blockStart || position + length > this.#blockStart + this.#block.length) {
        this.#block = this.#bytesAt(position, Math.max(length, BLOCK_BYTES));
        this.#blockStart = position;
      }
      const from = position - this.#blockStart;
      process.nextTick(done, null, this.#block.copy(buffer, offset, from, from + length));
    } catch (error) {
      process.nextTick(done, error);
    }
  }

  override _readStreamForRange(start: number, end: number): Readable {
    return Readable.from(this.#blocks(start, end), { objectMode: false });
  }

  override close(done: (error: Error | null) => void): void {
    closeSync(this.#descriptor);
    done(null);
  }

  async *#blocks(start: number, end: number): AsyncIterable<Buffer> {
    for (let at = start; at < end; at += BLOCK_BYTES) {
      // Signals and the lease's heartbeat get their turn while a large file is copied.
      await setImmediate();
      yield this.#bytesAt(at, Math.min(BLOCK_BYTES, end - at));
    }
  }

  #bytesAt(position: number, length: number): Buffer {
    const bytes = Buffer.allocUnsafe(length);
    return bytes.subarray(0, readSync(this.#descriptor, bytes, 0, length, position));
  }
}

/** Names are left as bytes. The caller closes it. */
export async function openZip(file: string): Promise<ZipFile> {
  const descriptor = openSync(file, 'r');
  try {
    return await yauzl.fromRandomAccessReaderPromise(
      new BlockReader(descriptor),
      fstatSync(descriptor).size,
      {
        decodeStrings: false,
        autoClose: false,
      },
    );
  } catch (error) {
    closeSync(descriptor);
    throw error;
  }
}

export const { getFileNameLowLevel } = yauzl;
