/** The one runner of flows and of recordings: it runs steps under one lease, up to the first that fails. */

import type { Caller, LeaseCall } from '../access/call.js';
import { whatHappened } from '../apps/describe-crash.js';
import { DeviceLeaseError, normalizeError, type Refusal, throwIfAborted } from '../base/errors.js';
import { eitherSignal, formatDuration, stopwatch, timeLimit } from '../base/time.js';
import type { Crash } from '../drivers/apps.js';
import type { Backend } from '../drivers/controls.js';
import type { Failure } from '../screen/select/miss.js';
import type { FlowHealth } from './health.js';
import type { PlannedStep } from './step.js';

export interface FlowStep {
  /** From 1. */
  step: number;
  file: string;
  line: number;
  verb: string;
  success: boolean;
  /** What an action did, what a look printed, or why either failed. The line itself may hold a password. */
  message: string;
  durationMs: number;
}

export interface StepsTaken {
  steps: FlowStep[];
  durationMs: number;
  timedOut?: boolean;
  /** Why the last of the steps failed. */
  failure?: Refusal;
  /** The failure's message ends in a summary of the screen. */
  showsScreen?: boolean;
}

interface RunnerOptions {
  /** Each step whose verb has these fields gets them, unless its line gives its own. */
  defaults: { backend?: Backend; verify?: boolean };
  /** The time limit of all the steps together. */
  timeout?: number;
  /** Follows the app's crashes. Without it, each action looks out for them by itself. */
  health?: FlowHealth;
  allowCrash?: boolean;
  /** `result` is the verb's own. A step that threw has none. */
  onStep?(step: FlowStep, result: unknown): void;
}

/** What a step says, or why it failed. */
type StepOutcome = { result?: unknown } & ({ said: string; failure?: undefined } | { failure: Refusal });

export async function runSteps(
  plan: PlannedStep[],
  options: RunnerOptions,
  call: LeaseCall,
): Promise<StepsTaken> {
  const { timeout, health, allowCrash, onStep } = options;
  const elapsedMs = stopwatch();
  const limit = timeout ? timeLimit(timeout, () => outOfTime(timeout)) : undefined;
  const caller = {
    ...call.caller,
    leaseHandle: call.leaseHandle,
    staysWarm: true,
    isUnseen: true,
    judgesCrashes: allowCrash,
    signal: eitherSignal(call.signal, limit),
  };
  const steps: FlowStep[] = [];
  for (const planned of plan) {
    const { file, line, name } = planned;
    const stepMs = stopwatch();
    const flowLine = { file, line, backend: options.defaults.backend };
    const ran = await runStep(planned, options, { ...caller, flowLine }, call).catch(
      (error: unknown): StepOutcome => ({ failure: normalizeError(error) }),
    );
    const timedOut = ran.failure && limit?.aborted && !call.signal.aborted;
    const outcome: StepOutcome = timedOut ? { failure: limit?.reason as DeviceLeaseError } : ran;
    const { failure, result } = outcome;
    const step: FlowStep = {
      ...{ step: steps.length + 1, file, line, verb: name, success: !failure },
      message: outcome.failure ? outcome.failure.message : outcome.said,
      durationMs: Math.round(stepMs()),
    };
    steps.push(step);
    onStep?.(step, result);
    if (failure) {
      const { showsScreen } = (result ?? {}) as Failure;
      return { steps, failure, showsScreen, timedOut, durationMs: Math.round(elapsedMs()) };
    }
    // Until the flow opens an app, a crash from before the flow may explain why something is not on the screen.
    if (health && name === 'open') caller.judgesCrashes = true;
  }
  return { steps, durationMs: Math.round(elapsedMs()) };
}

async function runStep(
  planned: PlannedStep,
  { defaults, health }: RunnerOptions,
  caller: Caller,
  call: LeaseCall,
): Promise<StepOutcome> {
  throwIfAborted(caller.signal);
  for (const note of planned.notes) call.notify(note);
  await health?.beforeStep(planned);
  const { result, refusal, text, status } = await planned.run(defaults, caller);
  health?.afterStep(planned, result);
  if (refusal) return { result, failure: refusal };
  const [crash] = (await health?.crashesSoFar(result)) ?? [];
  if (crash)
    return {
      result,
      failure: new DeviceLeaseError('ACTION_FAILED', describeCrash(crash), "See the app's log."),
    };
  const { message, warning, doubt } = (result ?? {}) as Record<string, string | undefined>;
  if (warning && !message) call.notify(warning);
  // What an action has changed is left to the last screen.
  const said = call.secrets.redact(message ?? [text].flat().join('\n'));
  if (status === 0) return { result, said: doubt ? `${said}; ${doubt}` : said };
  return {
    result,
    failure: new DeviceLeaseError('ACTION_FAILED', said.split('\n'), 'Run the command alone to see more.'),
  };
}

export function describeCrash(crash: Crash): string {
  return `${crash.app} ${whatHappened(crash)}: ${crash.summary}`;
}

export function outOfTime(ms: number): DeviceLeaseError {
  return new DeviceLeaseError(
    'TIMEOUT',
    `the time limit of ${formatDuration(ms)} is up`,
    'Give the flow longer with device-flow --timeout.',
  );
}
