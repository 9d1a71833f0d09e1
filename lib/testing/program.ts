import type { Readable } from 'node:stream';
import type { Environment } from '../base/programs.js';

/** One run of a stand-in program. */
export interface Invocation {
  args: string[];
  env: Environment;
  cwd: string;
  pid: number;
  /** Starts reading the program's standard input. */
  stdin(): Readable;
  out(data: string | Uint8Array): void;
  err(data: string | Uint8Array): void;
  /** Aborted, with the signal's name as the reason, when the program is signalled or killed. */
  signal: AbortSignal;
}

/** Resolves to the exit status. */
export type StandIn = (invocation: Invocation) => number | Promise<number>;

export function untilSignalled({ signal }: Pick<Invocation, 'signal'>): Promise<string> {
  return new Promise((resolve) => {
    if (signal.aborted) resolve(signal.reason as string);
    signal.addEventListener('abort', () => resolve(signal.reason as string));
  });
}

/** The value that follows a flag. */
export function flagValue(args: readonly string[], flag: string): string | undefined {
  return args.includes(flag) ? args[args.indexOf(flag) + 1] : undefined;
}
