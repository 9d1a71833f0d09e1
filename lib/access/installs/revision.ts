/** The branch and the commit that a worktree has checked out. */
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { ignoring, timed } from '../../base/debug.js';
import { throwIfAborted } from '../../base/errors.js';
import { findProgram } from '../../base/programs.js';
import type { Host } from '../../drivers/host.js';
import type { Revision } from '../../registry/builds.js';
import type { Owner } from '../../registry/state.js';

const LONGEST_BRANCH = 200;

/**
 * Undefined if git has no answer. `runTool` is not used, because a wrapper may ask while its command runs, and loading
 * execa makes the standard streams, which the two share, non-blocking.
 */
async function askGit({ env, cwd }: Host, args: string[], signal?: AbortSignal): Promise<string | undefined> {
  const { path } = findProgram('git', { env, cwd });
  if (!path) return undefined;
  const running = promisify(execFile)(path, ['-C', cwd, ...args], { env, cwd: '/', timeout: 30_000, signal });
  const answer = await timed('tool', () => `git ${args.join(' ')}`, running).catch(ignoring('asking git'));
  throwIfAborted(signal);
  return answer?.stdout.trim() || undefined;
}

/** Undefined outside a repository, and on a detached HEAD outside GitHub Actions. */
export async function worktreeBranch(host: Host, signal?: AbortSignal): Promise<string | undefined> {
  const branch = await askGit(host, ['branch', '--show-current'], signal);
  // Actions checks a pull request or a tag out with a detached HEAD.
  return branch || host.env.GITHUB_HEAD_REF || host.env.GITHUB_REF_NAME || undefined;
}

/** Of the owner's worktree, or of the caller's folder where the owner has a name in place of a path. It never throws. */
export async function ownerRevision(host: Host, { id }: Owner): Promise<Revision> {
  const local = host.name && id.startsWith(`${host.name}:`) ? id.slice(host.name.length + 1) : id;
  // A git hook sets GIT_DIR, and a keeper that one started would go on reading that repository.
  const env = { ...host.env, GIT_DIR: undefined };
  const there = { ...host, env, cwd: local.startsWith('/') ? local : host.cwd };
  const [branch, commit] = await Promise.all([
    worktreeBranch(there),
    askGit(there, ['rev-parse', '--verify', 'HEAD']),
  ]);
  return { branch: branch?.slice(0, LONGEST_BRANCH), commit };
}
