import { DeviceLeaseError } from '../../base/errors.js';
import { plural } from '../../base/text.js';
import type { Action } from '../../ui/act/action.js';
import type { ActionResult } from '../../ui/act/perform.js';
import type { RecordedStep } from '../../ui/act/recording.js';
import { callback } from '../options.js';
import type { ActOptions } from './options.js';

export interface ReplayOptions extends Omit<ActOptions, 'record' | 'recheck'> {
  onStep?(step: ReplayedStep): void;
}

export interface ReplayedStep extends ActionResult {
  /** From 1. */
  step: number;
  line: number;
}

export interface ReplayResult extends Pick<ActionResult, 'success' | 'message' | 'error'> {
  /** Those that ran. After a failure, the last is the one that failed. */
  steps: ReplayedStep[];
}

export async function replay(
  recorded: RecordedStep[],
  act: (action: Action) => Promise<ActionResult>,
  { onStep }: ReplayOptions,
): Promise<ReplayResult> {
  const tell = onStep && callback(onStep, 'onStep');
  const steps: ReplayedStep[] = [];
  for (const { action, line } of recorded) {
    const place = { step: steps.length + 1, line };
    const where = `step ${place.step} of ${recorded.length} (line ${line}, ${action.action}) failed`;
    const result = await act(action).catch((error: unknown) => {
      if (!(error instanceof DeviceLeaseError)) throw error;
      throw new DeviceLeaseError(error.code, `${where}: ${error.message}`, error.hint, error);
    });
    const step = { ...place, ...result };
    steps.push(step);
    tell?.(step);
    const message = `${where}: ${result.message}`;
    if (result.error) return { success: false, message, error: { ...result.error, message }, steps };
  }
  return { success: true, message: `replayed ${plural(steps.length, 'step')}`, steps };
}
