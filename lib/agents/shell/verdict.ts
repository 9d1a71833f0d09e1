/** What the hook decides about a line in a session whose shell is prepared. The quick hook and the whole one both ask here. */
import type { Environment } from '../../base/programs.js';
import type { HookInput } from '../hook-input.js';
import { findUnwrapped, type Unwrapped } from '../unwrapped.js';
import { isConfinedByVariables } from './confined.js';
import { readsShellFile } from './delivery.js';
import type { PreparedSession } from './prepared.js';

export type LineInput = HookInput & { line: string; cwd: string };

/** A sandbox cannot start a keeper, and these commands go through one there even before the session has a lease. */
const NEEDS_KEEPER = /\badb\b|\bdevice-lease +(acquire|release|status|list|doctor)\b/;

export function needsKeeper(line: string, unwrapped: Unwrapped | undefined): boolean {
  return unwrapped !== undefined || NEEDS_KEEPER.test(line);
}

/** The part of `unwrapped` that the shell's variables will not confine. */
export function leftUnconfined(
  input: LineInput,
  unwrapped: Unwrapped | undefined,
  { owner, hasSettings }: PreparedSession,
  env: Environment,
): Unwrapped | undefined {
  if (!unwrapped || !hasSettings || !readsShellFile(owner.agent, input, env)) return unwrapped;
  return findUnwrapped(input.line, input.cwd, (leaf) => isConfinedByVariables(leaf, input.line));
}
