/** A flow is a verb, and no front, since the commands, the client and the MCP server all run flows. */
import { usageError } from '../../base/errors.js';
import { boolean } from '../../base/readers.js';
import { plural } from '../../base/text.js';
import { countCheckedSteps } from '../../flows/check.js';
import { FlowReader, MAX_FLOW_BYTES, type Source } from '../../flows/read.js';
import { flowStepLines, runFlow } from '../../flows/run.js';
import type { FlowStep } from '../../flows/run-steps.js';
import { option, PLATFORM, required } from '../fields.js';
import { BACKEND } from '../screen/viewing.js';
import { callback, milliseconds, name, textUpTo } from '../values.js';
import { hostVerb, leaseVerb } from '../verb.js';
import { VARIABLES } from './variables.js';

const SOURCE = {
  file: option(name, 'A flow or a recording; - is stdin', { operand: '<file>' }),
  /** The flow itself, in place of a file. */
  text: option(textUpTo(MAX_FLOW_BYTES)),
};

export const EVIDENCE = {
  evidence: option(name, 'Keep a receipt, the steps, and on failure the screen and the log, in this folder'),
  video: option(boolean, 'Also record the screen there'),
};

export const ALLOW_CRASH = {
  allowCrash: option(boolean, 'Do not fail when the app crashes or stops responding'),
};

function check({ file, text }: Source): void {
  if ((file === undefined) === (text === undefined))
    throw usageError('a flow is either a file or a text', 'Give one of them.');
}

export const flow = leaseVerb({
  summary: 'Check a whole flow, run it up to its first failure, and print the last screen',
  examples: ['device-flow sign-in.flow'],
  input: {
    ...SOURCE,
    ...VARIABLES,
    timeout: option(milliseconds, 'Fail after this long in all'),
    ...ALLOW_CRASH,
    ...BACKEND,
    ...EVIDENCE,
    onStep: option(callback<FlowStep>()),
  },
  acts: true,
  check,
  async run(input, call) {
    const reader = new FlowReader(call, input.vars);
    const plan = await reader.read(input, call.leaseHandle.lease.device.platform);
    reader.validateGivenValues();
    return runFlow(plan, input, call);
  },
  stream: { field: 'onStep', text: (step: FlowStep) => (step.success ? flowStepLines(step) : undefined) },
  text: ({ message, screen }) => [message, ...(screen ? screen.split('\n') : [])],
});

export const checkFlow = hostVerb({
  summary: 'Check a flow without running it',
  input: {
    ...SOURCE,
    ...VARIABLES,
    platform: PLATFORM.platform,
    check: required(boolean, 'Only check the file, which needs no lease'),
  },
  chosenBy: ['check'],
  acts: false,
  check,
  run: async (input, call) => ({ steps: await countCheckedSteps(input, input, call) }),
  text: ({ steps }) => `${plural(steps, 'step')}, and no fault`,
});
