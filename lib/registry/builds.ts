/** What a device's record says of whose builds are on it. */

/** Where a worktree stood. A part is absent outside a repository, and the branch on a detached HEAD too. */
export interface Revision {
  branch?: string;
  commit?: string;
}

export interface InstalledBuild extends Revision {
  /** The app's id. */
  id: string;
  /** The id of the owner that installed it. All sessions and names of a worktree count as one. */
  owner: string;
  /** Where the device put it, which is a new place at each install. */
  stamp: string;
  at: number;
  /** The device had another stamp when it was last asked. */
  isReplaced?: true;
}

/**
 * A command of this owner may be installing apps, so every build that arrives is that owner's. This is stored before the
 * command starts, so that whoever asks the device next can tell whose a build is, even if the command was killed.
 */
export interface PendingInstall extends Revision {
  id: string;
  owner: string;
  /** It lasts no longer than this run. Absent once the command has ended, if the device could not be asked then. */
  runId?: string;
  at: number;
  /** A short digest of each stamp that the device had before, joined by spaces. Absent if it did not tell. */
  before?: string;
}
