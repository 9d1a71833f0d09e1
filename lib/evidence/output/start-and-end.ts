/** Keeps the start and the end of any number of bytes, in memory that never grows. */
export class StartAndEnd {
  readonly #start: Buffer;
  /** A ring, which takes the bytes that `#start` has no room for. */
  readonly #end: Buffer;
  #count = 0;

  constructor(startBytes: number, endBytes: number) {
    this.#start = Buffer.allocUnsafe(startBytes);
    this.#end = Buffer.allocUnsafe(endBytes);
  }

  get isEmpty(): boolean {
    return this.#count === 0;
  }

  /** Copies the bytes, so the caller may use its buffer again. */
  add(data: Buffer): void {
    for (let done = 0; done < data.length; ) {
      const beyond = this.#count - this.#start.length;
      const copied =
        beyond < 0
          ? data.copy(this.#start, this.#count, done)
          : data.copy(this.#end, beyond % this.#end.length, done);
      done += copied;
      this.#count += copied;
    }
  }

  /** What is kept, in order, with `gap` where bytes were dropped. The pieces are valid until the next `add`. */
  pieces(gap: Buffer): Buffer[] {
    const beyond = this.#count - this.#start.length;
    if (beyond <= 0) return [this.#start.subarray(0, this.#count)];
    if (beyond <= this.#end.length) return [this.#start, this.#end.subarray(0, beyond)];
    const oldest = beyond % this.#end.length;
    return [this.#start, gap, this.#end.subarray(oldest), this.#end.subarray(0, oldest)];
  }

  clear(): void {
    this.#count = 0;
  }
}
