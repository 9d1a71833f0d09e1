/** Does the work of the commands that hand their words over, with their environment and folder. */
import { lstatSync, mkdirSync, statSync } from 'node:fs';
import type { Socket } from 'node:net';
import { dirname, isAbsolute, join } from 'node:path';
import { sendFrame } from '../access/sockets/frames.js';
import {
  type Acceptance,
  type HandedCommand,
  isInPrivateFolder,
  MAX_SOCKET_PATH_BYTES,
  surroundingsOf,
  TICKET_NAME,
  takeTicket,
} from '../access/sockets/hand-over.js';
import { ignoring } from '../base/debug.js';
import { normalizeError } from '../base/errors.js';
import { namesIn } from '../base/files.js';
import { Secrets } from '../base/secrets.js';
import type { VerbName } from '../verbs/catalogue.js';
import { dispatch } from '../verbs/dispatch.js';
import { statusOf } from '../verbs/words/answer.js';
import { type Command, loadCommand } from '../verbs/words/commands.js';
import { type Invocation, invocationOf } from '../verbs/words/input.js';
import { parse, subcommandIn } from '../verbs/words/parse.js';
import { Printer } from '../verbs/words/printer.js';
import { receiveRequest, signalOfCaller } from './callers.js';
import { findsSameTools, withOwnPrograms } from './own-programs.js';
import { listenPrivately, type PrivateSocket } from './private-socket.js';

/**
 * The keeper takes only verbs that use none of the caller's files, nor its terminal. A path such as /dev/stdout, the umask
 * and the limits on files would all be the keeper's. Reading a log is left out too, since that could hold up the gate.
 */
const TAKEN: VerbName[] = [
  ...(['look', 'find', 'wait', 'get', 'is', 'count', 'diff'] as const),
  ...([
    'key',
    'alert',
    'scroll',
    'type',
    'toggle',
    'slide',
    'twist',
    'pinch',
    'flick',
    'swipe',
    'tap',
  ] as const),
  ...(['open', 'stop', 'clear', 'uninstall', 'current', 'permission', 'push', 'event', 'reverse'] as const),
  ...(['shade', 'fingerprint', 'face', 'writeClipboard', 'readClipboard', 'keyboard'] as const),
  ...(['setSetting', 'getSettings', 'rotate', 'appearance'] as const),
];
/** These paths are read from the process's own folder. */
const PATH_VARIABLE = /^(MOBILE_DEVICE_(LEASE_DIR|CONFIG)|HOME|TMPDIR|XDG_(DATA|CONFIG|CACHE)_HOME)$/;

const OLD_TICKET_MS = 86_400_000;

interface ReadCommand {
  command: Command;
  invocation: Invocation;
  isJson: boolean;
}

export async function serveCommands(path: string, onUse: () => void): Promise<PrivateSocket> {
  if (Buffer.byteLength(path) > MAX_SOCKET_PATH_BYTES) throw new Error(`${path} is too long for a socket`);
  // The socket's folder must be root's own, and would stay behind among another user's files.
  if (process.getuid?.() === 0 && statSync(dirname(dirname(path))).uid !== 0)
    throw new Error("the registry is another user's");
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  if (!isInPrivateFolder(path)) throw new Error(`${dirname(path)} is not private`);
  clearOldTickets(path);
  const surroundings = surroundingsOf(import.meta.filename);
  return listenPrivately(path, async (client) => {
    const handed = await receiveRequest<HandedCommand>(client);
    const isTakeable = handed.surroundings === surroundings && TICKET_NAME.test(handed.ticket);
    // A command says for itself what is wrong with its words.
    const read = isTakeable && (await readCommand(handed).catch(ignoring("reading a command's words")));
    if (read) {
      onUse();
      const acceptance: Acceptance = { pid: process.pid, acts: read.invocation.verb.acts !== false };
      // Sending fails if the command was killed while this keeper was frozen. Its ticket is still cleared away.
      const isThere = await sendFrame(client, 'accepted', acceptance);
      if (takeTicket(path, handed.ticket) && isThere)
        await sendFrame(client, 'answer', await runCommand(client, handed, read));
    }
    client.destroy();
  });
}

/** A command that is killed at the wrong moment leaves its ticket. */
function clearOldTickets(path: string): void {
  for (const name of namesIn(dirname(path)).filter((each) => TICKET_NAME.test(each))) {
    const madeAt = lstatSync(join(dirname(path), name), { throwIfNoEntry: false })?.mtimeMs;
    if (madeAt && Date.now() - madeAt > OLD_TICKET_MS) takeTicket(path, name);
  }
}

/** Undefined if the command has to do this itself. */
async function readCommand({ program, args, env }: HandedCommand): Promise<ReadCommand | undefined> {
  if (args.some((arg) => arg === '-' || arg.endsWith('=-'))) return undefined;
  if (Object.entries(env).some(([name, value]) => value && PATH_VARIABLE.test(name) && !isAbsolute(value)))
    return undefined;
  if (!findsSameTools(env)) return undefined;
  const word = await subcommandIn(program, args);
  const command = await loadCommand(program, word);
  if (!command) return undefined;
  const parsed = await parse(command.title, command.flags, args);
  const { flags, before } = parsed;
  if (flags.help || flags.version || flags.completion) return undefined;
  if (word) before.shift();
  const invocation = invocationOf(command, parsed, (file) => {
    throw new Error(`only the command can read ${file}`);
  });
  const { name, input } = invocation;
  const isTaken = TAKEN.includes(name) && input.from === undefined && input.record === undefined;
  return isTaken ? { command, invocation, isJson: flags.json === true } : undefined;
}

/** Resolves to the exit status. */
async function runCommand(
  client: Socket,
  { pid, program, args, env, cwd }: HandedCommand,
  { command, invocation, isJson }: ReadCommand,
): Promise<number> {
  const printerTo = (stderr: 'stderr' | 'notice'): Printer =>
    new Printer(program, (descriptor, data) => {
      void sendFrame(client, descriptor === 1 ? 'stdout' : stderr, Buffer.from(data));
      return true;
    });
  const printer = printerTo('stderr');
  const onNotice = printerTo('notice').printNotice;
  const { name, verb, input, spell, notes } = invocation;
  try {
    for (const note of notes) onNotice(note);
    const signal = signalOfCaller(client);
    const caller = {
      pid,
      env: withOwnPrograms(env),
      cwd,
      signal,
      onNotice,
      spell,
      staysWarm: true,
      handOverSignals() {},
    };
    const result = await dispatch(name, input as never, caller);
    printer.printResult(invocation, result, isJson, env);
    return statusOf(verb, result);
  } catch (error) {
    return printer.printFailure(new Secrets(env).redactError(normalizeError(error)), args, command.usual);
  }
}
