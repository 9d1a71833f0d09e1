/** Asking the screen a question, with an answer that a script can use. */

import { withViewer } from '../../apps/watching.js';
import { boolean } from '../../base/readers.js';
import { validateAbsentTarget } from '../../screen/act/given-target.js';
import { countMatches, readElementValue } from '../../screen/act/questions.js';
import { requireDefinedSecrets } from '../../screen/select/mistakes.js';
import { parseCondition, STATE_NAMES, validateOpposite } from '../../screen/states.js';
import { option, required } from '../fields.js';
import { milliseconds, textUpTo } from '../values.js';
import { deviceVerb } from '../verb.js';
import { actionVerb } from './acting.js';
import { elementTarget } from './targets.js';
import { BACKEND, FUZZY, withoutText } from './viewing.js';

const TARGET = required(elementTarget, 'A selector or a ref', { operand: '<selector>' });

export const is = actionVerb('is', {
  summary: 'Wait until an element is in a state or has a value, or exit 1',
  examples: [
    `device-ui is 'Remember me' checked    # or ${STATE_NAMES.filter((name) => name !== 'checked').join(', ')}`,
    'device-ui is Email ann@example.com',
    String.raw`device-ui is id=total 'value~=/^\$\d+/' --timeout 30s`,
    'device-ui is id=row count=0 --not',
  ],
  input: {
    target: TARGET,
    state: required(
      textUpTo(100_000),
      `${STATE_NAMES.join(', ')}, a value, value*=PART, value~=/PATTERN/, the same for label, or count=N`,
      { operand: '<state|value>' },
    ),
    not: option(boolean, 'Wait for the opposite'),
  },
  acts: false,
  check({ target, state, not }, call) {
    const condition = parseCondition(state, call.secrets);
    if (not) {
      validateOpposite(state);
      requireDefinedSecrets(state, call.secrets);
    }
    if (condition.of !== 'matches' || condition.holds(0) === Boolean(not)) return;
    validateAbsentTarget(target, call);
  },
  text: ({ message }) => message.split('\n'),
});

export const get = deviceVerb({
  summary: "Print one element's value, or else its text, and nothing more",
  examples: ['total=$(device-ui get id=total)'],
  input: {
    target: TARGET,
    timeout: option(milliseconds, 'How long to wait for it (default: 10s)'),
    ...FUZZY,
    ...BACKEND,
  },
  acts: false,
  run: (input, call) =>
    withViewer(call, input.backend, (viewer) => readElementValue(viewer, input, call), { isCheck: true }),
  // The value is all that is printed, so its lines can pass for nothing else.
  text: ({ value = '' }) => value.split('\n'),
  json: (result) => withoutText(result),
  note: ({ warning }) => warning,
});

export const count = deviceVerb({
  summary: 'Print how many elements in view a selector matches',
  examples: ['device-ui count role=button', String.raw`device-ui count 'label~=/^Item \d+$/'`],
  input: {
    target: TARGET,
    timeout: option(milliseconds, 'How long to try again after a failed dump (default: 10s)'),
    ...BACKEND,
  },
  acts: false,
  run: (input, call) =>
    withViewer(call, input.backend, (viewer) => countMatches(viewer, input, call), { isCheck: true }),
  text: (result) => String(result.count),
  note: ({ warning }) => warning,
});
