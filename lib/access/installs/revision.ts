/** The branch and the commit that a worktree has checked out. */
import { ignoring } from '../../base/debug.js';
import { findProgram } from '../../base/programs.js';
import type { Host } from '../../drivers/host.js';
import { runTool } from '../../drivers/tool.js';
import type { Revision } from '../../registry/builds.js';
import type { Owner } from '../../registry/state.js';

const LONGEST_BRANCH = 200;

async function askGit(host: Host, args: string[], signal?: AbortSignal): Promise<string | undefined> {
  const { path } = findProgram('git', host);
  if (!path) return undefined;
  const answer = await runTool(path, ['-C', host.cwd, ...args], host, { timeoutMs: 30_000, signal });
  return (answer.status === 0 && answer.stdout.trim()) || undefined;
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
  const [branch, commit] = await Promise.all(
    [worktreeBranch(there), askGit(there, ['rev-parse', '--verify', 'HEAD'])].map((asking) =>
      asking.catch(ignoring('asking git')),
    ),
  );
  return { branch: branch?.slice(0, LONGEST_BRANCH), commit };
}
