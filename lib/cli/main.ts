import { allowDeathWhileBlocked } from '../base/blocking.js';
import { attempt } from '../base/debug.js';
import { type DeviceLeaseError, normalizeError, usageError } from '../base/errors.js';
import { ownVersion } from '../base/programs.js';
import { Secrets } from '../base/secrets.js';
import { suggest } from '../base/text.js';
import { finishBackgroundWork } from '../processes/before-exit.js';
import { markAsOwnCommand } from '../processes/own-command.js';
import type { Serve } from '../verbs/agents/serving.js';
import { type Command, loadCommand, STANDARD_FLAGS, subcommandsOf } from '../verbs/words/commands.js';
import { invocationOf } from '../verbs/words/input.js';
import { parse, subcommandIn } from '../verbs/words/parse.js';
import { ownArguments, Printer } from '../verbs/words/printer.js';
import { invoke } from './invoke.js';
import { throwIfOutputLost, write } from './output.js';

/** Set once this process has left the folder that it was started in. */
let startedIn: string | undefined;

function help(): Promise<typeof import('./help.js')> {
  startedIn ??= attempt('finding the current folder', () => process.cwd());
  // yargs asks for the current folder as it loads, and that may have been deleted.
  process.chdir('/');
  return import('./help.js');
}

/** Runs a program on this process's arguments, and exits. `serve` is another front, which this one may not import. */
export async function main(program: string, serve?: Serve): Promise<void> {
  markAsOwnCommand();
  const args = process.argv.slice(2);
  if (args[0] === '--get-yargs-completions') return (await help()).complete(program, args);
  allowDeathWhileBlocked(true);
  // A call may wait on nothing but timers that the library keeps from holding its host alive.
  setInterval(() => {}, 2 ** 30);
  const printer = new Printer(program, write);
  let command: Command | undefined;
  let isInvoked = false;
  try {
    const word = await subcommandIn(program, args);
    command = await loadCommand(program, word);
    if (!command && word) await answerOtherWord(printer, program, word, args);
    else {
      const parsed = await parse(
        command?.title ?? program,
        command?.flags ?? STANDARD_FLAGS,
        args,
        command?.usual.isWrapper,
      );
      const { flags, before } = parsed;
      if (word) before.shift();
      if (flags.completion) await (await help()).complete(program);
      else if (flags.version) printer.print(ownVersion());
      else if (flags.help) printer.print(await (await help()).helpText(program, command));
      else if (command) {
        const invocation = invocationOf(command, parsed);
        if (invocation.name === 'mcp') invocation.input.serve = serve;
        isInvoked = true;
        const status = await invoke(program, invocation, flags.json === true);
        // A command that a signal has stopped waits for nothing more.
        if (status < 128) await finishBackgroundWork();
        process.exit(status);
      } else throw usageError('no command was given', await (await help()).helpText(program, undefined));
    }
    throwIfOutputLost();
    process.exit(0);
  } catch (error) {
    // A message may quote the command line, where the shell has already expanded a secret.
    const failure = new Secrets(process.env).redactError(normalizeError(error));
    const status = printer.printFailure(failure, args, command?.usual);
    if (!isInvoked) await replaceNamedResults(printer, args, failure);
    process.exit(status);
  }
}

/** The words could not be read as a whole, so the two flags that name a run's results are picked out of them. */
async function replaceNamedResults(printer: Printer, args: string[], error: DeviceLeaseError): Promise<void> {
  const words = ownArguments(args).flatMap((arg) => /^(--\w+)=(.*)/s.exec(arg)?.slice(1) ?? arg);
  const after = (flag: string): string | undefined => words.findLast((_, at) => words[at - 1] === flag);
  const { replaceEarlierResults } = await import('../flows/earlier-results.js');
  await replaceEarlierResults({ junit: after('--junit'), evidence: after('--evidence') }, error, {
    cwd: startedIn,
    notify: printer.printNotice,
  });
}

async function answerOtherWord(
  printer: Printer,
  program: string,
  word: string,
  args: string[],
): Promise<void> {
  if (word === 'completion') return (await help()).complete(program);
  const bare = await loadCommand(program, '');
  if (word === 'help')
    return printer.print(
      await (await help()).helpText(program, (await loadCommand(program, args[1] ?? '')) ?? bare),
    );
  const names = subcommandsOf(program).filter(Boolean);
  const meant = suggest(word, names);
  const choices = bare
    ? `Alone, ${program} will ${bare.usual.summary.replace(/^./, (first) => first.toLowerCase())}. Its commands are ${names.join(', ')}.`
    : `See ${program} --help.`;
  throw usageError(`unknown command ${word}`, meant ? `Did you mean ${meant}?` : choices);
}
