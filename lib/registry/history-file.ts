/** The history beside a file registry: JSON lines, in a file for each day. */

import {
  appendFileSync,
  closeSync,
  constants,
  existsSync,
  fstatSync,
  openSync,
  readSync,
  rmSync,
} from 'node:fs';
import { join } from 'node:path';
import { namesIn } from '../base/files.js';
import { createUnlessPresent, makeSubfolder } from '../base/shared-files.js';
import { isoTime } from '../base/time.js';
import type { History } from './registry.js';

const KEPT_MS = 8 * 86_400_000;
const BLOCK_BYTES = 2 ** 16;
const APPEND = constants.O_WRONLY | constants.O_APPEND | constants.O_NOFOLLOW;

const fileOf = (at: number): string => `${isoTime(at).slice(0, 10)}.jsonl`;

export function fileHistory(folder: string, clock: () => number): History {
  return {
    async append(lines) {
      const path = join(folder, fileOf(clock()));
      if (!existsSync(path)) {
        makeSubfolder(folder);
        createUnlessPresent(path, '');
        const oldest = fileOf(clock() - KEPT_MS);
        for (const name of namesIn(folder)) if (name < oldest) rmSync(join(folder, name), { force: true });
      }
      // The first line break ends what a full disk may have cut short.
      appendFileSync(path, `\n${lines}`, { flag: APPEND as never });
    },
    async *readBack(oldest) {
      const names = namesIn(folder).filter((name) => name.endsWith('.jsonl'));
      for (const name of names.sort().reverse())
        if (name >= fileOf(oldest())) yield* blocksFromEnd(join(folder, name));
    },
  };
}

function* blocksFromEnd(path: string): Iterable<string> {
  const descriptor = openSync(path, 'r');
  try {
    /** The later pieces of a line whose start has not been read yet. */
    let pieces: Buffer[] = [];
    for (let end = fstatSync(descriptor).size; end > 0; end -= BLOCK_BYTES) {
      const block = Buffer.alloc(Math.min(end, BLOCK_BYTES));
      readSync(descriptor, block, 0, block.length, end - block.length);
      const firstBreak = block.indexOf('\n');
      if (firstBreak < 0) {
        pieces.unshift(block);
        continue;
      }
      yield Buffer.concat([block.subarray(firstBreak), ...pieces]).toString();
      pieces = [block.subarray(0, firstBreak)];
    }
    yield Buffer.concat(pieces).toString();
  } finally {
    closeSync(descriptor);
  }
}
