/** From a verb's input back to the line of a flow that gives it. */

import type { DeviceCall } from '../../access/call.js';
import { printable, quote } from '../../base/text.js';
import { withRecorder } from '../../flows/record.js';
import { commandOf, type VerbName } from '../catalogue.js';
import { type Field, flagOf, isAfterDashes } from '../fields.js';
import type { Verb, VerbCall } from '../verb.js';
import { statusOf } from './answer.js';

type Input = Record<string, unknown>;

/** Runs a verb that was given `record`. */
export function runRecorded(
  name: VerbName,
  verb: Verb & { needs: 'device' },
  input: Input,
  call: DeviceCall & VerbCall,
): Promise<unknown> {
  // An action records its portable form itself, and any other verb is recorded as it was given.
  const isAction = 'record' in verb.input;
  const toLine = (fields: Input): string => lineOf(name, verb, fields, (word) => call.secrets.redact(word));
  return withRecorder(String(input.record), { name, isAction, toLine }, call, async (record) => {
    const result = await verb.run(input, { ...call, record });
    if (!isAction && statusOf(verb, result) === 0) record(input);
    return result;
  });
}

/** The line that gives a verb this input. */
export function lineOf(name: VerbName, verb: Verb, input: Input, redact: (word: string) => string): string {
  const operands: string[] = [];
  const flags: string[] = [];
  for (const [key, field] of Object.entries(verb.input)) {
    const value = input[key];
    if (value === undefined || !field.describe) continue;
    const words = [value].flat().map((each) => redact(wordOf(each, field)));
    const flag = flagOf(key, field);
    if (field.operand) operands.push(...words);
    else if (typeof value === 'boolean') flags.push(`--${value ? '' : 'no-'}${flag}`);
    else flags.push(`--${flag}`, words.join());
  }
  const hasDash =
    operands.some((word) => word.startsWith('-')) ||
    Object.entries(verb.input).some(([key, { operand }]) => isAfterDashes(operand) && input[key]);
  const words = hasDash ? [...flags, '--', ...operands] : [...operands, ...flags];
  return [commandOf(name)?.replace(/^device-/, ''), ...words.map(onOneLine)].join(' ');
}

function wordOf(value: unknown, { type }: Field): string {
  if (typeof value === 'object') return JSON.stringify(value);
  const isDuration = typeof value === 'number' && `${type.schema?.type}` === 'string,number';
  return isDuration ? `${value}ms` : String(value);
}

/** A `$` is parted from a name or a brace after it, so that it is text in a flow with variables and in one without. */
function onOneLine(word: string): string {
  const dollar = /\$(?=[{a-z_])/gi;
  if (printable(word) === word) return quote(word).replace(dollar, () => "$''");
  return `$'${printable(word.replace(/['\\]/g, '\\$&')).replace(dollar, '\\x24')}'`;
}
