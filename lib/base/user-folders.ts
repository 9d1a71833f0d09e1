/** The user's own folders for device-lease. env-paths decides where they are on each system. */
import { homedir } from 'node:os';
import { join, relative, resolve } from 'node:path';
import envPaths from 'env-paths';
import type { Environment } from './programs.js';

type FolderKind = 'data' | 'config' | 'cache';

/** env-paths reads the home folder once, as it loads. */
const OWN_HOME = homedir();

/** Where a process with this environment has the folder. A client's `env` option need not be this process's own. */
export function userFolder(kind: FolderKind, env: Environment): string {
  const variable = `XDG_${kind.toUpperCase()}_HOME`;
  const chosen = folderWith(kind, variable, env[variable]);
  const home = env.HOME || OWN_HOME;
  if (home === OWN_HOME) return chosen;
  // A folder that the variable does not move, as on macOS, lies under the home folder.
  const isMoved = env[variable] && chosen !== folderWith(kind, variable, join(env[variable], 'other'));
  return isMoved ? chosen : join(home, relative(OWN_HOME, chosen));
}

/** env-paths takes no environment, so the variable is set in ours for the moment of the call. */
function folderWith(kind: FolderKind, variable: string, value: string | undefined): string {
  const own = process.env[variable];
  const set = (to: string | undefined): void => {
    if (to === undefined) delete process.env[variable];
    else process.env[variable] = to;
  };
  if (value !== own) set(value);
  try {
    return envPaths('device-lease', { suffix: '' })[kind];
  } finally {
    if (value !== own) set(own);
  }
}

/** Also holds what stays on this machine when the registry is shared: looks, and emulators' logs. */
export function registryFolder(env: Environment): string {
  return env.MOBILE_DEVICE_LEASE_DIR ? resolve(env.MOBILE_DEVICE_LEASE_DIR) : userFolder('data', env);
}
