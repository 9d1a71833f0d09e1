/**
 * Gemini CLI gets BASH_ENV from a file of variables. It loads only the first such file that it finds, and that is often
 * where the user keeps its key. So our line joins the file that it loads already. Where there is none, the line goes into
 * ~/.env, which is looked for last and so can hide no other. A new file in the project would hide those of colleagues.
 */
import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { attempt } from '../../base/debug.js';
import { foldersUpFrom } from '../../base/files.js';
import type { Environment } from '../../base/programs.js';
import type { Draft } from '../drafts.js';
import { appendBlock, cutBlock, type SetUpPart } from '../part.js';
import { homeOf, isInside, type SetUpPlace } from '../place.js';
import { leadsToShellFile, readSettings } from './bash-env.js';
import type { ShellObstacle } from './obstacle.js';
import { LINE_THAT_READS_SHELL_FILE, OUR_BASH_ENV } from './shell-file.js';

const SETTING = `BASH_ENV='${OUR_BASH_ENV}'`;
const LINE = `${SETTING} # device-lease`;

const geminiHome = (env: Environment): string => env.GEMINI_CLI_HOME || homeOf(env);

/** In the order in which Gemini CLI looks for them. */
const filesIn = (folder: string): string[] => [join(folder, '.gemini/.env'), join(folder, '.env')];

function fileLoadedFrom(folders: string[], env: Environment): string {
  return [...folders, geminiHome(env)].flatMap(filesIn).find(existsSync) ?? join(geminiHome(env), '.env');
}

function bashEnvIn(text: string): string | undefined {
  const [, value] = [...text.matchAll(/^[ \t]*(?:export[ \t]+)?BASH_ENV[ \t]*[=:](.*)/gm)].at(-1) ?? [];
  return value?.trim().replace(/^(['"`])(.*?)\1.*| #.*/, '$2');
}

function lineIn(path: string, line: string): SetUpPart {
  const find = (text: string): number => `\n${text}`.replaceAll('\r', '\n').indexOf(`\n${line}`);
  const isNeeded = (text: string): boolean =>
    bashEnvIn(text) === undefined || (bashEnvIn(text) === OUR_BASH_ENV && text.includes(`${SETTING} #`));
  return {
    name: "the shell's variables",
    path,
    isIn: (text) => find(text) >= 0,
    add: (text) => (find(text) < 0 && isNeeded(text) ? appendBlock(text, line) : text),
    remove(text) {
      const [start, end] = [find(text), find(text) + line.length];
      if (start < 0 || /[^\r\n]/.test(text.charAt(end))) return text;
      const rest = cutBlock(text, start, end);
      // The blank line above another project's line is ours too.
      return start === 0 && rest.trimStart().startsWith(SETTING) ? rest.trimStart() : rest;
    },
  };
}

/** Each project has a line of its own in the user's file, so that `--remove` in one leaves the others set up. */
function personalLineIn(path: string, { root }: SetUpPlace): SetUpPart {
  return { ...lineIn(path, `${SETTING} # for ${encodeURI(root)}, by device-lease`), isPersonal: true };
}

/** A tool that manages the home folder may have made it read-only. */
function isWritable(path: string): boolean {
  const check = (): true => accessSync(existsSync(path) ? path : dirname(path), constants.W_OK) ?? true;
  return attempt('checking a file of variables', check) ?? false;
}

/** `formerShell` are the files that our line may have gone to before, and must now leave. */
export function geminiShellParts(place: SetUpPlace): { shell: SetUpPart[]; formerShell: SetUpPart[] } {
  const { root, isHome, env, drafts } = place;
  const draftOf = (path: string): Draft | undefined =>
    attempt('reading a file of variables', () => drafts.open(path));
  // A worktree's .env is often a link to another's, or a pipe from a password manager. Those are not ours to edit.
  const isInProject = (path: string): boolean => isInside(place, draftOf(path)?.path ?? '/');
  const inHome = filesIn(geminiHome(env)).filter((path) => draftOf(path) && isWritable(path));
  const parts = isHome
    ? inHome.map((path) => lineIn(path, LINE))
    : [
        ...filesIn(root)
          .filter(isInProject)
          .map((path) => lineIn(path, LINE)),
        ...inHome.map((path) => personalLineIn(path, place)),
      ];
  const loaded = draftOf(fileLoadedFrom(isHome ? [] : foldersUpFrom(root, '/'), env));
  const chosen = parts.find(({ path }) => draftOf(path) === loaded);
  return {
    shell: chosen ? [chosen] : [],
    formerShell: parts.filter(({ path }) => draftOf(path) !== loaded),
  };
}

export function geminiObstacle(cwd: string, env: Environment): ShellObstacle | undefined {
  const file = fileLoadedFrom(foldersUpFrom(cwd, '/'), env);
  const stats = statSync(file, { throwIfNoEntry: false });
  const bashEnv = env.BASH_ENV ?? (stats?.isFile() ? bashEnvIn(readSettings(file)) : undefined);
  // Python's virtual environments are often folders of that name.
  if (bashEnv === undefined && stats?.isDirectory())
    return {
      message: `it takes the folder ${file} for its file of variables, and loads none`,
      fix: `Put this line in ${join(dirname(file), '.gemini/.env')}, and do not commit that file: ${LINE}`,
    };
  if (bashEnv === undefined)
    return {
      message: `it gets its variables from ${file}, which has no BASH_ENV`,
      fix: `Add this line to that file, if device-lease init gemini does not: ${LINE}`,
    };
  if (!leadsToShellFile(bashEnv, env))
    return {
      message: 'you have a BASH_ENV of your own',
      fix: `End that file with: ${LINE_THAT_READS_SHELL_FILE}`,
    };
  if (env.GITHUB_SHA && !settingsOfGemini(cwd, env).includes('"BASH_ENV"'))
    return {
      message: 'where GITHUB_SHA is set, it hides most variables from commands and hooks',
      fix: 'List BASH_ENV, and each MOBILE_DEVICE_ and ANDROID_ variable that you set, in security.environmentVariableRedaction.allowed.',
    };
  return undefined;
}

function settingsOfGemini(cwd: string, env: Environment): string {
  return [cwd, geminiHome(env)]
    .map((folder) => readSettings(join(folder, '.gemini/settings.json')))
    .join('\n');
}
