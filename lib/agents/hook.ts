/** What an agent's hook does: it prepares the shell for a line and judges that, or hears that a session starts or ends. */

import type { Call } from '../access/call.js';
import { messageOf } from '../base/errors.js';
import { enclosingRuns } from '../lease/rules/lifecycle.js';
import { preview } from '../lease/transact.js';
import { readHookInput, readHookText } from './hook-input.js';
import { followSession } from './sessions.js';
import type { Unwrapped } from './unwrapped.js';

/** Longer lines are scripts or data, and are let through unread. */
const MAX_LINE_LENGTH = 2 ** 20;

export async function findUnleased(line: string, cwd: string, call: Call): Promise<Unwrapped | undefined> {
  if (line.length > MAX_LINE_LENGTH)
    return void call.notify('the line is over 1 MB, so it is let through unread');
  const found = (await import('./unwrapped.js')).findUnwrapped(line, cwd);
  const runId = call.env.MOBILE_DEVICE_RUN;
  if (!found || !runId) return found;
  // An agent that was itself started by a wrapper is under its lease already.
  return enclosingRuns(await preview(call.context.registry), runId).length > 0 ? undefined : found;
}

/** Reads the hook's JSON from standard input. With a `reason`, the command is to be blocked. A `message` is for the user. */
export async function answerHook(
  call: Call,
): Promise<{ isCursor?: boolean; reason?: string; message?: string }> {
  const letThrough = (reason: string): undefined =>
    void call.notify(`${reason}, so the command is let through`);
  const input = readHookInput(readHookText());
  const { line, cwd = call.cwd, isCursor, fault } = input;
  await followSession(input, call);
  if (input.session?.start)
    return { message: await (await import('./shell/hook.js')).startShell(input, call) };
  if (input.hasEnded && !isCursor) (await import('./shell/hook.js')).endShell(input, call);
  if (fault) letThrough(fault);
  if (line === undefined) return { isCursor };
  const unwrapped = await findUnleased(line, cwd, call).catch((error: unknown) =>
    letThrough(`the line cannot be read (${messageOf(error)})`),
  );
  const found =
    input.session?.id && !isCursor
      ? await (await import('./shell/hook.js')).prepareShell({ ...input, line, cwd }, unwrapped, call)
      : unwrapped;
  if (!found) return { isCursor };
  const lines = [
    'devices here are shared, so run this under a lease:',
    // The agent's own script, which it must be able to run as it is printed.
    ...`  ${found.wrapped}`.split('\n'),
    ...found.warnings,
    'If you hold no lease yet, run device-lease acquire first.',
  ];
  call.notify(lines);
  return { isCursor, reason: lines.join('\n') };
}
