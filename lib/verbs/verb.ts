/** What a verb declares, and what its handler is given. */

import type { Call, DeviceCall, LeaseCall } from '../access/call.js';
import type { Platform } from '../base/device.js';
import type { DeviceLeaseError } from '../base/errors.js';
import type { Lines } from '../base/text.js';
import type { FlowCall } from '../flows/step.js';
import type { dispatch } from './dispatch.js';
import type { Fields, Given, Input } from './fields.js';
import { RECORD, WHICH_LEASE } from './fields.js';

/** What a handler gets. Only the verbs know the dispatcher, and they hand it to the folders that run other verbs. */
export interface VerbCall extends FlowCall {
  dispatch: typeof dispatch;
}

export interface Declaration<F extends Fields, Result, C extends Call, Json = unknown> {
  summary: string;
  examples?: string[];
  input: F;
  /** False if it only looks. On a device, actions take turns. */
  acts: boolean | ((input: Input<F>) => boolean);
  /** Refuses input whose fields do not go together, before anything is asked of the registry. */
  check?(input: Input<F>, call: Call): void;
  run(input: Input<F>, call: C & VerbCall): Promise<Result>;
  /** It goes on until the caller's signal, which ends it in good order. */
  isEndless?(input: Input<F>): boolean;
  /** How long it may take to end in good order after Ctrl-C, if the usual moment is too short. */
  tidyUpMs?: number;
  /** Takes the result back, when the caller could not be given it. */
  undo?(result: NoInfer<Result>): Promise<void>;

  /** The result, for a person or an agent. One with an `error` is a "no", and that is shown instead. */
  text?(result: NoInfer<Result>, input: Input<F>): Lines | Uint8Array;
  /** Default: the result. */
  json?(result: NoInfer<Result>, input: Input<F>): Json;
  /** A remark beside the text. An agent pays for every word, so it gets only what it can act on. */
  note?(result: NoInfer<Result>, input: Input<F>, isForAgent?: boolean): Lines | undefined;
  /** Default: 1 for a "no", else 0. */
  status?(result: NoInfer<Result>): number;
  /** How to show what the callback `field` gets as the verb runs. With `redraws`, each item replaces the last. */
  stream?: {
    field: keyof F;
    text?(item: never): Lines | undefined;
    json?(item: never): object;
    redraws?: boolean;
    /** For somebody else's output, which passes unchanged and to its own stream. */
    raw?(item: never): [descriptor: 1 | 2, bytes: Uint8Array];
  };

  /** Of several verbs with one command, this is meant if one of these fields is given. */
  chosenBy?: (keyof F)[];
  /** The input that a command line starts from. */
  presets?: Partial<Given<F>>;
  /** It runs somebody else's command, which owns stdout and the low exit statuses. */
  isWrapper?: boolean;
  /** What a command prints, and how it exits, when the verb throws. */
  onFailure?: { output?: string; status?: number };
}

interface OnLease<F extends Fields> {
  /** It can be for all the devices of a group at once. */
  takesGroup?: boolean;
  /** A person who has no lease means that of the worktree's agent. */
  findsAgents?: boolean;
  /** Decides between an owner's two leases, where the caller has not. */
  platformFor?(input: Input<F>, call: Call): Platform | undefined;
}

interface OnDevice<F extends Fields, Result> {
  /** An action that leaves the screen alone, and so need not take turns. */
  sharesDevice?: boolean;
  /** How long to wait for other actions. */
  patienceMs?(input: Input<F>): number | undefined;
  /** Turns the end of that patience into a "no". */
  whenBusy?(error: DeviceLeaseError, call: Call): Result;
  /** The result, where this input needs neither a device nor a lease. */
  withoutDevice?(input: Input<F>): Promise<Result> | undefined;
}

export type Verb<F extends Fields = Fields, Result = unknown, Json = unknown> =
  | (Declaration<F, Result, Call, Json> & { needs: 'host' })
  | (Declaration<F, Result, LeaseCall, Json> & OnLease<F> & { needs: 'lease' })
  | (Declaration<F, Result, DeviceCall, Json> & OnDevice<F, Result> & { needs: 'device' });

export function hostVerb<F extends Fields, R, J = R>(verb: Declaration<F, R, Call, J>): Verb<F, R, J> {
  return { ...verb, needs: 'host' };
}

/** Its handler gets a lease that stood a moment ago. To reach the device, it must verify that again. */
export function leaseVerb<F extends Fields, R, J = R>(
  verb: Declaration<F, R, LeaseCall, J> & OnLease<F>,
): Verb<F, R, J> {
  return { ...verb, needs: 'lease' };
}

/** Its handler runs under a verified lease, and counts as done only if the lease stood to its end. */
export function deviceVerb<F extends Fields, R, J = R>(
  verb: Declaration<F, R, DeviceCall, J> & OnDevice<F, NoInfer<R>>,
): Verb<F, R, J> {
  return { ...verb, needs: 'device' };
}
export function fieldsOf(verb: Verb, hasLeaseHandle = false): Fields {
  const isStep = verb.needs === 'device' && verb.acts !== false && !verb.input.record;
  const fields = isStep ? { ...verb.input, ...RECORD } : verb.input;
  return verb.needs === 'host' || hasLeaseHandle ? fields : { ...fields, ...WHICH_LEASE };
}
