import { throwIfAborted } from '../base/errors.js';
import type { Registry } from './registry.js';

/** Lets a loop sleep until the next commit, without missing one that lands while the loop is busy. */
export class Changes {
  readonly #registry: Registry;
  #unwatch: (() => void) | undefined;
  #changed = false;
  #wake: (() => void) | undefined;

  constructor(registry: Registry) {
    this.#registry = registry;
    this.#unwatch = registry.watch(() => this.notify());
  }

  /** Until the next call of `next`, which then returns at once. */
  close(): void {
    this.#unwatch?.();
    this.#unwatch = undefined;
    this.#changed = true;
  }

  notify(): void {
    this.#changed = true;
    this.#wake?.();
  }

  async next(timeoutMs: number, signal?: AbortSignal): Promise<void> {
    this.#unwatch ??= this.#registry.watch(() => this.notify());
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
