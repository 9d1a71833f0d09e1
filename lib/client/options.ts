import { existsSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { PLATFORMS, type Platform } from '../base/device.js';
import { messageOf, normalizeError, usageError } from '../base/errors.js';
import type { Environment } from '../base/programs.js';
import { exactText, oneOf } from '../base/shape.js';
import type { Host } from '../drivers/driver.js';
import { type Site, siteFor } from '../lease/site.js';
import type { LeaseSelector } from '../lease/tenure.js';

export interface CallOptions {
  signal?: AbortSignal;
}

export interface CommonOptions extends CallOptions {
  /** Default: `MOBILE_DEVICE_OWNER`, else the git worktree, else the current folder. */
  owner?: string;
  /** Default: `MOBILE_DEVICE_PLATFORM`. */
  platform?: Platform;
  /** Replaces `process.env`. */
  env?: Environment;
  cwd?: string;
  /** Receives progress and warnings. The library prints nothing by itself. */
  onNotice?: (message: string) => void;
  /** Values that `%name%` types, besides those in `MOBILE_SECRET_*`. They are redacted from all results. */
  secrets?: Record<string, string>;
}

export interface LeaseOptions extends CommonOptions {
  /** Default: `MOBILE_DEVICE_TOKEN`, else the owner's acquired lease. */
  token?: string;
}

const MAX_TEXT_LENGTH = 1024;

export function openSite(options: CommonOptions): Site {
  return siteFor(options.env ?? process.env, options.cwd ?? currentFolder(), options.onNotice);
}

/** Runs one public call, so that no error but ours leaves it. */
export async function guarded<T>(call: () => Promise<T>): Promise<T> {
  try {
    return await call();
  } catch (error) {
    throw normalizeError(error);
  }
}

function currentFolder(): string {
  try {
    return process.cwd();
  } catch {
    // A token must still be able to release its lease after the worktree is gone.
    return process.env.PWD ?? '/deleted';
  }
}

export function validateText(value: string, name: string): string {
  if (exactText(value, name).trim() === '')
    throw usageError(`${name} is empty`, 'Give a value, or leave it out. Is a shell variable unset?');
  if (value.length > MAX_TEXT_LENGTH)
    throw usageError(`${name} is over ${MAX_TEXT_LENGTH} characters`, 'Shorten it.');
  return value;
}

/** In a shared registry an owner is named with its host. `worktree` is set when the owner is this folder's, so that the lease can end with the folder. */
export function resolveOwner(host: Host, options: CommonOptions): { owner: string; worktree?: string } {
  const prefix = host.name === undefined ? '' : `${host.name}:`;
  const named = options.owner ?? (host.env.MOBILE_DEVICE_OWNER || undefined);
  const { owner, worktree } = localOwner(
    host.cwd,
    named?.startsWith(prefix) ? named.slice(prefix.length) : named,
  );
  return { owner: prefix + owner, worktree };
}

function localOwner(cwd: string, named: string | undefined): { owner: string; worktree?: string } {
  if (named !== undefined && !named.startsWith('/')) return { owner: validateText(named, 'the owner') };
  let worktree: string;
  try {
    worktree = worktreeOf(realpathSync(cwd));
  } catch (error) {
    if (named !== undefined) return { owner: named };
    throw usageError(
      `the current folder cannot be the owner: ${messageOf(error)}`,
      'Change folder, or pass --owner.',
    );
  }
  return named === undefined || named === worktree
    ? { owner: worktree, worktree }
    : { owner: validateText(named, 'the owner') };
}

function worktreeOf(start: string): string {
  for (let folder = start; folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, '.git'))) return folder;
  }
  return start;
}

export function resolvePlatform({ env }: Host, options: CommonOptions): Platform | undefined {
  if (options.platform !== undefined) return oneOf(PLATFORMS)(options.platform, 'the platform');
  return env.MOBILE_DEVICE_PLATFORM
    ? oneOf(PLATFORMS)(env.MOBILE_DEVICE_PLATFORM, 'MOBILE_DEVICE_PLATFORM')
    : undefined;
}

export function resolveSelector(host: Host, options: LeaseOptions): LeaseSelector {
  const token = options.token ?? (host.env.MOBILE_DEVICE_TOKEN || undefined);
  if (token === undefined)
    return { owner: resolveOwner(host, options).owner, platform: resolvePlatform(host, options) };
  // A token says it all. A platform inherited from another lease must not contradict it.
  return {
    token: validateText(token, 'the token').trim(),
    owner:
      options.token === undefined && options.owner !== undefined
        ? resolveOwner(host, options).owner
        : undefined,
    platform: resolvePlatform({ ...host, env: {} }, options),
  };
}
