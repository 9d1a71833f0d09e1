/** Whether a folder is in a React Native or Expo project, and which Metros are that project's. */
import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../../base/debug.js';
import { foldersUpFrom, namesIn, readJsonArgument, readUserFile } from '../../base/files.js';
import { worktreeOf } from '../../base/worktree.js';

/** Where apps usually are in a repository that declares no workspaces. */
const USUAL_PLACES = ['*', 'apps/*'];
const MAX_FOLDERS = 1000;

export interface Manifest {
  dependencies?: Record<string, string>;
  devDependencies?: Record<string, string>;
  scripts?: Record<string, string>;
  workspaces?: string[] | { packages?: string[] };
}

/** A broken package.json must not keep a command from running. The project's own tools will report it. */
function manifestIn(folder: string): Manifest {
  const file = join(folder, 'package.json');
  return (existsSync(file) && attempt('reading a package.json', () => readJsonArgument(file, file))) || {};
}

function namesMetro(dependencies: Manifest['dependencies']): boolean {
  return dependencies?.['react-native'] !== undefined || dependencies?.expo !== undefined;
}

export function realFolder(folder: string): string {
  return attempt('resolving a folder', () => realpathSync.native(folder)) ?? folder;
}

/** The nearest app at or above `cwd`. A library, which needs React Native only for its development, stands for its whole worktree. */
export function appAround(cwd: string): string | undefined {
  const start = realFolder(cwd);
  const worktree = worktreeOf(start);
  for (const folder of foldersUpFrom(start, worktree)) {
    const { dependencies, devDependencies } = manifestIn(folder);
    if (namesMetro(dependencies)) return folder;
    if (namesMetro(devDependencies)) return worktree;
  }
  return undefined;
}

/** The same, or else the worktree if one of its packages is an app. That takes longer, so it is for grants and shells. */
export function projectInWorktree(cwd: string): string | undefined {
  const around = appAround(cwd);
  if (around) return around;
  const worktree = worktreeOf(realFolder(cwd));
  const usual = existsSync(join(worktree, '.git')) ? USUAL_PLACES : [];
  const hasApp = [...new Set([...workspacesOf(worktree), ...usual])].some((pattern) =>
    foldersMatching(worktree, pattern).some((folder) => namesMetro(manifestIn(folder).dependencies)),
  );
  return hasApp ? worktree : undefined;
}

function workspacesOf(root: string): string[] {
  const { workspaces } = manifestIn(root);
  const file = join(root, 'pnpm-workspace.yaml');
  const yaml =
    (existsSync(file) && attempt("reading pnpm's workspaces", () => readUserFile(file, 2 ** 20))) || '';
  // The items of the file's other lists are names of packages, which match no folder.
  const ofPnpm = [...yaml.matchAll(/^[ \t]*-[ \t]+['"]?([^'"\s#]+)/gm)].map(([, pattern]) => pattern);
  return [Array.isArray(workspaces) ? workspaces : workspaces?.packages, ofPnpm]
    .flat()
    .filter((pattern) => typeof pattern === 'string')
    .filter((pattern) => !pattern.startsWith('!'))
    .flatMap((pattern) => [pattern, pattern.replace('**', '*/*')]);
}

/** Any part of the pattern that has a star stands for every folder. */
function foldersMatching(root: string, pattern: string): string[] {
  const inside = (folder: string): string[] =>
    namesIn(folder).flatMap((name) =>
      name.startsWith('.') || name === 'node_modules' ? [] : join(folder, name),
    );
  return pattern
    .split('/')
    .reduce(
      (folders, part) =>
        folders
          .flatMap((folder) => (part.includes('*') ? inside(folder) : join(folder, part)))
          .slice(0, MAX_FOLDERS),
      [root],
    );
}

/** A workspace may set Metro's root above or below the app. Another worktree may lie there too, and is another project. */
export function isSameProject(root: string, app: string): boolean {
  const [outer, inner] = root.length < app.length ? [root, app] : [app, root];
  const isInside = (folder: string): boolean => folder === outer || folder.startsWith(join(outer, '/'));
  const worktree = worktreeOf(inner);
  const hasOwnWorktree = worktree !== outer && isInside(worktree) && existsSync(join(worktree, '.git'));
  return isInside(inner) && !hasOwnWorktree;
}
