import { throwIfAborted } from '../base/errors.js';
import type { Registry } from './registry.js';

/** Lets a loop sleep until the next commit, without missing one that lands while the loop is busy. */
export class Changes {
  readonly close: () => void;
  #changed = false;
  #wake: (() => void) | undefined;

  constructor(registry: Registry) {
    this.close = registry.watch(() => this.notify());
  }

  notify(): void {
    this.#changed = true;
    this.#wake?.();
  }

  async next(timeoutMs: number, signal?: AbortSignal): Promise<void> {
    if (!this.#changed && !signal?.aborted) {
      await new Promise<void>((resolve) => {
        const wake = (): void => {
          clearTimeout(timer);
          signal?.removeEventListener('abort', wake);
          resolve();
        };
        const timer = setTimeout(wake, timeoutMs);
        signal?.addEventListener('abort', wake);
        this.#wake = wake;
      });
    }
    this.#changed = false;
    this.#wake = undefined;
    throwIfAborted(signal);
  }
}
