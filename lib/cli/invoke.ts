/** Runs a verb as a command: with signals, and with its result as text or JSON and an exit status. */

import type { Caller } from '../access/call.js';
import type { Exit } from '../access/launch.js';
import { joinLinesWithTabs, type Lines } from '../base/text.js';
import { dispatch } from '../verbs/dispatch.js';
import type { Verb } from '../verbs/verb.js';
import { statusOf } from '../verbs/words/answer.js';
import type { Invocation } from '../verbs/words/input.js';
import { Printer } from '../verbs/words/printer.js';
import { interruptibly } from './interrupt.js';
import { showProgress, throwIfOutputLost, write } from './output.js';

const CLEAR_SCREEN = '\x1b[H\x1b[2J';

export async function invoke(program: string, invocation: Invocation, isJson: boolean): Promise<number> {
  const { name, verb, input, spell } = invocation;
  const printer = new Printer(program, write);
  const isEndless = verb.isEndless?.(input) === true;
  const stream = isEndless || verb.isWrapper || !isJson ? verb.stream : undefined;
  const given = stream ? { ...input, [stream.field]: itemPrinter(printer, stream, isJson) } : input;
  const onNotice = printer.printNotice;
  const onProgress = (line: string): void => showProgress(line && `${program}: ${line}`);
  for (const note of invocation.notes) onNotice(note);
  // Each reading of all of `process.env` is slow, and a command makes several.
  const env = { ...process.env };
  const run = async (signal: AbortSignal, handOverSignals: Caller['handOverSignals']): Promise<unknown> => {
    const call = (until: AbortSignal): Promise<unknown> =>
      dispatch(name, given as never, { env, signal: until, onNotice, onProgress, spell, handOverSignals });
    if (!stream || verb.acts) return call(signal);
    // Also for a log that ends by itself, whose reader may stall.
    return (await import('./follow.js')).whileRead(signal, (until) => call(isEndless ? until : signal));
  };
  const running = (): Promise<unknown> =>
    interruptibly(run, { savesResult: isEndless && !verb.stream, tidyUpMs: verb.tidyUpMs });
  if (verb.isWrapper) return (await import('./wrapper.js')).wrapping(running as () => Promise<Exit>);
  const result = await running();
  try {
    if (verb.undo) throwIfOutputLost();
    if (!(stream && isEndless)) printer.printResult(invocation, result, isJson, process.env);
    // A hook's verdict matters more than a notice that was lost.
    if (verb.onFailure?.status !== 0) throwIfOutputLost();
  } catch (error) {
    await verb.undo?.(result);
    throw error;
  }
  return statusOf(verb, result);
}

function itemPrinter(
  printer: Printer,
  { text, json, redraws, raw }: NonNullable<Verb['stream']>,
  isJson: boolean,
): (item: never) => void {
  let separator = '';
  return (item) => {
    if (raw) return void write(...raw(item));
    if (isJson) return void printer.printJson(json?.(item) ?? item);
    if (redraws) write(1, process.stdout.isTTY ? CLEAR_SCREEN : separator);
    separator = '\n';
    const lines: Lines = text?.(item) ?? [];
    write(
      1,
      [lines]
        .flat()
        .map((line) => `${joinLinesWithTabs(line)}\n`)
        .join(''),
    );
  };
}
