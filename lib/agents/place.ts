/** Where agents are set up: in a project, or in the user's home for every project. */
import { existsSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join, relative } from 'node:path';
import { usageError } from '../base/errors.js';
import { type Environment, findProgram } from '../base/programs.js';
import { worktreeOf } from '../base/worktree.js';
import { Drafts, realPathOf } from './drafts.js';
import { PROGRAMS } from './part.js';

export interface SetUpPlace {
  root: string;
  isHome: boolean;
  env: Environment;
  drafts: Drafts;
  /** The words with which an agent starts us. No path, since a project's files are shared between machines. */
  program: string[];
  /** Whether those words work here. */
  isInstalled: boolean;
}

export function homeOf(env: Environment): string {
  return env.HOME || homedir();
}

function realFolder(folder: string): string {
  if (statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return realpathSync.native(folder);
  throw usageError(`${folder} is not a folder`, 'Change folder, or give --dir one that exists.');
}

export function projectAround(cwd: string): string {
  return worktreeOf(realFolder(cwd));
}

export function placeAt(folder: string, env: Environment, isHome: boolean): SetUpPlace {
  const root = realFolder(folder);
  // npx and package scripts add these folders, and the agent will not have them.
  const PATH = env.PATH?.split(delimiter).filter((each) => !each.endsWith('node_modules/.bin'));
  const isOnPath =
    findProgram('device-lease', { env: { PATH: PATH?.join(delimiter) }, cwd: root }).path !== undefined;
  const isLocal = !isOnPath && !isHome && existsSync(join(root, 'node_modules/.bin/device-lease'));
  const program = isLocal ? PROGRAMS.local : PROGRAMS.onPath;
  return { root, isHome, env, drafts: new Drafts(), program, isInstalled: isOnPath || isLocal };
}

export function isInside({ root }: SetUpPlace, path: string): boolean {
  return !/^\.\.(\/|$)/.test(relative(root, path));
}

export function shortName(place: SetUpPlace, path: string): string {
  if (isInside(place, path)) return `${place.isHome ? '~/' : ''}${relative(place.root, path)}`;
  const home = `${realPathOf(homeOf(place.env))}/`;
  return path.startsWith(home) ? `~/${path.slice(home.length)}` : path;
}
