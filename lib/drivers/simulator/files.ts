/** A simulator's photo library, and its apps' data, which are folders of the Mac. */
import {
  copyFileSync,
  createReadStream,
  existsSync,
  mkdirSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
} from 'node:fs';
import { basename, dirname, isAbsolute, join } from 'node:path';
import {
  DeviceLeaseError,
  hasCode,
  messageOf,
  throwIfAborted,
  unsupported,
  writeFailure,
} from '../../base/errors.js';
import type { PutFile } from '../../base/leftovers.js';
import { uniqueName } from '../../base/text.js';
import type { DeviceAccess } from '../access.js';
import { type BeforeWriting, noSuchFile, type Place, sharedFolderFor, withName } from '../files.js';
import { sha256Of } from '../sha256.js';
import type { Simulator } from './simulator.js';

const IMPORT_MS = 10 * 60_000;

function noSharedStorage(): DeviceLeaseError {
  return unsupported(
    'a simulator has no shared storage: it takes photos, videos and contacts, and other files belong to an app',
    'Name the app with --app. A path then starts in its data, as Documents/a.pdf does.',
  );
}

export async function putSimulatorFile(
  simulator: Simulator,
  access: DeviceAccess,
  source: string,
  { path, app }: Partial<Place>,
  beforeWriting: BeforeWriting,
): Promise<string | null> {
  if (!app) {
    const isMedia = /^(Pictures|Movies)$/.test(sharedFolderFor(source)) || /\.vcf$/i.test(source);
    if (path !== undefined || !isMedia) throw noSharedStorage();
    await simulator.act('addmedia', [source], { timeoutMs: IMPORT_MS });
    return null;
  }
  const container = await containerOf(simulator, app);
  const given = path ?? 'Documents/';
  const file = withName(given, source, kindOf(inside(container, given)) === 'folder');
  const target = inside(container, file);
  const part = join(dirname(target), `.${uniqueName()}`);
  await beforeWriting(file, !existsSync(target));
  await access.confirm();
  try {
    mkdirSync(dirname(target), { recursive: true });
    copyFileSync(source, part);
    renameSync(part, target);
  } catch (error) {
    if (existsSync(part)) rmSync(part);
    throw writeFailure(file, error);
  }
  return file;
}

export async function fetchSimulatorFile(
  simulator: Simulator,
  { signal }: DeviceAccess,
  { path, app }: Place,
  write: (chunk: Uint8Array) => void,
): Promise<void> {
  if (!app) throw noSharedStorage();
  const file = inside(await containerOf(simulator, app), path);
  if (kindOf(file) !== 'file') throw noSuchFile({ path, app }, kindOf(file) === 'folder');
  for await (const chunk of createReadStream(file) as AsyncIterable<Buffer>) {
    throwIfAborted(signal);
    write(chunk);
  }
}

/** Leaves a file whose content has changed, and does nothing where the app or the file has gone. */
export async function removeSimulatorFile(simulator: Simulator, { path, app, hash }: PutFile): Promise<void> {
  if (!app) return;
  const file = await containerOf(simulator, app)
    .then((container) => inside(container, path))
    .catch((error: unknown) => {
      // The app has gone, it has no data, or the path now leads out of its data.
      const isGone = hasCode(error, 'ACTION_FAILED') && /No such file or directory/.test(messageOf(error));
      if (!isGone && !hasCode(error, 'UNSUPPORTED_CAPABILITY', 'REFUSED')) throw error;
    });
  if (file && kindOf(file) === 'file' && (await sha256Of(file)).startsWith(hash)) rmSync(file);
}

async function containerOf(simulator: Simulator, app: string): Promise<string> {
  const folder = (await simulator.ask('get_app_container', [app, 'data'])).stdout.trim();
  if (isAbsolute(folder) && existsSync(folder)) return realpathSync(folder);
  throw unsupported(`${app} has no folder of data`, 'Name an app that you installed.');
}

function kindOf(path: string): 'file' | 'folder' | undefined {
  const stats = existsSync(path) ? statSync(path) : undefined;
  return stats?.isFile() ? 'file' : stats?.isDirectory() ? 'folder' : undefined;
}

/** A link in the app's data could lead to the Mac's own files, or to a simulator that somebody else holds. */
function inside(container: string, path: string): string {
  const real = (each: string): string =>
    existsSync(each) ? realpathSync(each) : join(real(dirname(each)), basename(each));
  const target = real(join(container, path));
  if (`${target}/`.startsWith(`${container}/`)) return target;
  throw new DeviceLeaseError(
    'REFUSED',
    `${path} leads out of the app's data`,
    'Give a path with no such link in it.',
  );
}
