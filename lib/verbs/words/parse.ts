/**
 * Splits a command line into flags and words. yargs's own parser does it, since loading yargs itself would slow every
 * command. yargs only lays out the help and the completions.
 */
import type { DetailedArguments } from 'yargs-parser';
import { usageError } from '../../base/errors.js';
import { suggest } from '../../base/text.js';
import { type Flags, loadCommand, loadCommands, subcommandsOf } from './commands.js';

/** Words stay exactly as typed, and a flag's value may begin with a dash. */
const PARSING = {
  'camel-case-expansion': false,
  'dot-notation': false,
  'nargs-eats-options': true,
  'parse-numbers': false,
  'parse-positional-numbers': false,
  'populate--': true,
  'strip-aliased': true,
};

export interface Parsed {
  /** A flag that was repeated has a list. */
  flags: Record<string, boolean | string | string[] | undefined>;
  before: string[];
  /** The words after `--`. */
  after: string[];
}

function withImpliedValues(args: string[], flags: Flags): string[] {
  const end = args.includes('--') ? args.indexOf('--') : args.length;
  return args.map((arg, at) => {
    const [, no, name = ''] = /^--(no-)?(.+)/.exec(arg) ?? [];
    if (at > end || !flags[name]?.isValueOptional) return arg;
    return no ? `--${name}=false` : (args[at + 1] ?? '-').startsWith('-') ? `${arg}=true` : arg;
  });
}

async function split(args: string[], flags: Flags): Promise<DetailedArguments> {
  const { default: parser } = await import('yargs-parser/browser');
  const names = Object.keys(flags);
  const string = names.filter((name) => flags[name]?.type === 'string');
  return parser.detailed(withImpliedValues(args, flags), {
    string,
    boolean: names.filter((name) => !string.includes(name)),
    narg: Object.fromEntries(string.map((name) => [name, 1])),
    alias: Object.fromEntries(
      Object.entries(flags).flatMap(([name, { alias }]) => (alias ? [[name, alias]] : [])),
    ),
    configuration: PARSING,
  });
}

/** The first word that is not a flag or a flag's value, in a program that has subcommands. */
export async function subcommandIn(program: string, args: string[]): Promise<string> {
  const known = subcommandsOf(program);
  if (!known.some(Boolean)) return '';
  const word = await firstWord(program, known, args);
  if (known.includes(word) || ['help', 'completion'].includes(word)) return word;
  // What the program does alone may take a word too.
  return (await loadCommand(program, ''))?.operands.length ? '' : word;
}

async function firstWord(program: string, known: readonly string[], args: string[]): Promise<string> {
  if (!args[0]?.startsWith('-')) return args[0] ?? '';
  if (known.includes('') && !args.some((arg) => arg === 'help' || known.includes(arg))) return '';
  const flags = Object.assign({}, ...(await loadCommands(program)).map((command) => command.flags));
  return String((await split(args, flags)).argv._[0] ?? '');
}

export async function parse(title: string, known: Flags, args: string[], isWrapper = false): Promise<Parsed> {
  return parsePlain(known, args) ?? parseAny(title, known, args, isWrapper);
}

/**
 * Most lines spell each flag out once, with any value in the next word. Those need no parser, which would cost more
 * than all the rest of checking a flow's step. Undefined for any other line. A test holds the two readings equal.
 */
function parsePlain(known: Flags, args: string[]): Parsed | undefined {
  const parsed: Parsed = { flags: {}, before: [], after: [] };
  for (let at = 0; at < args.length; at++) {
    const arg = args[at] as string;
    if (arg === '--') return { ...parsed, after: args.slice(at + 1) };
    if (!arg.startsWith('-')) {
      parsed.before.push(arg);
      continue;
    }
    const name = arg.slice(2);
    if (!arg.startsWith('--') || !Object.hasOwn(known, name) || name in parsed.flags) return undefined;
    const takesValue = known[name]?.type === 'string';
    const next = args[at + 1];
    if (takesValue ? !next || next.startsWith('-') : next === 'true' || next === 'false') return undefined;
    parsed.flags[name] = takesValue ? args[++at] : true;
  }
  return parsed;
}

export async function parseAny(
  title: string,
  known: Flags,
  args: string[],
  isWrapper = false,
): Promise<Parsed> {
  const seeHelp = `See ${title} --help.`;
  const { argv, error } = await split(args, known);
  const { _: before, '--': after = [], ...flags } = argv;
  if (error)
    throw usageError(
      error.message.replace(/^Not enough arguments following: (.*)/, '--$1 needs a value'),
      seeHelp,
    );
  for (const [name, value] of Object.entries(flags)) {
    const isKnown = Object.hasOwn(known, name);
    const isNegated = [value].flat().includes(false);
    if (isKnown && !(isNegated && known[name]?.type === 'string')) continue;
    const typed = isNegated ? `--no-${name}` : `${name.length === 1 ? '-' : '--'}${name}`;
    if (isWrapper && !args.includes('--') && name.length === 1)
      throw usageError(
        `unknown flag ${typed}`,
        `Put the command after --, as in: ${title} -- adb shell ls -l`,
        'unknown flag',
      );
    if (/^-\d$/.test(typed))
      throw usageError(
        `unknown flag ${typed}`,
        'Put -- before a word that starts with a minus.',
        'unknown flag',
      );
    if (name.startsWith('no-') && known[name.slice(3)]?.type === 'boolean')
      throw usageError(`${typed} takes no value`, `Write ${typed} alone.`);
    const meant = isKnown ? undefined : suggest(name, Object.keys(known));
    throw usageError(
      `unknown flag ${typed}`,
      meant ? `Did you mean --${isNegated ? 'no-' : ''}${meant}?` : seeHelp,
      meant ? undefined : 'unknown flag',
    );
  }
  return { flags, before: before.map(String), after: after.map(String) };
}
