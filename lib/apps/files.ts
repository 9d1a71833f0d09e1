/** Puts a file on the device, and fetches one. */

import {
  accessSync,
  closeSync,
  constants,
  existsSync,
  openSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, posix, resolve } from 'node:path';
import type { DeviceCall } from '../access/call.js';
import { errnoOf, messageOf, usageError, writeFailure } from '../base/errors.js';
import { validateWritable } from '../base/files.js';
import { FILE_HASH_LENGTH } from '../base/leftovers.js';
import { uniqueName } from '../base/text.js';
import { type BeforeWriting, wouldReplace } from '../drivers/files.js';
import { sha256Of } from '../drivers/sha256.js';
import { isCleanable, noteFile } from '../lease/rules/devices/leftovers.js';
import { recordKey, recordOf } from '../lease/rules/devices/records.js';
import { identifyApp } from './identify.js';

const MAX_MB = 2048;

export async function copyToDevice(
  { file, to, app, force }: { file: string; to?: string; app?: string; force?: boolean },
  call: DeviceCall,
): Promise<{ devicePath: string | null; bytes: number }> {
  const { driver, access, activeRun, cwd } = call;
  const source = resolve(cwd, file);
  const bytes = sizeToPut(source, file);
  const place = { path: to, app: await idOf(app, call) };
  const beforeWriting: BeforeWriting = async (path, isNew) => {
    if (!isNew && !force && access.device.kind === 'phone') throw wouldReplace(path);
    if (!isCleanable(access.device) || activeRun.lease.notes.keptApps === true) return;
    const hash = (await sha256Of(source, access.signal)).slice(0, FILE_HASH_LENGTH);
    await activeRun.update(({ device }, { state }) =>
      noteFile(recordOf(state, recordKey(device)), { path, app: place.app, hash }, isNew),
    );
  };
  return { devicePath: await (await driver.system(access)).putFile(source, place, beforeWriting), bytes };
}

export async function copyFromDevice(
  { devicePath, file = '.', app }: { devicePath: string; file?: string; app?: string },
  call: DeviceCall,
): Promise<{ path: string; bytes: number }> {
  const path = destinationOf(call.cwd, file, devicePath);
  const place = { path: devicePath, app: await idOf(app, call) };
  const system = await call.driver.system(call.access);
  return { path, bytes: await saveWhole(path, (write) => system.fetchFile(place, write)) };
}

async function idOf(app: string | undefined, { driver, access }: DeviceCall): Promise<string | undefined> {
  return app && identifyApp(await driver.apps(access), app);
}

export function validatePath(path: string | undefined, app: string | undefined): void {
  if (path?.includes('\0')) throw usageError('the path has a NUL character', 'Leave it out.');
  if (app && path && (path.startsWith('/') || path.split('/').includes('..')))
    throw usageError(
      `${path} is not inside the app's data`,
      'Give a relative path without .., such as files/a.txt on Android or Documents/a.txt on iOS.',
    );
}

export function sizeToPut(path: string, given: string): number {
  try {
    const stats = statSync(path);
    accessSync(path, constants.R_OK);
    if (!stats.isFile()) throw new Error(`it is ${stats.isDirectory() ? 'a folder' : 'a pipe or a device'}`);
    if (stats.size > MAX_MB * 2 ** 20) throw new Error(`it is larger than ${MAX_MB} MB`);
    return stats.size;
  } catch (error) {
    const reason = errnoOf(error) === 'ENOENT' ? 'no such file' : messageOf(error).split(', ')[0];
    throw usageError(`cannot read ${given}: ${reason}`, 'Give one file that you may read.');
  }
}

export function destinationOf(cwd: string, file: string, devicePath: string): string {
  const given = resolve(cwd, file);
  const isFolder = file.endsWith('/') || (existsSync(given) && statSync(given).isDirectory());
  const own = posix.basename(devicePath);
  if (isFolder && /^\.{0,2}$/.test(own))
    throw usageError(`${devicePath} names no file`, 'Give the path of one file.');
  const path = isFolder ? join(given, own) : given;
  if (file === '-' || (existsSync(path) && !statSync(path).isFile() && !statSync(path).isDirectory()))
    throw usageError(`cannot write ${file}: it is a pipe or a device`, 'Name a file.');
  return validateWritable(path, { makesFolder: true });
}

/** A file that is there already stays until the new one is whole. Resolves to the size. */
export async function saveWhole(
  path: string,
  fetch: (write: (chunk: Uint8Array) => void) => Promise<void>,
): Promise<number> {
  const target = existsSync(path) ? realpathSync(path) : path;
  const part = join(dirname(target), `.device-lease-${uniqueName()}`);
  const writing = <T>(work: () => T): T => {
    try {
      return work();
    } catch (error) {
      throw writeFailure(path, error);
    }
  };
  const remove = (): void => rmSync(part, { force: true });
  const descriptor = writing(() => openSync(part, 'wx', existsSync(target) ? statSync(target).mode : 0o666));
  // An interrupted command may exit without waiting for the work.
  process.once('exit', remove);
  let bytes = 0;
  try {
    await fetch((chunk) => {
      bytes += chunk.length;
      if (bytes > MAX_MB * 2 ** 20)
        throw usageError(`the file is larger than ${MAX_MB} MB`, 'Use device-lease exec -- adb pull.');
      writing(() => writeFileSync(descriptor, chunk));
    });
    writing(() => renameSync(part, target));
    return bytes;
  } finally {
    closeSync(descriptor);
    process.off('exit', remove);
    remove();
  }
}
