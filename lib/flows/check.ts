/** Checks flows with no device, and so for each platform that they might run on. */
import { PLATFORMS, type Platform } from '../base/device.js';
import { type DeviceLeaseError, messageOf, type Refusal, usageError } from '../base/errors.js';
import { plural } from '../base/text.js';
import { findFlows } from './find.js';
import { FlowReader, type PlanByPlatform, type Source } from './read.js';
import { indented } from './run.js';
import type { PlannedStep, StepReader } from './step.js';
import type { GivenValues } from './variables/declarations.js';

interface CheckOptions {
  platform?: Platform;
  vars?: GivenValues;
}

export interface SuiteCheck {
  success: boolean;
  /** A flow with a fault has no steps. */
  flows: { file: string; steps: number; error: Refusal | null }[];
}

export async function countCheckedSteps(
  source: Source,
  options: CheckOptions,
  call: StepReader,
): Promise<number> {
  const reader = new FlowReader(call, options.vars);
  const steps = stepsOrFault(
    await reader.readForEach(source, options.platform ? [options.platform] : PLATFORMS),
  );
  if (typeof steps !== 'number') throw steps;
  reader.validateGivenValues();
  return steps;
}

export async function checkSuite(
  paths: string[],
  options: CheckOptions,
  call: StepReader,
): Promise<SuiteCheck> {
  const files = await findFlows(paths, call);
  const flows = (await readSuite(files, options, call)).map(({ file, plans }) => {
    const steps = stepsOrFault(plans);
    return typeof steps === 'number'
      ? { file, steps, error: null }
      : { file, steps: 0, error: call.secrets.redactError(steps).toJSON() };
  });
  return { success: flows.every(({ error }) => !error), flows };
}

/** `onFault` hears at once of each flow that can run on no platform. */
export async function readSuite(
  files: string[],
  { platform, vars }: CheckOptions,
  call: StepReader,
  onFault?: (file: string, fault: DeviceLeaseError) => void,
): Promise<{ file: string; plans: PlanByPlatform }[]> {
  const reader = new FlowReader(call, vars);
  const flows = [];
  for (const file of files) {
    const plans = await reader.readForEach({ file }, platform ? [platform] : PLATFORMS);
    const fault = faultEverywhere(plans);
    if (fault) onFault?.(file, fault);
    flows.push({ file, plans });
  }
  try {
    reader.validateGivenValues();
  } catch (error) {
    if (!flows.some(({ plans }) => faultEverywhere(plans))) throw error;
    // The declaration may stand beyond a flow's fault, and the suite fails for that fault anyway.
    call.notify(`${messageOf(error)}, as far as they could be read`);
  }
  return flows;
}

/** The first fault of a flow that can run on no platform. */
export function faultEverywhere(plans: PlanByPlatform): DeviceLeaseError | undefined {
  const all = [...plans.values()];
  return all.some(Array.isArray) ? undefined : (all[0] as DeviceLeaseError);
}

function stepsOrFault(plans: PlanByPlatform): number | DeviceLeaseError {
  const [platform, fault] = [...plans].find(([, plan]) => !Array.isArray(plan)) ?? [];
  if (!(fault instanceof Error))
    return Math.max(...[...plans.values()].map((plan) => (plan as PlannedStep[]).length));
  const other = [...plans].find(([, plan]) => Array.isArray(plan))?.[0];
  if (!other) return fault;
  return usageError(fault.message.split('\n'), [
    `The fault is only on ${platform}. If the flow is for ${other} alone, check it with --platform ${other}.`,
    ...fault.hint.split('\n'),
  ]);
}

export function describeSuiteCheck({ flows }: SuiteCheck): string[] {
  const faults = flows.flatMap(({ file, error }) => (error ? { file, error } : []));
  const steps = flows.reduce((sum, flow) => sum + flow.steps, 0);
  return [
    ...faults.flatMap(({ file, error }) => [
      `failed ${file}`,
      ...indented(`${error.message}\n${error.hint}`),
    ]),
    faults.length > 0
      ? `${plural(flows.length, 'flow')}, ${faults.length} with a fault`
      : `${plural(flows.length, 'flow')} of ${plural(steps, 'step')}, and no fault`,
  ];
}
