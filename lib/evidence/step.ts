/** A verb's line in the journals of the lease that it ran under. */

import { noteBuilds } from '../access/builds-seen.js';
import type { Call, DeviceCall } from '../access/call.js';
import { appendStep, clip, note, type Redact, redactor } from '../access/journal.js';
import { redactCommand } from '../base/credentials.js';
import { attempt } from '../base/debug.js';
import { type DeviceLeaseError, type ErrorCode, messageOf, unlessUnsupported } from '../base/errors.js';
import type { Environment } from '../base/programs.js';
import { hiddenValues } from '../base/secrets.js';
import { quote } from '../base/text.js';
import { isoTime } from '../base/time.js';
import type { DeviceLease } from '../registry/state.js';
import type { EvidenceCall } from './call.js';

export interface Step {
  /** When it began. */
  at: string;
  verb: string;
  target?: string;
  success: boolean;
  /** What it did, or why it failed. */
  message?: string;
  code?: ErrorCode;
  durationMs: number;
  /** The app that it named, or that was in front afterwards. */
  app?: string;
  /** The file that it saved. */
  path?: string;
  /** For a step of a flow: where it is written. */
  file?: string;
  line?: number;
  /** For a step of a flow: the screen afterwards, a line for each element. */
  screen?: string;
}

/** What the journal reads of a verb's declaration. */
interface JournalledVerb {
  needs: string;
  input: Record<string, { operand?: string }>;
  acts: boolean | ((input: Record<string, unknown>) => boolean);
  chosenBy?: string[];
  isWrapper?: boolean;
  text?(result: unknown, input: Record<string, unknown>): unknown;
  note?(result: unknown, input: Record<string, unknown>): unknown;
  status?(result: unknown): number;
}

export interface FinishedVerb {
  name: string;
  verb: JournalledVerb;
  input: Record<string, unknown>;
  startedAt: number;
  result?: unknown;
  error?: DeviceLeaseError;
}

/** The fields that results have in common. */
interface Result {
  message?: string;
  error?: { code: ErrorCode; message: string };
  id?: string | null;
  app?: string | null;
  path?: string;
}

/** These verbs only manage the caller's hold on the lease, so they are no steps. */
const NO_STEPS = ['connect', 'leave', 'prefetch'];
/** Only the verb knows whether its text went into a password field, so its own message stands for it. */
const CONTENT = ['text', 'payload'];
const LONGEST_SCREEN = 4000;

/** A finished verb in words that hold no secret. Undefined for a verb that is no step. */
export function stepOfVerb(
  lease: DeviceLease,
  ran: FinishedVerb,
  { env, caller }: Call,
  redact: Redact = redactor({ ...env, ...(ran.input.env as Environment) }, caller.secrets, lease),
): Step | undefined {
  if (NO_STEPS.includes(ran.name)) return undefined;
  const safe = (text: string | null | undefined): string | undefined =>
    text ? clip(redact(text)) : undefined;
  const result = (ran.result ?? {}) as Result;
  const fault = ran.error ?? result.error;
  const status = ran.error ? undefined : statusOf(ran);
  return {
    at: isoTime(ran.startedAt),
    verb: ran.name,
    target: safe(stepTarget(ran, redact)),
    success: !fault && !status,
    message: safe(fault?.message ?? attempt('describing a step', () => outcomeOf(ran, status))),
    code: fault?.code,
    durationMs: Date.now() - ran.startedAt,
    app: safe(result.app ?? result.id),
    path: safe(result.path),
    file: safe(caller.flowLine?.file),
    line: caller.flowLine?.line,
  };
}

/** Never throws. */
export async function recordStep(lease: DeviceLease, ran: FinishedVerb, call: EvidenceCall): Promise<void> {
  const { env, caller, notify } = call;
  const redact = redactor({ ...env, ...(ran.input.env as Environment) }, caller.secrets, lease);
  const step = stepOfVerb(lease, ran, call, redact);
  if (!step) return;
  const screen = caller.flowLine && (await (await import('./step-screen.js')).screenAfter(ran, call));
  const result = (ran.result ?? {}) as Result;
  for (const journal of lease.journals ?? []) {
    try {
      appendStep(journal, step, screen ? { screen: clip(redact(screen), LONGEST_SCREEN) } : undefined);
    } catch (error) {
      notify(`this step is missing from the evidence in ${journal.folder}: ${messageOf(error)}`);
    }
  }
  const names = [...hiddenValues(env, caller.secrets).values()];
  if (names.length > 0) note(lease, env, { type: 'secrets', names });
  if (result.id && changesApps(ran, lease))
    note(lease, env, { type: 'app', id: result.id, stamp: lease.notes.apps?.[result.id] });
}

/** Runs a step on the device, and notes which builds it found there. */
export async function notingBuilds<T>(
  ran: Pick<FinishedVerb, 'name' | 'input'>,
  { activeRun: { lease }, driver, access, env }: DeviceCall,
  step: () => Promise<T>,
): Promise<T> {
  const isChange = changesApps(ran, lease);
  const readStamps = async (): Promise<Record<string, string> | undefined> =>
    (await driver.apps(access)).stamps().catch(unlessUnsupported);
  const noting = noteBuilds(lease, env, readStamps, isChange ? 'before install' : 'step');
  if (isChange) await noting;
  return step().finally(() => noting);
}

/** A simulator clears an app by installing it anew. */
function changesApps(
  { name, input }: Pick<FinishedVerb, 'name' | 'input'>,
  { device }: DeviceLease,
): boolean {
  const clears = name === 'clear' || (name === 'open' && input.clear === true);
  return name === 'install' || name === 'uninstall' || (clears && device.platform === 'ios');
}

function statusOf({ verb, input, result }: FinishedVerb): number | undefined {
  if (verb.isWrapper) return (result as { status: number }).status;
  return input.passed === false ? 1 : verb.status?.(result);
}

function outcomeOf({ verb, input, result }: FinishedVerb, status: number | undefined): string | undefined {
  if (verb.isWrapper) return `exit status ${status}`;
  const said = (result as Result | undefined)?.message ?? (input.reason as string | undefined);
  if (said !== undefined || verb.needs !== 'device') return said;
  // What a look prints is the screen, the log or the clipboard.
  const acts = typeof verb.acts === 'function' ? verb.acts(input) : verb.acts;
  const [first] = [acts ? verb.text?.(result, input) : verb.note?.(result, input)].flat();
  return typeof first === 'string' ? first : undefined;
}

/** Its arguments, and the flags that choose the verb. */
export function stepTarget(
  { verb, input }: Pick<FinishedVerb, 'verb' | 'input'>,
  redact: (text: string) => string,
): string {
  const wordsOf = (value: unknown): string[] => {
    if (Array.isArray(value))
      return redactCommand(value.flatMap(wordsOf).map((word) => redact(word))).map(quote);
    if (typeof value !== 'object') return [String(value)];
    const { role, label } = value as { role?: string; label?: string };
    return role ? [`${role} ${JSON.stringify(label ?? '')}`] : [];
  };
  return Object.entries(verb.input)
    .filter(([name, { operand }]) => (operand || verb.chosenBy?.includes(name)) && !CONTENT.includes(name))
    .flatMap(([name]) =>
      input[name] === true ? [name] : input[name] === undefined ? [] : wordsOf(input[name]),
    )
    .join(' ');
}
