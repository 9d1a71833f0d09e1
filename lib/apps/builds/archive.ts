/**
 * An archive that anybody may have made. It is read through and checked before any of it is written,
 * so that a refusal leaves nothing behind. That costs a tar file a second reading.
 */
import {
  chmodSync,
  closeSync,
  fchmodSync,
  linkSync,
  lstatSync,
  mkdirSync,
  openSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, posix } from 'node:path';
import {
  DeviceLeaseError,
  errnoOf,
  isDiskFull,
  messageOf,
  throwIfAborted,
  usageError,
  writeFailure,
} from '../../base/errors.js';
import { type ArchiveEntry, archiveFormatOf, entriesOf, type Format } from './archive-formats.js';

export const ARCHIVE_LIMITS = { bytes: 8 * 2 ** 30, entries: 100_000 };
const LONGEST_PATH = 800;
const REMAKE = 'Nothing was installed. Pack the app again, or unpack it yourself and install that.';
/** What macOS adds for extended attributes. `._Shop.app` is no app. */
const APPLE_DOUBLE = /(^|\/)(__MACOSX(\/|$)|\._[^/]*$)/;
const MACH_O = ['cffaedfe', 'cafebabe'];

export type Item = Omit<ArchiveEntry, 'content'>;

/** What may still be unpacked. An archive shares it with those inside it. */
export interface Budget {
  bytes: number;
  entries: number;
  signal?: AbortSignal;
}

export class Archive {
  readonly items: Item[] = [];
  /** What messages call the archive. */
  readonly name: string;
  readonly #file: string;
  readonly #format: Format;
  readonly #budget: Budget;

  private constructor(file: string, name: string, format: Format, budget: Budget) {
    this.#file = file;
    this.name = name;
    this.#format = format;
    this.#budget = budget;
  }

  /** Undefined if the file is of another kind. */
  static async open(file: string, name: string, budget: Budget): Promise<Archive | undefined> {
    const format = await explained(name, budget, async () => archiveFormatOf(file));
    if (!format) return undefined;
    const archive = new Archive(file, name, format, budget);
    await explained(name, budget, () => archive.#list());
    return archive;
  }

  async #list(): Promise<void> {
    const sizes = new Map<string, number>();
    for await (const { content: _, ...entry } of this.#entries(this.#budget)) {
      const path = this.#inside(entry.path);
      const target = entry.kind === 'hardlink' ? this.#inside(entry.target) : entry.target;
      if (entry.kind === 'symlink' && !staysInside(path, target))
        throw usageError(
          `${this.name} has a link that may lead out of it: ${path} -> ${target.slice(0, 200)}`,
          REMAKE,
        );
      const size = entry.kind === 'hardlink' ? (sizes.get(target) ?? 0) : entry.size;
      sizes.set(path, size);
      this.#budget.bytes -= size;
      this.#validate(--this.#budget.entries, this.#budget.bytes);
      if (path && entry.kind !== 'other' && !APPLE_DOUBLE.test(path))
        this.items.push({ ...entry, path, target });
    }
  }

