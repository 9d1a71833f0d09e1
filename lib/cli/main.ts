import { type DeviceLeaseError, normalizeError, usageError } from '../base/errors.js';
import { Secrets } from '../base/secrets.js';
import { suggest } from '../base/text.js';
import type { Command, Program } from './command.js';
import { helpText, printCompletionScript, printCompletions, version } from './help.js';
import { print, printJson, write } from './output.js';
import { firstWord, parseCommand } from './parse.js';

/** Runs a program on this process's arguments, and exits. */
export async function main(program: Program): Promise<void> {
  const args = process.argv.slice(2);
  if (args[0] === '--get-yargs-completions') return printCompletions(program, args);
  // A call may wait on nothing but timers that the library keeps from holding its host alive.
  const keepRunning = setInterval(() => {}, 2 ** 30);
  const word = program.commands.length > 1 ? firstWord(program, args) : undefined;
  const command = program.commands.find(({ name }) => name === (word ?? ''));
  try {
    if (!command && word !== undefined) return await answerOtherWord(program, word, args);
    const { flags, words } = parseCommand(program, command, args);
    if (flags.completion) return printCompletionScript(program);
    if (flags.version) return print(version());
    if (flags.help) return print(await helpText(program, command));
    if (!command) throw usageError('no command was given', await helpText(program, undefined));
    const notify = (message: string): void => print(`${program.name}: ${message}`, 2);
    process.exit((await command.run({ flags, words, notify })) ?? 0);
  } catch (error) {
    // A message may quote the command line, where the shell has already expanded a secret.
    process.exit(
      reportFailure(program, command, args, new Secrets(process.env).redactError(normalizeError(error))),
    );
  } finally {
    clearInterval(keepRunning);
  }
}

async function answerOtherWord(program: Program, word: string, args: string[]): Promise<void> {
  if (word === 'completion') return printCompletionScript(program);
  if (word === 'help')
    return print(
      await helpText(
        program,
        program.commands.find(({ name }) => name === args[1]),
      ),
    );
  const names = program.commands.map(({ name }) => name).filter(Boolean);
  const meant = suggest(word, names);
  const bare = program.commands.find(({ name }) => !name);
  const choices = bare
    ? `Alone, ${program.name} will ${bare.summary.replace(/^./, (first) => first.toLowerCase())}. Its commands are ${names.join(', ')}.`
    : `See ${program.name} --help.`;
  throw usageError(`unknown command ${word}`, meant ? `Did you mean ${meant}?` : choices);
}

function reportFailure(
  program: Program,
  command: Command | undefined,
  args: string[],
  error: DeviceLeaseError,
): number {
  // Read from the raw arguments, because it may be the parsing that failed.
  const ownArgs = args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
  if (ownArgs.some((arg) => /^--json(=true)?$/.test(arg))) printJson({ error }, command?.isWrapper ? 2 : 1);
  else {
    print(`${program.name}: ${error.message}\n${error.hint}`, 2);
    if (command?.failureOutput) write(1, `${command.failureOutput}\n`);
  }
  if (error.code === 'INTERNAL' && error.cause instanceof Error) print(error.cause.stack ?? '', 2);
  const interruption = error.cause as { exitStatus?: number } | undefined;
  if (error.code === 'ABORTED' && interruption?.exitStatus) return interruption.exitStatus;
  return command?.failureStatus ?? (command?.isWrapper && error.code === 'USAGE' ? 125 : error.exitStatus);
}
