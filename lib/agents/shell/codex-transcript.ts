/** A model may ask Codex for another shell, such as sh, which reads no file. Only the session's transcript says so. */
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { basename } from 'node:path';
import { attempt } from '../../base/debug.js';
import type { HookInput } from '../hook-input.js';

/** The call is nearly always among the last lines. */
const TAIL_BYTES = [2 ** 15, 2 ** 21];

/** Undefined while the call is not in the transcript, which Codex writes in the background. */
export function usesOwnShell({ transcript, toolUseId }: HookInput): boolean | undefined {
  if (!transcript) return false;
  for (const bytes of TAIL_BYTES) {
    const asked = attempt("reading Codex's transcript", (): { shell?: string } | undefined => {
      const record = tailOf(transcript, bytes)
        .split('\n')
        .findLast((line) => line.includes('"function_call"') && line.includes(`"${toolUseId}"`));
      return record ? JSON.parse(JSON.parse(record).payload.arguments) : undefined;
    });
    if (asked) return basename(asked.shell ?? 'bash') === 'bash';
  }
  return undefined;
}

function tailOf(path: string, bytes: number): string {
  const descriptor = openSync(path, 'r');
  try {
    const { size } = fstatSync(descriptor);
    const tail = Buffer.alloc(Math.min(size, bytes));
    readSync(descriptor, tail, 0, tail.length, size - tail.length);
    return tail.toString();
  } finally {
    closeSync(descriptor);
  }
}
