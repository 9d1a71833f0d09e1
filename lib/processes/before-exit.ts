/** Work that no result waits for. A keeper or a server does it in passing, and a command before it exits. */

const unfinished = new Set<Promise<unknown>>();

/** The work must have a time limit, and never reject. */
export function finishBeforeExit(work: Promise<unknown>): void {
  unfinished.add(work);
  void work.then(() => unfinished.delete(work));
}

export function finishBackgroundWork(): Promise<unknown> {
  return Promise.all(unfinished);
}
