/** A recorded build, as callers are told of it. */
import { isoTime } from '../../base/time.js';
import type { InstalledBuild } from '../../registry/builds.js';
import type { Owner } from '../../registry/state.js';

export interface BuildInfo {
  /** The app's id. */
  id: string;
  /** The worktree, or other owner, that installed it. */
  owner: string;
  /** Whether that is the lease's owner. */
  own: boolean;
  /** What the worktree had checked out at the time. */
  branch: string | null;
  commit: string | null;
  installedAt: string;
  /** The device had another build, from outside any lease, when it was last asked. */
  replaced: boolean;
}

export function buildInfo(build: InstalledBuild, holder: Owner): BuildInfo {
  const { id, owner, branch = null, commit = null, at, isReplaced = false } = build;
  return {
    id,
    owner,
    own: owner === holder.id,
    branch,
    commit,
    installedAt: isoTime(at),
    replaced: isReplaced,
  };
}

/** As in `/src/shop (branch cart, commit 1a2b3c4) at 2026-03-01T08:00:00Z`. */
export function describeInstaller({ own, owner, branch, commit, installedAt }: BuildInfo): string {
  const parts = [branch && `branch ${branch}`, commit && `commit ${commit.slice(0, 7)}`].filter(Boolean);
  return `${own ? 'this worktree' : owner}${parts.length > 0 ? ` (${parts.join(', ')})` : ''} at ${installedAt}`;
}
