/** A verb's result in words, for any front to show. */
import type { Refusal } from '../../base/errors.js';
import type { Lines } from '../../base/text.js';
import type { Verb } from '../verb.js';

/** Either a "no", or the text with a remark beside it. */
export interface WordedResult {
  refusal?: Refusal;
  text: Lines | Uint8Array;
  note?: Lines;
}

export function refusalIn(result: unknown): Refusal | undefined {
  return (result as { error?: Refusal } | undefined)?.error;
}

export function inWords(
  verb: Verb,
  result: unknown,
  input: Record<string, unknown>,
  isForAgent = false,
): WordedResult {
  const refusal = refusalIn(result);
  if (refusal) return { refusal, text: [] };
  return { text: verb.text?.(result, input) ?? '', note: verb.note?.(result, input, isForAgent) };
}

export function statusOf(verb: Verb, result: unknown): number {
  return verb.status?.(result) ?? (refusalIn(result) ? 1 : 0);
}
