/** Explains a selector that did not find exactly one element. */

import { DeviceLeaseError, type ErrorCode, type Refusal } from '../../base/errors.js';
import type { Secrets } from '../../base/secrets.js';
import { chunks, printable, quote, suggest } from '../../base/text.js';
import { ROLES } from '../../drivers/controls.js';
import { appOf, inView, quoted, renderElement, toData, type UiElement } from '../render.js';
import type { Element, Screen } from '../screen.js';
import { selectorFor } from './describe.js';
import { type Match, match } from './match.js';
import { parseSelector } from './selector.js';

const MAX_LISTED = { ambiguous: 20, hidden: 3, missing: 5 };
const MAX_SUMMARY_LINES = 20;
const MAX_SUMMARY_TEXT = 60;

export interface Candidate extends UiElement {
  /** Finds this one and no other. */
  selector: string;
}

interface MissDetails {
  candidates: Candidate[];
  /** The message ends in a summary of the screen. */
  showsScreen: boolean;
  /** The hint is to scroll. */
  advisesScrolling: boolean;
}

/** The screen does not show what was asked for. The client returns these as results. */
export class Miss extends DeviceLeaseError {
  readonly details: Partial<MissDetails>;

  constructor(code: ErrorCode, message: string, hint: string, details: Partial<MissDetails> = {}) {
    // Whatever a miss names has been quoted or rendered, so its line breaks are ours.
    super(code, message.split('\n'), hint, { retryable: code === 'NOT_FOUND' || code === 'TIMEOUT' });
    this.details = details;
  }
}

/** The fields of a result that is a "no". */
export interface Failure {
  /** Why it did not succeed: `NOT_FOUND`, `AMBIGUOUS`, `TIMEOUT` or `ACTION_FAILED`. */
  error?: Refusal;
  /** What else the target may have meant. */
  candidates?: Candidate[];
  /** The error's message ends in a summary of the screen, so a flow need not add its own. */
  showsScreen?: true;
}

export function failureFields(cause: DeviceLeaseError, secrets: Secrets): Failure & { error: Refusal } {
  const { candidates = [], showsScreen } = cause instanceof Miss ? cause.details : {};
  return { error: secrets.redactError(cause).toJSON(), candidates, ...(showsScreen && { showsScreen }) };
}

export type FailedMatch = Exclude<Match, { kind: 'found' }>;

/** The elements that a message will name, and which therefore need refs. */
export function listed({ kind, elements }: FailedMatch): Element[] {
  return elements.slice(0, MAX_LISTED[kind]);
}

export function candidate(screen: Screen, element: Element): Candidate {
  return { ...toData(element), selector: selectorFor(screen, element) };
}

/** `after` says how long it was waited for, as in ` after 10s`. */
export function explain(screen: Screen, source: string, failed: FailedMatch, after = ''): Miss {
  const elements = listed(failed);
  const candidates = elements.map((element) => candidate(screen, element));
  const lines = elements.map((element, index) =>
    failed.kind === 'ambiguous'
      ? `\n  ${renderElement(element)}  →  ${candidates[index]?.selector}`
      : `\n  ${renderElement(element)}`,
  );
  const more = failed.elements.length - elements.length;
  const list = lines.join('') + (more > 0 && failed.kind === 'ambiguous' ? `\n  and ${more} more` : '');
  const name = /["=]/.test(source) ? printable(source) : quoted(source);
  if (failed.kind === 'ambiguous') {
    const message = `${name} matches ${failed.elements.length} elements:${list}`;
    return new Miss('AMBIGUOUS', message, 'Use one of these selectors, or its ref.', { candidates });
  }
  if (failed.kind === 'hidden' && failed.elements.some(({ isBehind }) => isBehind)) {
    const message = `${name} is behind a dialog or a sheet${after}${summaryOf(screen)}`;
    return new Miss('NOT_FOUND', message, 'Answer or close that first.', { candidates, showsScreen: true });
  }
  if (failed.kind === 'hidden') {
    const hint = 'Bring it into view first, as with device-tap --scroll down --until SELECTOR.';
    return new Miss('NOT_FOUND', `${name} is there but hidden${after}:${list}`, hint, {
      candidates,
      advisesScrolling: true,
    });
  }
  const correction = termAtFault(screen, source);
  const canScroll = screen.elements.some(({ visible, node }) => visible && node.scrollable);
  const advice = [
    list && 'Correct the selector. --fuzzy accepts a single near spelling.',
    canScroll && `It may be out of view: device-tap --scroll down --until ${quote(source)}`,
  ].filter(Boolean);
  return new Miss(
    'NOT_FOUND',
    `nothing matches ${name}${after}${list && `; near it:${list}`}${summaryOf(screen)}`,
    correction ?? (advice.join(' ') || 'Choose from what is there.'),
    { candidates, showsScreen: true, advisesScrolling: canScroll && !correction },
  );
}

/** Enough of the screen to choose the next step without another look. Controls are kept before texts. */
export function summaryOf(screen: Screen): string {
  const shown = inView(screen).filter(({ visible }) => visible);
  const kept = new Set([...shown.slice(0, 2), ...shown.filter(({ interactive }) => interactive), ...shown]);
  const lines = [...kept]
    .slice(0, MAX_SUMMARY_LINES)
    .sort((a, b) => a.index - b.index)
    .map(({ label, node, ...element }) =>
      renderElement({ ...element, label: cut(label), node: { ...node, value: cut(node.value) } }),
    );
  if (shown.length > lines.length)
    lines.push(`and ${shown.length - lines.length} more, which device-ui shows`);
  const app = appOf(screen);
  return `\n${app ? printable(app) : 'The screen'} shows${lines.map((line, index) => `${index ? '' : ':'}\n  ${line}`).join('') || ' nothing'}`;
}

function cut(text: string): string {
  const [start = '', rest] = chunks(text.slice(0, 4 * MAX_SUMMARY_TEXT), MAX_SUMMARY_TEXT);
  return rest ? `${start}\u2026` : start;
}

function termAtFault(screen: Screen, source: string): string | undefined {
  if (/^e\d+$/.test(source)) return `For the ref, write @${source}.`;
  for (const { role, near, index } of parseSelector(source).queries) {
    const meant = role && suggest(role, ROLES);
    if (meant && meant !== role.toLowerCase()) return `Did you mean role=${meant}?`;
    const isAnchorGone =
      near && /missing|hidden/.test(match(screen, { source, queries: [{ bare: near, states: {} }] }).kind);
    if (isAnchorGone) return `${quoted(near)} itself is not on the screen.`;
    if (index !== undefined) return 'index= counts from 0. Without it, the matches are listed.';
  }
  return undefined;
}
