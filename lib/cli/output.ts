/**
 * Writes straight to the descriptors. Node's own streams would switch a pipe to non-blocking mode, and a
 * wrapped command shares that pipe.
 */
import { writeSync } from 'node:fs';
import { errnoOf } from '../base/errors.js';
import { plural, printable } from '../base/text.js';
import { formatDuration } from '../base/time.js';

/** False once nobody is reading. */
export function write(descriptor: 1 | 2, data: string | Uint8Array): boolean {
  const bytes = typeof data === 'string' ? Buffer.from(data) : data;
  for (let written = 0; written < bytes.length; ) {
    try {
      written += writeSync(descriptor, bytes, written);
    } catch (error) {
      // The reader has seen enough, as `head` does, or nobody is left to warn.
      if (errnoOf(error) === 'EPIPE' || (descriptor === 2 && errnoOf(error) !== 'EAGAIN')) return false;
      if (errnoOf(error) !== 'EAGAIN') throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
    }
  }
  return true;
}

/** For text that may hold a user's or a device's words. */
export function print(text: string, descriptor: 1 | 2 = 1): void {
  if (text !== '') write(descriptor, `${text.split('\n').map(printable).join('\n')}\n`);
}

export function printJson(value: unknown, descriptor: 1 | 2 = 1): boolean {
  return write(descriptor, `${JSON.stringify(value)}\n`);
}

/** Prints a result in the form that was asked for. */
export function report(json: boolean | undefined, value: unknown, text: string): void {
  if (json) printJson(value);
  else print(text);
}

interface Speaker {
  flags: { json?: boolean };
  notify(message: string): void;
}

/** Prints a result that may be a "no", and gives the exit status. */
export function reportAnswer<T extends { error?: { message: string; hint: string } }>(
  { flags, notify }: Speaker,
  result: T,
  text: string,
): number {
  const { error } = result;
  if (error && !flags.json) notify(`${error.message}\n${error.hint}`);
  else report(flags.json, result, text);
  return error ? 1 : 0;
}

export function noteBackend(
  { flags, notify }: Speaker,
  { backend, durationMs = 0, elements = [] }: { backend?: string; durationMs?: number; elements?: unknown[] },
): void {
  if (backend && backend !== 'file' && !flags.json)
    notify(`${plural(elements.length, 'element')} from ${backend} in ${formatDuration(durationMs)}`);
}

export function table(header: string[], rows: string[][]): string {
  const cells = [header, ...rows].map((row) => row.map(printable));
  const widths = header.map((_, column) => Math.max(...cells.map((row) => row[column]?.length ?? 0)));
  return cells
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}
