/** Commands and their flags, as they follow from the verbs. */

import { commandOf, loadVerb, VERB_NAMES, type VerbName } from '../catalogue.js';
import type { Fields, FlagGroup } from '../fields.js';
import { flagOf, unitFlagOf } from '../fields.js';
import type { Verb } from '../verb.js';
import { fieldsOf } from '../verb.js';

export interface Flag {
  type: 'boolean' | 'string';
  describe?: string;
  alias?: string;
  group?: FlagGroup;
  isValueOptional?: boolean;
}

export type Flags = Record<string, Flag>;

export interface CommandVerb {
  name: VerbName;
  verb: Verb;
  fields: Fields;
}

/** A verb of a command, with its fields as messages spell them: `--long`, or `a target`. */
export interface SpeltVerb extends CommandVerb {
  takes: string[];
  /** The flags that choose this verb. */
  choosers: string[];
}

export interface Command {
  /** As typed: `device-lease acquire`, or `device-tap`. */
  title: string;
  /** The verbs that share it. The last runs unless a flag chooses another. */
  choices: SpeltVerb[];
  usual: Verb;
  flags: Flags;
  /** As in a usage line. */
  operands: string[];
}

export const STANDARD_FLAGS: Flags = {
  json: { type: 'boolean', describe: 'Print JSON, for failures too' },
  help: { type: 'boolean', alias: 'h', describe: 'Show this help', group: 'general' },
  version: { type: 'boolean', describe: 'Show the version', group: 'general' },
  completion: { type: 'boolean', describe: 'Print a completion script for your shell', group: 'general' },
};

/** Every line of a flow asks for these again. */
const subcommands = new Map<string, readonly string[]>();
const commands = new Map<string, Command>();

/** The words that may follow a program's name. The empty one is what it does alone. */
export function subcommandsOf(program: string): readonly string[] {
  const known = subcommands.get(program);
  if (known) return known;
  const titles = VERB_NAMES.map((name) => commandOf(name)?.split(' ') ?? []);
  const words = [...new Set(titles.flatMap(([first, word = '']) => (first === program ? word : [])))];
  subcommands.set(program, words);
  return words;
}

export async function loadCommand(program: string, word: string): Promise<Command | undefined> {
  const title = `${program} ${word}`.trim();
  const command = commands.get(title) ?? (await buildCommand(title));
  if (command) commands.set(title, command);
  return command;
}

async function buildCommand(title: string): Promise<Command | undefined> {
  const choices: SpeltVerb[] = [];
  for (const name of VERB_NAMES.filter((each) => commandOf(each) === title)) {
    const verb = await loadVerb(name);
    const fields = fieldsOf(verb);
    const spelling = (key: string): string =>
      fields[key]?.operand ? `a ${key}` : `--${flagOf(key, fields[key])}`;
    const takes = Object.entries(fields).flatMap(([key, field]) =>
      field.unit ? [spelling(key), `--${unitFlagOf(flagOf(key, field), field)}`] : spelling(key),
    );
    choices.push({ name, verb, fields, takes, choosers: verb.chosenBy?.map(spelling) ?? [] });
  }
  const usual = choices.at(-1)?.verb;
  if (!usual) return undefined;
  const flags: Flags = {};
  const operands = new Set<string>();
  for (const [name, field] of choices.toReversed().flatMap(({ fields }) => Object.entries(fields))) {
    const { describe, alias, group, operand, unit, type, isValueOptional } = field;
    const flag = flagOf(name, field);
    if (operand) operands.add(operand);
    else if (describe)
      flags[flag] ??= {
        type: type.schema?.type === 'boolean' ? 'boolean' : 'string',
        describe,
        alias,
        group,
        ...(isValueOptional && { isValueOptional }),
      };
    const unitFlag = unitFlagOf(flag, field);
    if (unitFlag)
      flags[unitFlag] = { type: 'string', describe: `The same as --${flag}, as a number of ${unit}`, group };
  }
  const json: Flags = usual.isWrapper
    ? { json: { type: 'boolean', describe: 'Print our own failures as JSON, on stderr' } }
    : {};
  return { title, choices, usual, flags: { ...flags, ...STANDARD_FLAGS, ...json }, operands: [...operands] };
}

export async function loadCommands(program: string): Promise<Command[]> {
  return (await Promise.all(subcommandsOf(program).map((word) => loadCommand(program, word)))) as Command[];
}

export function usageOf({ title, usual, operands }: Command): string {
  return ['Usage:', title, '[flags]', ...(usual.isWrapper ? ['--'] : []), ...operands].join(' ');
}
