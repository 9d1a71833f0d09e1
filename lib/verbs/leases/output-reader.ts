/** Whether lines of shell that a command prints can reach a program, or only somebody who reads them. */
import { fstatSync, readFileSync, type Stats, statSync } from 'node:fs';
import { agentsInVariables } from '../../base/agent-variables.js';
import { attempt } from '../../base/debug.js';
import type { Environment } from '../../base/programs.js';

/** When in doubt it is true, since `eval "$(…)"` must never come up empty. */
export function mayBeEvaluated(env: Environment): boolean {
  const output = fstatSync(1);
  // Loading `tty` is slow, so the cheaper question comes first.
  const isTerminal = output.isCharacterDevice() && process.getBuiltinModule('tty').isatty(1);
  // No shell could evaluate output that is mixed with our notices.
  if (isTerminal || isSameFile(output, fstatSync(2))) return false;
  // A shell may send its own output to a file while a command that is redirected there runs.
  if (output.isFile() || agentsInVariables(env).length === 0) return true;
  return !isSameFile(output, attempt("finding the session's output", outputOfSession));
}

/** A socket's or a pipe's number is 0 on some systems, and then says nothing. */
function isSameFile(a: Stats, b: Stats | undefined): boolean {
  return a.ino !== 0 && a.ino === b?.ino && a.dev === b.dev;
}

/**
 * Some agents read the two streams apart. They start each command's shell as a session, so output that goes where the
 * session's goes is not captured by that shell. Only Linux tells.
 */
function outputOfSession(): Stats {
  const [, , , session] = readFileSync('/proc/self/stat', 'utf8')
    .replace(/^.*\) /s, '')
    .split(' ');
  return statSync(`/proc/${session}/fd/1`);
}
