/** From what a user gives `install` to the files that a driver takes. */

import { existsSync, readdirSync, renameSync, statSync } from 'node:fs';
import { basename, extname, join, resolve } from 'node:path';
import type { Call } from '../../access/call.js';
import { worktreeBranch } from '../../access/installs/revision.js';
import type { DeviceInfo } from '../../base/device.js';
import { unsupported, usageError } from '../../base/errors.js';
import { inScratchFolder, validateNoStream } from '../../base/files.js';
import { nonBlank } from '../../base/non-blank.js';
import { ARCHIVE } from './contents.js';
import type { Artifact } from './github.js';
import { parseArtifactAddress } from './github-address.js';

const REMOTE = /^(github:|[a-z][a-z\d+.-]*:\/\/)/i;
const ANDROID_PACKAGE = /\.(apk|aab|apks)$/i;

export interface SourceOptions {
  sha256?: string;
  maxMb?: number;
  allowPrivate?: boolean;
  cache?: boolean;
  branch?: string;
  pick?: string;
}

/** Behind a lease's socket, no more than this is known of the device. */
interface InstallCall extends Call {
  access: { device: Pick<DeviceInfo, 'platform' | 'hosted'>; signal: AbortSignal };
}

type Work<T> = (files: string[], artifact?: Artifact) => Promise<T>;

/** What was downloaded or unpacked is there until `work` ends. */
export async function withFiles<T>(
  sources: string[],
  options: SourceOptions,
  call: InstallCall,
  work: Work<T>,
): Promise<T> {
  const { device } = call.access;
  const [first = ''] = sources;
  const isRemote = REMOTE.test(first);
  if (device.hosted && isRemote && parseArtifactAddress(first, call.env))
    throw unsupported(
      'a hosted device fetches the app itself, and is not given your GitHub token',
      'Fetch it with gh run download, and acquire with --app FILE.',
    );
  if (device.hosted && (isRemote || !existsSync(resolve(call.cwd, first)))) {
    refuse(
      options,
      ['sha256', 'branch', 'pick'],
      () => 'a hosted device fetches the app itself, so it cannot be checked',
    );
    return work(sources);
  }
  if (sources.length > 1 && sources.some((each) => REMOTE.test(each)))
    throw usageError(
      'a download must be the only source',
      'Install one at a time, or pack split APKs into one archive.',
    );
  const job = { options, call, work };
  return isRemote ? withRemoteFiles(first, job) : withLocalFiles(sources, job);
}

interface InstallJob<T> {
  options: SourceOptions;
  call: InstallCall;
  work: Work<T>;
}

function refuse(
  options: SourceOptions,
  fields: (keyof SourceOptions)[],
  why: (flag: string) => string,
): void {
  const given = fields.find((field) => options[field] !== undefined);
  if (given) throw usageError(why(`--${given}`), `Leave out --${given}.`);
}

function withLocalFiles<T>(sources: string[], job: InstallJob<T>): Promise<T> {
  const {
    cwd,
    access: { device },
  } = job.call;
  refuse(
    job.options,
    ['sha256', 'branch'],
    (flag) => `${flag} is for ${flag === '--branch' ? 'a GitHub artifact' : 'a URL'}`,
  );
  const files = sources.flatMap((each) => localFiles(each, cwd));
  const [file = ''] = files;
  const isArchive = ARCHIVE.test(file) || (device.platform === 'ios' && /\.ipa$/i.test(file));
  // An Appium server unpacks a zip file itself.
  if (files.length > 1 || !isArchive || device.hosted || !statSync(file).isFile())
    return withPlainFiles(files, job);
  return withUnpacked(file, basename(file), () => unlessArchive(file, basename(file)), job);
}

async function withRemoteFiles<T>(source: string, job: InstallJob<T>): Promise<T> {
  const {
    context,
    env,
    notify,
    caller,
    access: { device, signal },
  } = job.call;
  const { withDownload } = await import('./remote.js');
  const ownBranch = (): Promise<string | undefined> => worktreeBranch(context, signal);
  const fetching = { ...job.options, ownBranch, signal, notify, onProgress: caller.onProgress };
  return withDownload(source, env, fetching, (file, artifact) => {
    // An artifact may be a zip file whatever it is called.
    if (ANDROID_PACKAGE.test(file) && !artifact) return withPlainFiles([file], job);
    const shown = artifact ? `the artifact ${artifact.name}` : 'the download';
    const asItIs = (): string => {
      if (extname(file)) return unlessArchive(file, shown);
      if (device.platform === 'ios') throw noArchive(shown);
      renameSync(file, `${file}.apk`);
      return `${file}.apk`;
    };
    return withUnpacked(file, shown, asItIs, { ...job, work: (files) => job.work(files, artifact) });
  });
}

function withPlainFiles<T>(files: string[], { options, work }: InstallJob<T>): Promise<T> {
  refuse(options, ['pick'], (flag) => `${flag} is for an archive`);
  return work(files);
}

/** `otherwise` gives the file to install if this one turns out to be no archive. */
function withUnpacked<T>(
  file: string,
  shown: string,
  otherwise: () => string,
  job: InstallJob<T>,
): Promise<T> {
  const { device, signal } = job.call.access;
  return inScratchFolder(async (folder) => {
    const { unpack } = await import('./unpack.js');
    const files = await unpack(file, shown, folder, {
      platform: device.platform,
      pick: job.options.pick,
      signal,
    });
    return files ? job.work(files) : withPlainFiles([otherwise()], job);
  });
}

function unlessArchive(file: string, shown: string): string {
  if (ARCHIVE.test(file)) throw noArchive(shown);
  return file;
}

function noArchive(shown: string): Error {
  return usageError(
    `${shown} cannot be unpacked: it is no zip or tar file`,
    'Check that it is whole, and is the build.',
  );
}

function localFiles(source: string, cwd: string): string[] {
  const path = resolve(cwd, nonBlank(source, 'the file'));
  if (!existsSync(path))
    throw usageError(`cannot read ${source}: no such file`, 'Check the path, and that the build has run.');
  validateNoStream(path, source);
  const isFolder = statSync(path).isDirectory() && !/\.app$/i.test(path);
  const splits = isFolder ? readdirSync(path).filter((file) => /\.apk$/i.test(file)) : [];
  return splits.length > 0 ? splits.sort().map((file) => join(path, file)) : [path];
}
