import yargs, { type Argv } from 'yargs';
import { Parser } from 'yargs/helpers';
import { usageError } from '../base/errors.js';
import { quoteCommand, suggest } from '../base/text.js';
import type { Command, Flags, Program } from './command.js';

const STANDARD_FLAGS = {
  help: { type: 'boolean', alias: 'h', describe: 'Show this help' },
  version: { type: 'boolean', describe: 'Show the version' },
  completion: { type: 'boolean', describe: 'Print a completion script for your shell' },
} as const;

/** Words stay exactly as typed, and a flag's value may begin with a dash. */
const PARSING = {
  'camel-case-expansion': false,
  'dot-notation': false,
  'duplicate-arguments-array': false,
  'nargs-eats-options': true,
  'parse-numbers': false,
  'parse-positional-numbers': false,
  'populate--': true,
};

export interface Parsed {
  flags: Record<string, unknown>;
  words: string[];
}

function takingValues(flags: Flags): string[] {
  return Object.keys(flags).filter((name) => flags[name]?.type !== 'boolean');
}

export function parserFor(program: Program, flags: Flags, args: string[] = []): Argv {
  return yargs(args)
    .scriptName(program.name)
    .locale('en')
    .help(false)
    .version(false)
    .exitProcess(false)
    .parserConfiguration(PARSING)
    .options({ ...flags, ...STANDARD_FLAGS })
    .nargs(Object.fromEntries(takingValues(flags).map((name) => [name, 1])));
}

/** The first word that is not a flag or a flag's value. */
export function firstWord(program: Program, args: string[]): string | undefined {
  if (!args[0]?.startsWith('-')) return args[0];
  const flags: Flags = Object.assign({}, STANDARD_FLAGS, ...program.commands.map((command) => command.flags));
  const values = takingValues(flags);
  const boolean = Object.keys(flags).flatMap((name) =>
    values.includes(name) ? [] : [name, flags[name]?.alias ?? []].flat(),
  );
  const narg = Object.fromEntries(values.map((name) => [name, 1]));
  return Parser(args, { boolean, narg, configuration: PARSING })._[0]?.toString();
}

export function titleOf(program: Program, command: Command | undefined): string {
  return `${program.name} ${command?.name ?? ''}`.trim();
}

export function parseCommand(program: Program, command: Command | undefined, args: string[]): Parsed {
  const title = titleOf(program, command);
  const flags = command?.flags ?? {};
  const seeHelp = `See ${title} --help.`;
  const parsed = parserFor(program, flags, args)
    .strictOptions()
    .fail((message) => {
      const unknown = /^Unknown arguments?: ([^,]*)/.exec(message)?.[1];
      if (unknown === undefined) {
        throw usageError(
          message.replace(/^Not enough arguments following: (.*)/, '--$1 needs a value'),
          seeHelp,
        );
      }
      if (command?.isWrapper && !args.includes('--') && unknown.length === 1) {
        throw usageError(
          `unknown flag -${unknown}`,
          `Put the command after --, as in: ${title} -- adb shell ls -l`,
        );
      }
      const typed =
        args.find((arg) => arg.startsWith('-') && arg.includes(unknown))?.split('=')[0] ?? unknown;
      const meant = suggest(typed.replace(/^-+(no-)?/, ''), Object.keys({ ...flags, ...STANDARD_FLAGS }));
      const negation = typed.startsWith('--no-') ? 'no-' : '';
      throw usageError(`unknown flag ${typed}`, meant ? `Did you mean --${negation}${meant}?` : seeHelp);
    })
    .parseSync();
  const negated = takingValues(flags).find((name) => parsed[name] === false);
  if (negated) throw usageError(`unknown flag --no-${negated}`, seeHelp);

  const before = parsed._.map(String).slice(command?.name ? 1 : 0);
  const after = ((parsed['--'] ?? []) as unknown[]).map(String);
  const result = { flags: parsed, words: [...before, ...after] };
  if (!command || parsed.help || parsed.version || parsed.completion) return result;
  if (command.isWrapper && before.length > 0) {
    throw usageError(
      `${before[0]} stands before --`,
      `Put the command after it: ${title} -- ${quoteCommand(result.words)}`,
    );
  }
  validateCount(title, `${command.isWrapper ? '-- ' : ''}${command.operands ?? ''}`, result.words);
  return result;
}

function validateCount(title: string, operands: string, words: string[]): void {
  const usage = `Usage: ${title} [flags] ${operands}`.trim();
  const required = operands.match(/<[^>]+>/g) ?? [];
  const missing = required[words.length];
  if (missing) throw usageError(`${missing.replace('...', '')} is missing`, usage);
  const most = operands.includes('...') ? words.length : (operands.match(/[<[]/g)?.length ?? 0);
  if (words.length <= most) return;
  throw usageError(
    `unexpected argument ${JSON.stringify(words[most])}`,
    most > 0 ? `${howToJoin(operands, words.join(' '))} ${usage}` : usage,
  );
}

function howToJoin(operands: string, typed: string): string {
  const isPoint = operands === '[target]' && /^[\d.]+%?,? [\d.]+%?$/.test(typed);
  return isPoint ? `A point is one word: ${typed.replace(/,? /, ',')}.` : 'Quote text that has spaces.';
}
