/** From a verb's result to a tool's: text, and perhaps a picture. Some hosts drop both if there is `structuredContent`. */

import type { CallToolResult } from '@modelcontextprotocol/server';
import type { DeviceLeaseError, Refusal } from '../base/errors.js';
import { joinLinesWithTabs, plural } from '../base/text.js';
import { inWords } from '../verbs/words/answer.js';
import type { OfferedVerb } from './offers.js';
import { inToolTerms, namesFlagOfStep } from './wording.js';

/** About the 10,000 tokens past which a host warns, or cuts without a thought for what matters. */
const MAX_CHARACTERS = 28_000;

export interface ToolAnswer {
  /** Each is safe to show, and its line breaks are ours. */
  texts: string[];
  png?: Uint8Array;
  isError?: boolean;
}

export function toolAnswerOf(
  offer: OfferedVerb,
  result: unknown,
  given: Record<string, unknown>,
): ToolAnswer {
  const { refusal, text, note = [] } = inWords(offer.verb, result, given, true);
  if (refusal) return refusalOf(refusal, offer);
  if (text instanceof Uint8Array) return { texts: [joinLinesWithTabs(note)], png: text };
  // A look's text may be a log's or a field's, and so may a flow's. Any other is ours, but for what it quotes.
  const isOurs = offer.verb.needs === 'host' || (offer.verb.acts !== false && offer.name !== 'flow');
  const said = joinLinesWithTabs(text);
  return { texts: [isOurs ? inToolTerms(said, offer) : said, inToolTerms(joinLinesWithTabs(note), offer)] };
}

export function refusalOf(
  {
    code,
    message,
    hint,
    topic,
  }: Pick<Refusal, 'message' | 'hint'> & Partial<Pick<DeviceLeaseError, 'code' | 'topic'>>,
  offer?: OfferedVerb,
): ToolAnswer {
  // A flow's lines are commands, so what is said of a mistake in one is right as it is.
  const isOfLine = offer?.name === 'flow' && code === 'USAGE';
  const reword = (text: string): string => (offer && !isOfLine ? inToolTerms(text, offer) : text);
  // The hints for these are about a shell's variables.
  const isLeaseGone = code === 'LEASE_LOST' || topic === 'token';
  const next = isLeaseGone
    ? 'Call acquire, then look: it may be another device.'
    : reword(withoutFuzzy(hint, offer));
  // Only the user may widen what is lent or destroyed, so these hints may name a flag that no tool has.
  const remark =
    code === 'REFUSED' || code === 'DEVICE_NOT_FOUND'
      ? "If this takes a flag that the tool has no argument for, that is the user's to give. Ask them."
      : '';
  const way = offer && namesFlagOfStep(next, offer) ? 'Give that flag in a step of the flow tool.' : remark;
  return { texts: [reword(message), next, way], isError: true };
}

/** Only a flow's step can take that advice. */
function withoutFuzzy(hint: string, offer?: OfferedVerb): string {
  return offer?.name === 'flow' ? hint : hint.replace(/ --fuzzy [^.]*\./, '');
}

export function toResult({ texts, png, isError }: ToolAnswer): CallToolResult {
  const text = shorten(texts.filter(Boolean).join('\n'));
  const picture = png && {
    type: 'image' as const,
    mimeType: 'image/png',
    data: Buffer.from(png).toString('base64'),
  };
  const words = { type: 'text' as const, text: text || 'nothing to show' };
  return { content: picture ? [picture, ...(text ? [words] : [])] : [words], ...(isError && { isError }) };
}

/** The start has the outcome, and the end has the next step or a log's latest lines. */
function shorten(text: string): string {
  if (text.length <= MAX_CHARACTERS) return text;
  const half = MAX_CHARACTERS / 2;
  // Neither may end in part of a line, or of a character.
  const head = text.slice(0, half).replace(/\n[^\n]*$|[\ud800-\udbff]$/, '');
  const tail = text.slice(-half).replace(/^[^\n]*\n|^[\udc00-\udfff]/, '');
  const omitted = plural(text.length - head.length - tail.length, 'character');
  return `${head}\n[${omitted} are left out here. Ask for less, as with find, interactive, tail or level.]\n${tail}`;
}
