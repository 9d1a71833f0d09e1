/** The MCP server and the hooks, in the agents' JSON files. An entry that the user has edited is left as they have it. */
import { isDeepStrictEqual } from 'node:util';
import { insert, nodeAt, type Path, plainValueAt, readJson, remove } from './json-edits.js';
import { PROGRAMS, type RemovalNotes, type SetUpPart } from './part.js';

const SERVER = ['mcpServers', 'device-lease'];
const RUNNER = /(?:(?:npx|bunx|node|yarn|pnpm|npm)(?: +(?:exec|dlx|run|-[\w-]*))* +)?/;
const PROGRAM = /(?:(?:"[^"]*\/|'[^']*\/|["']|[^\s;&|]*\/)?device-lease(?:\.cjs)?["']?)/;
/** However it is reached: on PATH, by its own path, or through a package runner. Another program's arguments do not count. */
const OUR_HOOK = new RegExp(`^\\s*${RUNNER.source}${PROGRAM.source} +hook\\s*$`);

function serverEntry([command, ...args]: string[], env?: object): object {
  return { command, args: [...args, 'mcp'], ...(env && { env }) };
}

function isUneditedServer(text: string, env?: object): boolean {
  // Claude Code spells out these two defaults when it saves an entry.
  const defaults = { type: 'stdio', env: {} };
  const found = { ...defaults, ...(plainValueAt(text, SERVER) as object) };
  return Object.values(PROGRAMS).some((program) =>
    isDeepStrictEqual(found, { ...defaults, ...serverEntry(program, env) }),
  );
}

/** An entry that was written without `env` gets it, unless the user has edited that entry. */
export function jsonServer(path: string, program: string[], env?: object): SetUpPart {
  const isIn = (text: string): boolean => nodeAt(readJson(text), SERVER) !== undefined;
  const lacksEnv = (text: string): boolean =>
    isUneditedServer(text) && !nodeAt(readJson(text), [...SERVER, 'env']);
  return {
    name: 'the MCP server',
    path,
    isIn,
    add(text, notes) {
      if (!isIn(text)) return insert(text, SERVER, serverEntry(program, env), notes);
      return env && lacksEnv(text) ? insert(text, [...SERVER, 'env'], env, notes) : text;
    },
    remove: (text, notes) =>
      isUneditedServer(text) || isUneditedServer(text, env) ? remove(text, SERVER, notes) : text,
  };
}

/** The entries that run our hook. Each is a whole group, unless other hooks are in it. */
function findHooks(text: string, event: string, matchers: RegExp): Path[] {
  const root = readJson(text);
  const itemsOf = (list: Path): Path[] => nodeAt(root, list)?.children?.map((_, at) => [...list, at]) ?? [];
  const isOurs = (hook: Path): boolean => OUR_HOOK.test(String(nodeAt(root, [...hook, 'command'])?.value));
  return itemsOf(['hooks', event]).flatMap((entry) => {
    if (!matchers.test(String(nodeAt(root, [...entry, 'matcher'])?.value ?? ''))) return [];
    const members = itemsOf([...entry, 'hooks']);
    const ours = members.filter(isOurs);
    if (members.length > 1) return ours;
    return isOurs(entry) || ours.length > 0 ? [entry] : [];
  });
}

/**
 * `entryFor` gives what goes in the event's list for a command: a hook, or a group that holds one. Where an event has two
 * of our hooks, `matchers` tells which groups are this one.
 */
export function jsonHook(
  name: string,
  path: string,
  event: string,
  program: string[],
  entryFor: (command: string) => { command: string } | { hooks: object[] },
  matchers = /^/,
): SetUpPart {
  const entryOf = (words: string[]): ReturnType<typeof entryFor> => entryFor(`${words.join(' ')} hook`);
  const unedited = Object.values(PROGRAMS)
    .map(entryOf)
    .flatMap((entry) => [entry, ...('hooks' in entry ? entry.hooks : [])]);
  const isIn = (text: string): boolean => findHooks(text, event, matchers).length > 0;
  const without = (text: string, notes: RemovalNotes): string => {
    const found = findHooks(text, event, matchers).find((at) => {
      const value = plainValueAt(text, at);
      return unedited.some((each) => isDeepStrictEqual(value, each));
    });
    return found ? without(remove(text, found, notes), notes) : text;
  };
  return {
    name,
    path,
    isIn,
    add: (text, notes) => (isIn(text) ? text : insert(text, ['hooks', event, -1], entryOf(program), notes)),
    remove: without,
  };
}

/** Cursor's file of hooks needs a `version`, which goes with the last of our hooks if it came with the first. */
export function withVersion(hook: SetUpPart): SetUpPart {
  const hasOnlyVersion = (text: string): boolean => {
    const root = readJson(text);
    return root?.children?.length === 1 && nodeAt(root, ['version']) !== undefined;
  };
  return {
    ...hook,
    add(text, notes) {
      const root = readJson(text);
      if (hasOnlyVersion(text)) notes.version = 'found';
      if (nodeAt(root, ['version'])) return hook.add(text, notes);
      if (root?.children?.length) notes.version = 'added';
      return hook.add(insert(text, ['version'], 1, notes), notes);
    },
    remove(text, notes) {
      const left = hook.remove(text, notes);
      if (left === text || /device-lease["']? +hook/.test(left)) return left;
      const isOurs = notes.version ? notes.version === 'added' : hasOnlyVersion(left);
      delete notes.version;
      return isOurs && plainValueAt(left, ['version']) === 1 ? remove(left, ['version'], notes) : left;
    },
  };
}
