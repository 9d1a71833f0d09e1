/** From a parsed command line to a verb and its input. */
import { usageError } from '../../base/errors.js';
import { quoteCommand } from '../../base/text.js';
import { type Field, flagOf, isAfterDashes, unitFlagOf } from '../fields.js';
import { type Command, type CommandVerb, type SpeltVerb, STANDARD_FLAGS, usageOf } from './commands.js';
import type { Parsed } from './parse.js';

export interface Invocation extends CommandVerb {
  input: Record<string, unknown>;
  spell(name: string): string;
  notes: string[];
}

/** `pathOf` is asked before a file that a word names is read. `fill` may change a word once its field is known. */
export function invocationOf(
  command: Command,
  { flags, before, after }: Parsed,
  pathOf?: (file: string) => string,
  fill: (word: string, name: string, field: Field) => string = (word) => word,
): Invocation {
  const words = [...before, ...after];
  if (command.usual.isWrapper && before.length > 0)
    throw usageError(
      `${before[0]} stands before --`,
      `Put the command after it: ${command.title} -- ${quoteCommand(words)}`,
    );
  validateCount(command, words, before, flags);
  const choice = choose(command, flags, words);
  const { fields, verb } = choice;
  const spell = (name: string): string => {
    const field = fields[name];
    return field?.operand ? `the ${flagOf(name).replaceAll('-', ' ')}` : `--${flagOf(name, field)}`;
  };
  const notes: string[] = [];
  const input: Record<string, unknown> = { ...verb.presets };
  for (const [name, field] of Object.entries(fields)) {
    if (isAfterDashes(field.operand) && words.length === 0) continue;
    const operand = field.operand?.includes('...') ? words.splice(0) : field.operand && words.shift();
    const isAction = verb.chosenBy?.includes(name) === true;
    const flag = flagOf(name, field);
    const { fromWord, fromWords } = field.type;
    const written = field.operand
      ? operand
      : fromWords
        ? flags[flag]
        : flagValue(flag, field, flags, isAction, notes);
    if (written === undefined) continue;
    const filled = (word: string): string => fill(word, name, field);
    const given =
      typeof written === 'boolean' ? written : Array.isArray(written) ? written.map(filled) : filled(written);
    if (fromWords) input[name] = fromWords([given].flat().map(String), spell(name));
    else input[name] = typeof given === 'string' && fromWord ? fromWord(given, spell(name), pathOf) : given;
  }
  return { name: choice.name, verb, fields, input, spell, notes };
}

function validateCount(command: Command, all: string[], before: string[], flags: Parsed['flags']): void {
  const operands = command.operands.filter((operand) => !isAfterDashes(operand));
  const words = operands.length < command.operands.length && before.length > 0 ? before : all;
  const missing = operands[words.length];
  if (missing?.startsWith('<'))
    throw usageError(`${missing.replace('...', '')} is missing`, usageOf(command));
  const takesMore = words === all && command.operands.at(-1)?.includes('...');
  if (words.length <= operands.length || takesMore) return;
  const usage = usageOf(command);
  const typed = words.join(' ');
  // Beside --type, the words may be part of a password, which the hint must not repeat.
  const isPoint =
    flags.type === undefined && operands[0] === '[target]' && /^[\d.]+%?,? [\d.]+%?$/.test(typed);
  const how = isPoint ? `A point is one word: ${typed.replace(/,? /, ',')}.` : 'Quote text that has spaces.';
  throw usageError(
    `unexpected argument ${JSON.stringify(words[operands.length])}`,
    operands.length > 0 ? `${how} ${usage}` : usage,
    'stray word',
  );
}

function choose({ title, choices }: Command, flags: Parsed['flags'], words: string[]): CommandVerb {
  if (choices.length === 1) return choices[0] as CommandVerb;
  // To turn off what does not apply is no mistake.
  const given = Object.keys(flags).flatMap((flag) =>
    flags[flag] === false || flag in STANDARD_FLAGS ? [] : `--${flag}`,
  );
  const isOperand = (word: string): boolean => word.startsWith('a ');
  if (words.length > 0)
    given.unshift(choices.find(({ takes }) => takes.some(isOperand))?.takes.find(isOperand) as string);
  const isGiven = (word: string): boolean => given.includes(word);
  const choice = choices.find(({ choosers }) => choosers.some(isGiven)) ?? (choices.at(-1) as SpeltVerb);
  const chooser = choice.choosers.find(isGiven);
  const stray = given.find((word) => !choice.takes.includes(word));
  if (stray && chooser)
    throw usageError(`${stray} does not go with ${chooser}`, `${title} does one action at a time.`);
  const needed = stray && choices.find(({ takes }) => takes.includes(stray))?.choosers[0];
  if (stray) throw usageError(`${stray} is for ${needed}`, 'Add that, or leave it out.');
  if (
    words.length === 0 &&
    Object.values(choice.fields).some(({ operand, isRequired }) => operand && isRequired)
  )
    throw usageError(
      chooser ? `${chooser} needs a target to start from` : 'no action was given',
      `See ${title} --help.`,
    );
  return choice;
}

/** A later setting overrides an earlier one, as after an alias. A repeated action would be done only once. */
function flagValue(
  flag: string,
  field: Field,
  flags: Parsed['flags'],
  isAction: boolean,
  notes: string[],
): string | boolean | undefined {
  const once = (name: string): string | boolean | undefined => {
    const values = flags[name];
    if (!Array.isArray(values)) return values;
    const repeat = `--${name} was given more than once: ${values.map((each) => JSON.stringify(each)).join(' and ')}`;
    if (isAction) throw usageError(repeat, 'Run one command for each.');
    if (new Set(values).size > 1) notes.push(`--${name} was given more than once, and the last one counts`);
    return values.at(-1);
  };
  const unitFlag = unitFlagOf(flag, field);
  const amount = unitFlag && once(unitFlag);
  if (amount === undefined) return once(flag);
  if (flags[flag] !== undefined) throw usageError(`--${flag} and --${unitFlag} were both given`, 'Keep one.');
  if (/^\d+(\.\d+)?$/.test(String(amount))) return `${amount}${field.unit?.[0]}`;
  throw usageError(`--${unitFlag} is not a number: ${JSON.stringify(amount)}`, `With a unit, use --${flag}.`);
}
