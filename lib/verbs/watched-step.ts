/** Tells those who watch a lease of a verb that runs on its device. */
import { noteActivity, noteSecrets } from '../access/activity.js';
import type { DeviceCall } from '../access/call.js';
import { clip, redactor } from '../access/journal.js';
import { normalizeError } from '../base/errors.js';
import { type FinishedVerb, stepOfVerb, stepTarget } from '../evidence/step.js';

const LONGEST_TEXT = 200;

export async function runWatched<T>(
  begun: Pick<FinishedVerb, 'name' | 'verb' | 'input'>,
  call: DeviceCall,
  work: () => Promise<T>,
): Promise<T> {
  const { context, activeRun, caller, env, secrets } = call;
  await noteSecrets(context, activeRun.lease, secrets);
  if (caller.isCollecting) return work();
  const redact = redactor(env, caller.secrets, activeRun.lease);
  const ran: FinishedVerb = { ...begun, startedAt: Date.now() };
  const step = {
    at: ran.startedAt,
    verb: ran.name,
    target: clip(redact(stepTarget(ran, redact)), LONGEST_TEXT),
  };
  await noteActivity(context, activeRun.lease, { ...step, run: activeRun.runId });
  try {
    ran.result = await work();
    return ran.result as T;
  } catch (error) {
    ran.error = normalizeError(error);
    throw error;
  } finally {
    const ended = stepOfVerb(activeRun.lease, ran, call, redact);
    if (ended) {
      const { success, durationMs, message } = ended;
      const outcome = { success, durationMs, message: message && clip(message, LONGEST_TEXT) };
      await noteActivity(context, activeRun.lease, { ...step, outcome });
    }
  }
}