  /** Writes the wanted paths, and all that is under them, into `folder`. An empty path is everything. */
  extract(wanted: string[], folder: string): Promise<void> {
    const tops = new Set(wanted);
    const isWanted = (path: string): boolean =>
      tops.has(path) || (path !== '' && isWanted(path.slice(0, Math.max(0, path.lastIndexOf('/')))));
    const items = this.items.filter(({ path }) => isWanted(path));
    const paths = new Set(
      items.flatMap(({ kind, path, target }) => (kind === 'hardlink' ? [path, target] : path)),
    );
    return explained(this.name, this.#budget, async () => {
      const links = new Map<string, string>();
      for await (const entry of this.#entries(ARCHIVE_LIMITS)) {
        const inside = this.#inside(entry.path);
        if (!paths.has(inside)) continue;
        const path = join(folder, inside);
        mkdirSync(entry.kind === 'folder' ? path : dirname(path), { recursive: true });
        if (entry.kind === 'folder') chmodSync(path, (entry.mode & 0o777 || 0o755) | 0o700);
        else if (entry.kind === 'symlink' && staysInside(inside, entry.target)) links.set(path, entry.target);
        else if (entry.kind === 'file') await write(entry, path, this.#budget.signal);
        else if (entry.kind === 'hardlink' && this.#inside(entry.target) !== inside) {
          rmSync(path, { force: true });
          linkSync(join(folder, this.#inside(entry.target)), path);
        }
      }
      // Links are made last, after every folder, so nothing is written through a link, and no link lies under another.
      for (const [path, target] of links) symlinkSync(target, path);
    });
  }

  async *#entries({ bytes, entries }: Budget): AsyncIterable<ArchiveEntry> {
    const { signal } = this.#budget;
    const onCount = (count: number): void => this.#validate(entries - count, 0);
    const onBytes = (total: number): void => this.#validate(0, bytes - total);
    for await (const entry of entriesOf(this.#file, this.#format, { signal, onCount, onBytes })) {
      throwIfAborted(signal);
      yield entry;
    }
  }

  #validate(entriesLeft: number, bytesLeft: number): void {
    if (entriesLeft < 0)
      throw usageError(`${this.name} has more than ${ARCHIVE_LIMITS.entries} entries`, REMAKE);
    if (bytesLeft < 0)
      throw usageError(`${this.name} unpacks to more than ${ARCHIVE_LIMITS.bytes / 2 ** 30} GB`, REMAKE);
  }

  /** Without `./` and needless slashes. */
  #inside(path: string): string {
    const parts = path.split('/').filter((part) => part !== '' && part !== '.');
    if (path.length > LONGEST_PATH)
      throw usageError(`${this.name} has a path of more than ${LONGEST_PATH} characters`, REMAKE);
    if (/^([a-z]:)?\/./i.test(path) || parts.includes('..') || path.includes('\0'))
      throw usageError(`${this.name} has a path that leads out of it: ${path}`, REMAKE);
    return parts.join('/');
  }
}

/** A `..` after a name could climb out of another link, so it may stand only at the start. */
function staysInside(path: string, target: string): boolean {
  const parts = target.split('/').filter((part) => part !== '' && part !== '.');
  const climbs = parts.lastIndexOf('..') + 1;
  const isPlain = parts.slice(0, climbs).every((part) => part === '..');
  return target !== '' && !posix.isAbsolute(target) && isPlain && climbs < path.split('/').length;
}

/** An app has thousands of small files, for which a write stream would cost more than the writing. */
async function write({ content, mode }: ArchiveEntry, path: string, signal?: AbortSignal): Promise<void> {
  // In a tar file, a later entry replaces an earlier one.
  if (lstatSync(path, { throwIfNoEntry: false })) rmSync(path);
  const descriptor = openSync(path, 'wx');
  try {
    let start = '';
    for await (const chunk of content()) {
      throwIfAborted(signal);
      start += chunk.toString('hex', 0, 4 - start.length / 2);
      writeFileSync(descriptor, chunk);
    }
    // GitHub's uploader drops modes, and an app whose program lacks them installs but does not start.
    const lost = mode & 0o100 || !MACH_O.includes(start) ? 0 : 0o111;
    fchmodSync(descriptor, (mode & 0o777 || 0o644) | 0o400 | lost);
  } finally {
    closeSync(descriptor);
  }
}

async function explained<T>(name: string, { signal }: Budget, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throwIfAborted(signal);
    if (error instanceof DeviceLeaseError) throw error;
    if (isDiskFull(error)) throw writeFailure(`what ${name} holds`, error);
    const isClash = ['EEXIST', 'ENOTDIR', 'ERR_FS_EISDIR'].includes(errnoOf(error) ?? '');
    throw usageError(
      `${name} cannot be unpacked: ${isClash ? 'it has one path both as a folder and as a file or link' : messageOf(error)}`,
      'Check that it is whole, and can be read. Fetch or pack it again.',
    );
  }
}
