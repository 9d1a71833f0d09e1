import type { Invocation } from '../program.js';
import type { VirtualSimulator } from './simulator.js';

export type SimctlVerb = (
  simulator: VirtualSimulator,
  operands: string[],
  run: Invocation,
) => number | Promise<number>;

export function simctlError(
  run: Invocation,
  reason: string,
  code = 405,
  domain = 'com.apple.CoreSimulator.SimError',
): number {
  run.err(`An error was encountered processing the command (domain=${domain}, code=${code}):\n${reason}\n`);
  return code % 256;
}
