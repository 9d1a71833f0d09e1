/** What leases bring to an emulator or a simulator, as it is stored and as the drivers report it. */

/** `true` stands for everything that leases brought, and a list for those apps. */
export type KeptApps = true | readonly string[];

export interface PutFile {
  /** With `app`, it is relative to that app's data. */
  path: string;
  app?: string;
  /** The start of its content's SHA-256. A file with other content is somebody else's by now. */
  hash: string;
}

/** What goes when another worktree gets the device. */
export interface Brought {
  /** By id, the stamp of the installation that a lease made. An app with another stamp is somebody else's by now. */
  apps: Record<string, string>;
  files: PutFile[];
}

export interface Leftovers extends Brought {
  /** The worktrees that have had the device since it was last cleaned, the latest last. */
  worktrees: string[];
  /** The apps that ran when the last lease ended. */
  running?: string[];
  /** The worktrees that have yet to hear that what they left is gone. */
  cleanedFor?: string[];
}

/** How to tell, when a lease has ended, which apps it brought. */
export interface AppsAtGrant {
  /** The driver's short record of the apps that were there. */
  baseline: string;
  /** The device's clock at the grant, and the registry's just before. */
  clockMs: number;
  at: number;
  /** By the registry's clock, the last moment at which the lease can have installed anything. */
  until?: number;
  /** These are neither counted as brought nor stopped. */
  spared?: string[];
}

export interface SurveyedApp {
  /** Changes at each install, even of the same file. */
  stamp: string;
  /** By the device's clock. */
  installedMs: number;
}

/** The apps that users have installed, as a clean-up found them. */
export interface AppsAtEnd {
  clockMs: number;
  /** `isNew` is set if the device knew no app of that id at the grant. */
  apps: Record<string, SurveyedApp & { isNew: boolean }>;
  running: string[];
}

export const FILE_HASH_LENGTH = 16;

export function stampsOf(apps: Record<string, SurveyedApp>): Record<string, string> {
  return Object.fromEntries(Object.entries(apps).map(([id, { stamp }]) => [id, stamp]));
}
