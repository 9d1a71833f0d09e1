/** What every action on the screen does around its own part: resolve elements, record, and say what changed. */

import type { DeviceCall } from '../../access/call.js';
import { performWatchingApp } from '../../apps/acting.js';
import { boolean, reader } from '../../base/readers.js';
import { type Duration, parseDuration } from '../../base/time.js';
import type { Action } from '../../screen/act/action.js';
import { targetText, validateAbsentTarget } from '../../screen/act/given-target.js';
import { type ActionResult, failure } from '../../screen/act/perform.js';
import type { UiElement } from '../../screen/render.js';
import { type Fields, type Input, option, WHICH_LEASE } from '../fields.js';
import { milliseconds, name } from '../values.js';
import { type Declaration, deviceVerb, type Verb } from '../verb.js';
import { BACKEND, backendNote, describeChange, FUZZY, withoutText } from './viewing.js';

/** A recording keeps it as it was written. */
const durationText = reader<string, Duration>(milliseconds.schema, (value, place) => {
  const ms = milliseconds(value, place);
  return typeof value === 'string' ? value : `${ms}ms`;
});

/** Part of every action, and so of a recording's line. */
export const FINDING = {
  timeout: option(durationText, 'How long to wait for a selector (default: 10s)'),
  ...FUZZY,
};

export const ACTION_OPTIONS = {
  recheck: option(boolean, 'Look twice before touching, for a screen that moves by itself'),
  verify: option(boolean, '--no-verify skips every look after the action'),
  thenLook: option(boolean, 'Show what changed after a touch by position too'),
  record: option(name, 'Append this step to a .flow file, or to a recording'),
  ...BACKEND,
};

type Common = typeof FINDING & typeof ACTION_OPTIONS;
type Printed = Omit<ActionResult, 'rendered' | 'showsScreen'>;
type ActionDeclaration<F extends Fields> = Pick<
  Declaration<F, ActionResult, DeviceCall>,
  'summary' | 'input'
> &
  Partial<Declaration<F, ActionResult, DeviceCall>>;

export function actionVerb<F extends Fields>(
  kind: Action['action'],
  own: ActionDeclaration<F>,
): Verb<F & Common, ActionResult, Printed> {
  return deviceVerb<Common, ActionResult, unknown>({
    acts: true,
    patienceMs: ({ timeout }) => (timeout === undefined ? undefined : parseDuration(timeout, 'the timeout')),
    run: (input, call) => act(kind, input, call),
    whenBusy: (error, call) => failure(call, error),
    text: (result) => [result.message, ...describeChange(result)],
    json: withoutText,
    note: (result, _, isForAgent) =>
      [result.doubt, isForAgent ? undefined : backendNote(result)].filter((line) => line !== undefined),
    ...(own as ActionDeclaration<Fields> as ActionDeclaration<Common>),
    input: { ...own.input, ...FINDING, ...ACTION_OPTIONS },
    check(input, call) {
      own.check?.(input as never, call);
      const { target, optional, gone } = input as Record<string, unknown>;
      if (optional || gone) validateAbsentTarget(target, call);
    },
  }) as Verb as Verb<F & Common, ActionResult, Printed>;
}

async function act(kind: Action['action'], input: Input<Common>, call: DeviceCall): Promise<ActionResult> {
  const { verify = true, recheck = false, thenLook, timeout } = input;
  const action = actionOf(kind, input, call);
  const step = { action, verify, thenLook, recheck, isRecorded: Boolean(call.record) };
  const { result, portable } = await performWatchingApp(step, input.backend, call);
  if (call.record && portable)
    (await import('../../flows/record-action.js')).recordAction(action, portable, timeout, call);
  return result;
}

function actionOf(kind: Action['action'], input: Input<Common>, call: DeviceCall): Action {
  const action: Record<string, unknown> = { action: kind, ...(kind === 'type' && { text: '' }), ...input };
  for (const key of Object.keys({ ...WHICH_LEASE, ...ACTION_OPTIONS })) delete action[key];
  for (const key of ['target', 'to', 'until'])
    if (action[key]) action[key] = targetText(action[key] as string | UiElement, call);
  if (input.timeout && call.waitedMs)
    action.timeout = Math.max(0, Math.round(parseDuration(input.timeout, 'the timeout') - call.waitedMs));
  return action as unknown as Action;
}
