/**
 * Gemini CLI gets BASH_ENV from a file of variables. It loads only the first such file that it finds, and that is often
 * where the user keeps its key. So our line joins the file that it loads already, and a new file must hide no other.
 */
import { existsSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { attempt } from '../../base/debug.js';
import { foldersUpFrom } from '../../base/files.js';
import type { Environment } from '../../base/programs.js';
import { appendBlock, cutBlock, type SetUpPart } from '../part.js';
import { homeOf, isInside, type SetUpPlace } from '../place.js';
import { leadsToShellFile, readSettings } from './bash-env.js';
import type { ShellObstacle } from './obstacle.js';
import { LINE_THAT_READS_SHELL_FILE, OUR_BASH_ENV } from './shell-file.js';

const LINE = `BASH_ENV='${OUR_BASH_ENV}' # device-lease`;
const NAMES = ['.gemini/.env', '.env'];

const geminiHome = (env: Environment): string => env.GEMINI_CLI_HOME || homeOf(env);

/** In the order in which Gemini CLI looks for them. */
function filesFrom(folders: string[]): string[] {
  return [...new Set(folders.flatMap((folder) => NAMES.map((name) => join(folder, name))))].filter(
    existsSync,
  );
}

const filesSeenFrom = (cwd: string, env: Environment): string[] =>
  filesFrom([...foldersUpFrom(cwd, '/'), geminiHome(env)]);

const isOurs = (path: string): boolean =>
  path.endsWith('/.gemini/.env') && statSync(path).isFile() && readSettings(path).trim() === LINE;

/** Python's virtual environments are often folders of that name. */
const isUsers = (path: string): boolean => !statSync(path).isDirectory() && !isOurs(path);

function bashEnvIn(text: string): string | undefined {
  const [, value] = [...text.matchAll(/^[ \t]*(?:export[ \t]+)?BASH_ENV[ \t]*[=:](.*)/gm)].at(-1) ?? [];
  return value?.trim().replace(/^(['"`])(.*?)\1.*| #.*/, '$2');
}

function lineIn(path: string): SetUpPart {
  const find = (text: string): number => `\n${text}`.replaceAll('\r', '\n').indexOf(`\n${LINE}`);
  return {
    name: "the shell's variables",
    path,
    isIn: (text) => find(text) >= 0,
    add: (text) => (bashEnvIn(text) === undefined ? appendBlock(text, LINE) : text),
    remove(text) {
      const [start, end] = [find(text), find(text) + LINE.length];
      return start >= 0 && !/[^\r\n]/.test(text.charAt(end)) ? cutBlock(text, start, end) : text;
    },
  };
}

/** `former` are the files that our line may have gone to before, and must now leave. */
export function geminiShellParts(
  place: SetUpPlace,
  folder: string,
): { shell: SetUpPart[]; formerShell: SetUpPart[] } {
  const top = dirname(folder);
  const own = join(folder, '.env');
  const seen = place.isHome ? filesFrom([top]) : filesSeenFrom(top, place.env);
  // A worktree's .env is often a link to another's, or a pipe from a password manager. Those are not ours to edit.
  const editable = NAMES.map((name) => join(top, name)).filter((path) => {
    const draft = attempt('reading a file of variables', () => place.drafts.open(path));
    return draft && (place.isHome || isInside(place, draft.path));
  });
  // An empty file of the user's would look like ours once it had our line.
  const chosen = seen.find((path) => isUsers(path) && (path !== own || statSync(path).size > 0)) ?? own;
  return {
    shell: editable.filter((path) => path === chosen).map(lineIn),
    formerShell: editable.filter((path) => path !== chosen).map(lineIn),
  };
}

/** The user's file that Gemini CLI would load but for one that holds only our line, as after a colleague's `init`. */
export function fileHiddenFromGemini(cwd: string, env: Environment): string | undefined {
  const [first, ...others] = filesSeenFrom(cwd, env);
  return first && isOurs(first) ? others.find(isUsers) : undefined;
}

export function hiddenFileObstacle(cwd: string, env: Environment): ShellObstacle | undefined {
  const hidden = fileHiddenFromGemini(cwd, env);
  if (!hidden) return undefined;
  return {
    message: `the .env that init wrote keeps Gemini CLI from loading ${hidden} for itself`,
    fix: 'Run device-lease init gemini, which takes it away.',
  };
}

export function geminiObstacle(cwd: string, env: Environment): ShellObstacle | undefined {
  const [file = join(cwd, '.gemini/.env')] = filesSeenFrom(cwd, env);
  const isFile = statSync(file, { throwIfNoEntry: false })?.isFile();
  const bashEnv = env.BASH_ENV ?? (isFile ? bashEnvIn(readSettings(file)) : undefined);
  if (bashEnv === undefined)
    return { message: `it loads ${file}, which has no BASH_ENV`, fix: `Add this line to that file: ${LINE}` };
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

export function settingsOfGemini(cwd: string, env: Environment): string {
  return [cwd, geminiHome(env)]
    .map((folder) => readSettings(join(folder, '.gemini/settings.json')))
    .join('\n');
}
