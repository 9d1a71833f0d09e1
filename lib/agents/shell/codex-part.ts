/** BASH_ENV, among the variables that Codex's config.toml sets for commands. The user may have that table in any of TOML's forms. */
import type { AST } from 'toml-eslint-parser';
import { appendBlock, cutBlock, lineEndOf, type SetUpPart, UnreadableFile } from '../part.js';
import { isValidToml, keysOf, readToml, setsKey } from '../toml-part.js';
import { OUR_BASH_ENV } from './shell-file.js';

const TABLE = ['shell_environment_policy', 'set'];
const MARK = ' # device-lease';
const HEADER = `[${TABLE.join('.')}]${MARK}`;
const BASH_ENV = `BASH_ENV = '${OUR_BASH_ENV}'`;
/** Without it, bash takes a sandbox's command for a remote one, and skips BASH_ENV. */
const LEVEL = 'SHLVL = "1"';

/** Each way in which our keys may stand in a text, from inside each table that can hold them. */
const PREFIXES = TABLE.map((_, at) => `${TABLE.slice(at).join('.')}.`).concat('');
const pairsOf = (prefix: string, withLevel: boolean): string[] =>
  [BASH_ENV, ...(withLevel ? [LEVEL] : [])].map((pair) => prefix + pair);
const asLines = (pairs: string[], end: string): string => pairs.map((pair) => pair + MARK).join(end);

type Holder = AST.TOMLTable | AST.TOMLInlineTable;

/** The innermost table that the text has on the way to ours, and how many of our table's keys lead to it. */
function findHolder(
  statements: (AST.TOMLTable | AST.TOMLKeyValue)[],
  outer: string[] = [],
): [Holder, number][] {
  return statements
    .flatMap((statement): [Holder, number][] => {
      const path = [...outer, ...keysOf(statement)];
      const holder = statement.type === 'TOMLTable' ? statement : statement.value;
      if (!('body' in holder) || path.some((key, at) => key !== TABLE[at])) return [];
      return [[holder, path.length], ...findHolder(holder.body, path)];
    })
    .sort((a, b) => b[1] - a[1]);
}

function withPairs(text: string, withLevel: boolean): string {
  const end = lineEndOf(text);
  const appended = appendBlock(text, `${HEADER}\n${asLines(pairsOf('', withLevel), '\n')}`);
  if (isValidToml(appended)) return appended;
  const [holder, depth = 0] = findHolder(readToml(text))[0] ?? [];
  const pairs = pairsOf(PREFIXES[depth] as string, withLevel);
  const at = (position: number, added: string): string =>
    text.slice(0, position) + added + text.slice(position);
  if (!holder) return at(0, asLines(pairs, end) + end);
  if (holder.type === 'TOMLInlineTable')
    return at(holder.range[0] + 1, pairs.join(', ') + (holder.body.length > 0 ? ',' : ''));
  const headerEnd = holder.key.range[1] + text.slice(holder.key.range[1]).search(/[\r\n]|$/);
  return at(headerEnd, end + asLines(pairs, end));
}

function withoutPairs(text: string): string {
  const end = lineEndOf(text);
  const table = readToml(text).find((each) => text.startsWith(HEADER, each.range[0]));
  for (const pairs of PREFIXES.flatMap((prefix) => [pairsOf(prefix, true), pairsOf(prefix, false)])) {
    const [lines, inline] = [asLines(pairs, end), pairs.join(', ')];
    const block = HEADER + end + lines;
    // Keys that the user has added to our table need its header.
    if (
      table?.type === 'TOMLTable' &&
      table.body.length === pairs.length &&
      text.startsWith(block, table.range[0])
    )
      return cutBlock(text, table.range[0], table.range[0] + block.length);
    if (text.startsWith(lines + end)) return text.slice((lines + end).length);
    const forms = [
      [end + lines, ''],
      [`{${inline},`, '{'],
      [`{${inline}`, '{'],
    ] as const;
    const form = forms.find(([ours]) => text.includes(ours));
    if (form) return text.replace(form[0], form[1]);
  }
  return text;
}

export function codexShellPart(path: string): SetUpPart {
  const sets = (text: string, name: string): boolean =>
    readToml(text).some((each) => setsKey(each, [...TABLE, name]));
  return {
    name: "the shell's variables",
    path,
    isIn: (text) => text.includes(OUR_BASH_ENV) && sets(text, 'BASH_ENV'),
    add(text) {
      if (sets(text, 'BASH_ENV')) return text;
      const added = withPairs(text, !sets(text, 'SHLVL'));
      if (isValidToml(added)) return added;
      throw new UnreadableFile(`has ${TABLE.join('.')} as something other than a table`);
    },
    remove(text) {
      const left = withoutPairs(text);
      return isValidToml(left) ? left : text;
    },
  };
}
