/**
 * A terminal for a command's output, so that the command still uses colours and knows the window's width. Node cannot
 * make one, but `script` can. The command does not run inside `script`: its input, its process group and Ctrl-C stay
 * with the real terminal.
 */

import { spawn } from 'node:child_process';
import { closeSync, constants, openSync } from 'node:fs';
import type { Socket } from 'node:net';
import type { WriteStream } from 'node:tty';
import { ignoring } from '../../base/debug.js';
import type { Environment } from '../../base/programs.js';
import { unlessAborted } from '../../base/time.js';

/**
 * It takes the window's sizes, and answers each with the terminal's name. `-opost` leaves the bytes as they are. If the
 * wrapper is killed, the terminal stays until the watchdog has stopped the command.
 */
const HOLDER =
  'stty -opost; while read rows columns <&3; do [ "$rows" = end ] && exit; stty rows "$rows" cols "$columns"; tty >&3; done; sleep 10';
const WORDS =
  process.platform === 'darwin' ? ['-q', '/dev/null', '/bin/sh', '-c', HOLDER] : ['-qc', HOLDER, '/dev/null'];
const START_MS = 10_000;

export interface OutputTerminal {
  /** The descriptor that the command writes to. */
  input: number;
  /** Resolves when all that was written has gone on to `output`, or `patience` is aborted. */
  close(patience: AbortSignal): Promise<void>;
}

/** `idlePipe` is a named pipe that nobody writes to. At the end of its input, `script` would type Ctrl-D. */
export async function openTerminal(
  real: WriteStream,
  output: number,
  idlePipe: string,
  env: Environment,
): Promise<OutputTerminal> {
  const idle = openSync(idlePipe, constants.O_RDWR);
  const script = spawn('script', WORDS, {
    ...{ env: { ...env, SHELL: '/bin/sh' }, cwd: '/', detached: true },
    stdio: [idle, output, 'ignore', 'pipe'],
  });
  closeSync(idle);
  const ended = new Promise<undefined>((resolve) => {
    script.on('error', () => resolve(undefined)).on('exit', () => resolve(undefined));
  });
  const control = (script.stdio[3] as Socket).on('error', ignoring('sizing a terminal'));
  const resize = (): void => void control.write(`${real.rows} ${real.columns}\n`);
  const named = new Promise<string>((resolve) => control.on('data', (text) => resolve(String(text).trim())));
  resize();
  let input: number;
  try {
    const name = await unlessAborted(Promise.race([named, ended]), AbortSignal.timeout(START_MS));
    if (!name) throw new Error('the program script is missing, or could not make a terminal');
    input = openSync(name, constants.O_RDWR | constants.O_NOCTTY);
  } catch (error) {
    control.end('end\n');
    script.kill('SIGKILL');
    throw error;
  }
  real.on('resize', resize);
  return {
    input,
    async close(patience) {
      real.off('resize', resize);
      closeSync(input);
      control.end('end\n');
      await unlessAborted(ended, patience);
      script.unref();
      control.unref();
    },
  };
}
