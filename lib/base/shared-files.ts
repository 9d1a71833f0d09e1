/**
 * Makes files and folders where several users may work. Whoever may write a folder may use what we put in it, whatever
 * the umask, and what root makes belongs to the folder's owner. Rights are set through a descriptor, so that no link
 * sends them elsewhere. Inside the registry's folder that is done before the name exists, so no crash locks anybody out.
 *
 * The folder's own mode decides, and no setting of ours, so that users cannot disagree about it.
 */
import {
  chownSync,
  closeSync,
  constants,
  existsSync,
  fchmodSync,
  fchownSync,
  linkSync,
  lstatSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { attempt } from './debug.js';
import { errnoOf } from './errors.js';
import { uniqueName } from './text.js';

const SET_GROUP = 0o2000;
export const STICKY = 0o1000;

/** The rights that a folder gives its group and others. In a sticky one, such as /tmp, nobody can replace another's file. */
export function sharedBits({ mode }: Stats): number {
  return mode & STICKY ? 0 : (mode & 0o020 ? 0o070 : 0) | (mode & 0o002 ? 0o007 : 0);
}

function isPrivate(folder: Stats): boolean {
  return sharedBits(folder) === 0 && folder.uid === process.geteuid?.();
}

function adopt(descriptor: number, folder: Stats, mode: number): void {
  const isRoot = process.geteuid?.() === 0;
  const isShared = (mode & 0o077) !== 0;
  // Not every file system has owners, and the folder's owner need not be in its group.
  if (isShared || (isRoot && folder.uid !== 0))
    attempt('handing a file over', () => fchownSync(descriptor, isRoot ? folder.uid : -1, folder.gid));
  if (isShared) attempt('sharing a file', () => fchmodSync(descriptor, mode));
}

function adoptFolder(path: string, parent: Stats, bits: number): void {
  const descriptor = openSync(path, constants.O_RDONLY | constants.O_DIRECTORY | constants.O_NOFOLLOW);
  adopt(descriptor, parent, 0o700 | bits | (parent.mode & SET_GROUP));
  closeSync(descriptor);
}

/** Opens a new file for writing. */
export function createFile(path: string, flags = 0): number {
  const folder = statSync(dirname(path));
  const descriptor = openSync(path, constants.O_WRONLY | constants.O_CREAT | constants.O_EXCL | flags, 0o600);
  adopt(descriptor, folder, (0o600 | sharedBits(folder)) & 0o666);
  return descriptor;
}

export function replaceFile(path: string, text: string): void {
  viaDraft(path, text, false, renameSync);
}

/** Does nothing if somebody else was first. */
export function createUnlessPresent(path: string, text: string): void {
  // Not every file system has links.
  if (text === '' && isPrivate(statSync(dirname(path)))) unlessPresent(() => closeSync(createFile(path)));
  else unlessPresent(() => viaDraft(path, text, text !== '', linkSync));
}

function viaDraft(path: string, text: string, flush: boolean, publish: typeof renameSync): void {
  const draft = `${path}.${uniqueName()}`;
  const descriptor = createFile(draft, flush ? constants.O_SYNC : 0);
  try {
    writeFileSync(descriptor, text);
    publish(draft, path);
  } finally {
    closeSync(descriptor);
    rmSync(draft, { force: true });
  }
}

/** The registry's own folder, and those above it. It is private, unless its parent hands its group down. */
export function makeTopFolder(path: string): void {
  if (existsSync(path)) return;
  makeTopFolder(dirname(path));
  const parent = statSync(dirname(path));
  unlessPresent(() => {
    mkdirSync(path, 0o700);
    adoptFolder(path, parent, parent.mode & SET_GROUP ? sharedBits(parent) : 0);
  });
  // What was there may be a link to nowhere.
  statSync(path);
}

/** A folder inside the registry's. */
export function makeSubfolder(path: string): void {
  if (existsSync(path)) return;
  makeTopFolder(dirname(path));
  const parent = statSync(dirname(path));
  if (isPrivate(parent)) {
    unlessPresent(() => mkdirSync(path, 0o700));
    return;
  }
  const draft = `${path}.${uniqueName()}`;
  mkdirSync(draft, 0o700);
  try {
    adoptFolder(draft, parent, sharedBits(parent));
    if (!existsSync(path)) unlessPresent(() => renameSync(draft, path));
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

function unlessPresent(make: () => void): void {
  try {
    make();
  } catch (error) {
    if (errnoOf(error) !== 'EEXIST' && errnoOf(error) !== 'ENOTEMPTY') throw error;
  }
}

/** Other users may share the registry's folder, and we trust what is in this one. What root makes in a user's own folder is left to that user. */
export function makePrivateFolder(path: string): void {
  const parent = statSync(dirname(path));
  const isRootVisiting = process.getuid?.() === 0 && sharedBits(parent) === 0 && parent.uid !== 0;
  if (mkdirSync(path, { recursive: true, mode: 0o700 }) && isRootVisiting)
    chownSync(path, parent.uid, parent.gid);
  if (lstatSync(path).uid !== (isRootVisiting ? parent.uid : process.getuid?.()))
    throw new Error(`${path} belongs to another user`);
}
