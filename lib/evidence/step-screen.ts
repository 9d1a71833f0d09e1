/** The screen's text after a step of a flow. */

import { ignoring } from '../base/debug.js';
import { hasCode } from '../base/errors.js';
import { eitherSignal } from '../base/time.js';
import type { Backend } from '../drivers/controls.js';
import { viewersOfSteps } from '../screen/open-viewer.js';
import { describeElement, inView } from '../screen/render.js';
import type { EvidenceCall } from './call.js';
import type { FinishedVerb } from './step.js';

const LOOK_MS = 10_000;

/** Most steps end with a look, and only the others cost one. Undefined if the screen could not be read. */
export async function screenAfter(
  { input, error }: FinishedVerb,
  { caller, dispatch, signal }: EvidenceCall,
): Promise<string | undefined> {
  const seen = viewersOfSteps.get(caller)?.unspent;
  if (seen)
    return inView(seen)
      .map((element) => describeElement(element))
      .join('\n');
  // A step that was told not to look may be racing something on the screen.
  if (input.verify === false || signal.aborted) return undefined;
  if (hasCode(error, 'LEASE_LOST', 'LEASE_NOT_HELD', 'DEVICE_NOT_FOUND', 'DUMP_FAILED')) return undefined;
  const look = await dispatch(
    'look',
    { backend: (input.backend as Backend | undefined) ?? caller.flowLine?.backend, timeout: 0 },
    {
      ...caller,
      ...{ isCollecting: true, judgesCrashes: true, onNotice: undefined },
      signal: eitherSignal(AbortSignal.timeout(LOOK_MS), signal),
    },
  ).catch(ignoring('looking after a step'));
  return look?.rendered.replace(/^@e\d+ /gm, '');
}
