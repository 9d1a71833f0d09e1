/** What the drivers share for putting files on a device and fetching them. */
import { basename, extname, posix } from 'node:path';
import { DeviceLeaseError } from '../base/errors.js';

export interface Place {
  /** With `app`, the path is relative, and has no `..`. */
  path: string;
  /** The id of the app among whose data the file is. */
  app?: string;
}

/** Called once it is known where a file goes, and whether that place is free. It throws to refuse. */
export type BeforeWriting = (path: string, isNew: boolean) => Promise<void>;

const MEDIA = {
  Pictures: /^\.(jpe?g|png|gif|webp|hei[cf]|bmp|dng|tiff?|avif)$/i,
  Movies: /^\.(mp4|mov|m4v|3gp|webm|mkv)$/i,
  Music: /^\.(mp3|m4a|aac|wav|ogg|opus|flac)$/i,
};

/** The folder of Android's shared storage in which apps look for such a file. */
export function sharedFolderFor(file: string): string {
  return Object.entries(MEDIA).find(([, pattern]) => pattern.test(extname(file)))?.[0] ?? 'Download';
}

/** A relative path starts in Android's shared storage. */
export function inSharedStorage(path: string): string {
  return posix.isAbsolute(path) ? posix.normalize(path) : posix.join('/sdcard', path);
}

/** A path that ends in a slash, or is a folder, gets the file's own name. */
export function withName(path: string, source: string, isFolder = false): string {
  return isFolder || path.endsWith('/') ? posix.join(path, basename(source)) : path;
}

export function noSuchFile({ path, app }: Place, isFolder = false): DeviceLeaseError {
  const where = app ? `in the data of ${app}` : 'on the device';
  return new DeviceLeaseError(
    'NOT_FOUND',
    isFolder ? `${path} is a folder ${where}` : `there is no file ${path} ${where}`,
    isFolder || app ? 'Give the path of one file.' : "Check the path. For an app's own data, add --app.",
  );
}

export function wouldReplace(path: string): DeviceLeaseError {
  return new DeviceLeaseError(
    'REFUSED',
    `${path} exists on this physical phone, and may be somebody's own`,
    'Give another path, or add --force to replace it.',
  );
}
