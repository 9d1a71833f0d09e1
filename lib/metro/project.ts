/** Which app a folder belongs to, and how its Metro is started and asked for a bundle. */
import { existsSync, realpathSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Manifest } from '../acquire/metro/find-app.js';
import type { Platform } from '../base/device.js';
import { DeviceLeaseError, usageError } from '../base/errors.js';
import { foldersUpFrom, readJsonArgument } from '../base/files.js';
import { type Environment, findProgram } from '../base/programs.js';
import { worktreeOf } from '../base/worktree.js';

export const KINDS = ['react-native', 'expo'] as const;
export type Kind = (typeof KINDS)[number];

export interface Project {
  folder: string;
  kind: Kind;
}

/** The nearest app at or above `start`, within its worktree. */
export function findProject(start: string, kind?: Kind): Project {
  if (!statSync(start, { throwIfNoEntry: false })?.isDirectory())
    throw usageError(`there is no folder ${start}`, "Give --project the folder of the app's package.json.");
  const real = realpathSync.native(start);
  const manifests = foldersUpFrom(real, worktreeOf(real))
    .map((folder) => join(folder, 'package.json'))
    .filter(existsSync);
  for (const file of manifests) {
    const found = kind ?? kindOf(readJsonArgument(file, file));
    if (found) return { folder: dirname(file), kind: found };
  }
  throw usageError(
    `no package.json at or above ${real} depends on react-native or expo`,
    "Run it in the app's folder, or name that with --project. If the dependency is declared elsewhere, add --kind.",
  );
}

function kindOf({ dependencies, devDependencies, scripts }: Manifest): Kind | undefined {
  const all = { ...dependencies, ...devDependencies };
  // A bare app may use Expo's modules, and still React Native's own server.
  if ('expo' in all && !/\breact-native start\b/.test(String(scripts?.start))) return 'expo';
  return 'react-native' in all ? 'react-native' : undefined;
}

/** The project's own copy, wherever a workspace has hoisted it. npx would download a missing one. */
export function commandFor({ folder, kind }: Project, port: number, resetsCache: boolean): string[] {
  const env: Environment = { PATH: '' };
  const program = foldersUpFrom(folder, '/')
    .map((each) => findProgram(join(each, 'node_modules/.bin', kind), { env, cwd: each }).path)
    .find(Boolean);
  if (!program)
    throw new DeviceLeaseError(
      'TOOL_NOT_FOUND',
      `${kind} is not installed in ${folder}`,
      "Install the project's packages first. Each worktree needs its own.",
    );
  const reset = kind === 'expo' ? '--clear' : '--reset-cache';
  return [program, 'start', '--port', String(port), ...(resetsCache ? [reset] : [])];
}

/** What a debug build asks for. Expo's server turns that name into the project's `main`. */
export function bundleUrls({ kind }: Project, url: string): Record<Platform, string> {
  const entry = kind === 'expo' ? '.expo/.virtual-metro-entry' : 'index';
  const of = (platform: Platform): string =>
    `${url}/${entry}.bundle?platform=${platform}&dev=true&minify=false`;
  return { android: of('android'), ios: of('ios') };
}
