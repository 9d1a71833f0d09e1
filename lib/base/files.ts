import { readFileSync, statSync } from 'node:fs';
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
