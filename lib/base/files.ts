import { accessSync, constants, existsSync, mkdtempSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { errnoOf, messageOf, usageError } from './errors.js';

/** Reads a file that a user wrote or saved. `-` is standard input. */
export function readUserFile(path: string, maxBytes: number): string {
  const name = path === '-' ? 'standard input' : path;
  const tooLarge = (): Error =>
    usageError(`${name} is larger than ${maxBytes / 2 ** 20} MB`, 'Check that it is the file you meant.');
  let bytes: Buffer | undefined;
  try {
    if (path === '-' || statSync(path).size <= maxBytes) bytes = readFileSync(path === '-' ? 0 : path);
  } catch (error) {
    const reason = errnoOf(error) === 'ENOENT' ? 'no such file' : messageOf(error);
    throw usageError(`cannot read ${name}: ${reason}`, 'Check the path and its permissions.');
  }
  if (!bytes || bytes.length > maxBytes) throw tooLarge();
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw usageError(`${name} is not UTF-8 text`, 'Save it as UTF-8 and try again.');
  }
}

/** For a result that takes a while to make: better to know beforehand that it cannot be saved. */
export function validateWritable(path: string): string {
  try {
    accessSync(existsSync(path) ? path : dirname(path), constants.W_OK);
    if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) throw new Error('it is a folder');
    return path;
  } catch (error) {
    throw usageError(
      `cannot write ${path}: ${messageOf(error).split(', ')[0]}`,
      'Name a file in a folder that exists and is writable.',
    );
  }
}

export async function inScratchFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), 'device-lease-'));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** An object that is given as JSON, or as the path of a file of it. The parser's message is left out: it may quote a key. */
export function readJsonArgument(source: string, name: string): Record<string, unknown> {
  const text = source.trimStart().startsWith('{') ? source : readUserFile(source, 2 ** 20);
  try {
    if (text.trimStart().startsWith('{')) return JSON.parse(text);
  } catch {
    // Reported below.
  }
  throw usageError(
    `${name} is not a JSON object`,
    'JSON takes straight double quotes, and no trailing commas.',
  );
}
