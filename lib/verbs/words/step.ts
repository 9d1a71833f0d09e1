/** From one step of a flow or a recording to a verb and its input, by the command line's own rules. */

import { resolve } from 'node:path';
import type { Call } from '../../access/call.js';
import { throwIfAborted, usageError } from '../../base/errors.js';
import { oneOf } from '../../base/readers.js';
import { suggest } from '../../base/text.js';
import type { CheckedStep } from '../../flows/step.js';
import { fillWord, type WordKind } from '../../flows/variables/fill.js';
import { MarkedLine, namesUsedIn, type VariableValues } from '../../flows/variables/marks.js';
import { ACTION_KINDS } from '../../screen/act/performers.js';
import { loadVerb } from '../catalogue.js';
import { type Field, readInput, WHICH_LEASE } from '../fields.js';
import type { VerbCall } from '../verb.js';
import { inWords, statusOf } from './answer.js';
import { type Command, loadCommand, STANDARD_FLAGS, subcommandsOf } from './commands.js';
import { type Invocation, invocationOf } from './input.js';
import { parse, subcommandIn } from './parse.js';

const PROGRAMS = ['tap', 'ui', 'app', 'flow'];

type Line = Pick<Invocation, 'name' | 'verb' | 'input'> & Partial<Pick<Invocation, 'spell' | 'notes'>>;

export async function readStep(
  step: string[] | MarkedLine | Record<string, unknown>,
  call: VerbCall,
): Promise<CheckedStep> {
  const {
    name,
    verb,
    input,
    spell,
    notes = [],
  } = await (step instanceof MarkedLine
    ? readWords(step.words, call, step.values)
    : Array.isArray(step)
      ? readWords(step, call)
      : readAction(step, call));
  const run: CheckedStep['run'] = async (defaults, caller) => {
    const taken = Object.entries(defaults).filter(([field]) => field in verb.input);
    const result: unknown = await call.dispatch(name, { ...Object.fromEntries(taken), ...input } as never, {
      ...caller,
      spell,
    });
    // An endless step takes the signal for its cue to finish, so it does not throw by itself.
    if (verb.isEndless?.(input)) throwIfAborted(caller.signal);
    return { ...inWords(verb, result, input), result, status: statusOf(verb, result) };
  };
  return { name, input, spell, notes, acts: verb.acts !== false, run };
}

async function readAction({ action, ...given }: Record<string, unknown>, call: Call): Promise<Line> {
  const name = oneOf(ACTION_KINDS)(action, 'action');
  const verb = await loadVerb(name);
  const { ACTION_OPTIONS } = await import('../screen/acting.js');
  const fields = Object.entries(verb.input).filter(([field]) => !(field in ACTION_OPTIONS));
  const input = readInput(Object.fromEntries(fields), given);
  verb.check?.(input, call);
  return { name, verb, input };
}

/** With `values`, the words have marks for variables. */
export async function readWords(
  [first = '', ...args]: string[],
  call: Call,
  values?: VariableValues,
): Promise<Line> {
  const { command, hasSubcommand } = await commandFor(first, args);
  const parsed = await parse(command.title, command.flags, args);
  if (hasSubcommand) parsed.before.shift();
  const outer = Object.keys(parsed.flags).find((flag) => flag in WHICH_LEASE || flag in STANDARD_FLAGS);
  if (outer) throw usageError(`--${outer} is not for one step`, 'Give it to the whole flow.');
  // Standard input may be the flow itself, or a server's requests. Only the state of `is` is plain text.
  if (
    command.title !== 'device-ui is' &&
    [...parsed.before, ...parsed.after, parsed.flags.replay].includes('-')
  )
    throw noStandardInput();
  const pathOf = (file: string): string => {
    if (file === '-') throw noStandardInput();
    call.caller.limits?.validateFile(file, call.cwd);
    return resolve(call.cwd, file);
  };
  const line = invocationOf(command, parsed, pathOf, values && fillerOf(command, args, values));
  const input = readInput(line.fields, line.input, line.spell);
  line.verb.check?.(input, call);
  if (input.from) throw usageError('--from reads no device, so it is no step', 'Leave it out.');
  if (line.verb.isEndless?.(input) && !input.duration)
    throw usageError(
      'this step would never end',
      'Leave out --follow. For a video, use device-flow --video.',
    );
  return line;
}

function fillerOf(
  { title, flags }: Command,
  args: string[],
  values: VariableValues,
): (word: string, name: string, field: Field) => string {
  // The parser would take any mark there for false.
  for (const arg of args.filter((each) => namesUsedIn(each).length > 0)) {
    const flag = /^--([\w-]+)=/.exec(arg)?.[1] ?? '';
    if (flags[flag]?.type === 'boolean')
      throw usageError(`a variable cannot turn --${flag} on or off`, 'Write the flag, or leave it out.');
  }
  return (word, name, field) => {
    const filled = fillWord(word, kindOfWord(title, name, field), values);
    if (filled === '-' && title !== 'device-ui is' && (field.operand || name === 'replay'))
      throw noStandardInput();
    return filled;
  };
}

function kindOfWord(title: string, name: string, { type }: Field): WordKind {
  if (type.fromWords) return 'assignment';
  if (type.schema?.type === 'object') return 'json';
  if (title === 'device-ui is' && name === 'state') return 'state';
  return /^device-(tap|ui)/.test(title) && ['target', 'to', 'until', 'selector'].includes(name)
    ? 'target'
    : 'text';
}

function noStandardInput(): Error {
  return usageError('a step has no standard input or output for -', 'Give the value, or a file.');
}

async function commandFor(
  first: string,
  args: string[],
): Promise<{ command: Command; hasSubcommand: boolean }> {
  const short = first.toLowerCase().replace(/^device-/, '');
  if (!PROGRAMS.includes(short)) throw unknownProgram(first, short);
  const program = `device-${short}`;
  const word = await subcommandIn(program, args);
  const command = await loadCommand(program, word.toLowerCase());
  if (command?.title === 'device-flow test') throw usageError('a suite is no step', 'Name one flow.');
  if (command) return { command, hasSubcommand: word !== '' };
  const known = subcommandsOf(program).filter(Boolean);
  const meant = suggest(word, known);
  throw usageError(
    word ? `unknown command ${short} ${word}` : `${short} needs a command`,
    meant ? `Did you mean ${short} ${meant}?` : `Its commands are ${known.join(', ')}.`,
  );
}

function unknownProgram(first: string, short: string): Error {
  if (short === 'lease' || short === 'session')
    return usageError(`${first} is no step`, 'A flow runs under one lease, and starts no program.');
  if (short === 'sleep')
    return usageError(
      'a flow has no sleep',
      'Each step waits for its target. To wait for more: ui wait SELECTOR',
    );
  if (['include', 'import', 'source', 'runflow'].includes(short.toLowerCase()))
    return usageError(`a flow has no ${short}`, "To run another file's steps: flow FILE");
  const owner = PROGRAMS.find((each) => short && subcommandsOf(`device-${each}`).includes(short));
  const meant = owner ? `${owner} ${short}` : suggest(short, PROGRAMS);
  return usageError(
    `unknown command ${JSON.stringify(first.slice(0, 40))}`,
    meant ? `Did you mean ${meant}?` : 'A step starts with tap, ui, app or flow, and a comment with #.',
    meant ? undefined : 'stray word',
  );
}
