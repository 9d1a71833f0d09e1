/** Tells those who watch a lease of the command that is wrapped under it. */
import { noteActivity, noteSecrets } from '../access/activity.js';
import { clip, redactor } from '../access/journal.js';
import { redactCommand } from '../base/credentials.js';
import type { Environment } from '../base/programs.js';
import { Secrets } from '../base/secrets.js';
import { quoteCommand } from '../base/text.js';
import type { ActiveRun } from '../lease/active-run.js';
import type { Context } from '../lease/context.js';
import type { DeviceLease } from '../registry/state.js';

const LONGEST_COMMAND = 300;
/** What follows these words is typed on a device, perhaps into a field for a password. */
const TYPING = /(\binput +(?:\w+ +)?text|--type|\baxe +type|\bidb +ui +text|\bADB_INPUT_\w+)\b.+/s;

export function hideTypedText(line: string): string {
  return line.replace(TYPING, '$1 ***');
}

/** Call it just before the command starts. Resolves to what notes its end, which never throws. */
export async function noteCommand(
  context: Context,
  { runId, lease, devices }: ActiveRun,
  words: readonly string[],
  env: Environment,
): Promise<(status: number | undefined) => Promise<void>> {
  await noteSecrets(context, lease, new Secrets(env));
  const redact = redactor(env, {}, lease);
  const line = quoteCommand(redactCommand(words.map((word) => redact(word))));
  const step = { at: Date.now(), verb: 'exec', target: clip(hideTypedText(line), LONGEST_COMMAND) };
  const leases = devices.map((each): DeviceLease => each.lease);
  for (const each of leases) await noteActivity(context, each, { ...step, run: runId });
  return async (status) => {
    const message = status === undefined ? 'stopped' : `exit status ${status}`;
    const outcome = { success: status === 0, durationMs: Date.now() - step.at, message };
    for (const each of leases) await noteActivity(context, each, { ...step, outcome });
  };
}
