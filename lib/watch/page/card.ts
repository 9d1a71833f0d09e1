/** A device, as a card and enlarged. */
import type { Card, CardHolder, StepRow } from '../board.js';
import { type DomChild, el } from './dom.js';

const TONES: Record<string, string> = {
  leased: 'busy',
  free: 'good',
  'set-aside': 'bad',
  offline: 'bad',
  stopped: 'plain',
  excluded: 'plain',
};
const STEPS_ON_A_CARD = 6;

export const toneOfState = (state: string): string => TONES[state] ?? 'doubt';
export const stateWords = (state: string): string => state.replaceAll('-', ' ');
export const clockTime = (at: number): string =>
  new Date(at).toLocaleTimeString(undefined, { hour12: false });

export function smallCard(card: Card, copied: string | undefined): HTMLElement {
  const { id, name, holder, state } = card;
  const label = `${name}, ${stateWords(state)}${holder ? ` to ${holder.name}` : ''}. Enlarge`;
  return el(
    `article.device.${toneOfState(state)}`,
    { 'data-key': id, 'data-card': id },
    screenOf(card),
    el(
      'div.facts',
      {},
      heading(card, el('button.open', { type: 'button', 'aria-label': label, title: name }, name)),
      reasonOf(card),
      holder && [
        el(
          'p.who',
          { title: holder.owner },
          el('b', {}, holder.name),
          holder.as && ` as ${holder.as}`,
          holder.branch && [' ', el('span.branch', { title: holder.branch }, holder.branch)],
        ),
        (holder.agent || holder.label) &&
          el('p.line.dim', {}, [holder.agent, holder.label].filter(Boolean).join(' · ')),
        holder.builds[0] && el('p.line.dim', { title: holder.builds.join(', ') }, holder.builds.join(', ')),
        el('p.dim.times', {}, `held ${holder.held} · ${holder.idle ? `idle ${holder.idle}` : 'in use'}`),
        el('ol.trail', {}, runningRows(holder), holder.steps.slice(0, STEPS_ON_A_CARD).map(stepItem)),
      ],
      !holder && card.screen.detail && el('p.dim.why', {}, card.screen.detail),
      card.lastHolder && el('p.dim', {}, `Last held by ${card.lastHolder}`),
    ),
    nextCommand(card, copied),
  );
}

export function largeCard(card: Card, place: string, copied: string | undefined): HTMLElement {
  const { holder, screen } = card;
  const tool = (action: string, label: string, sign: string): HTMLElement =>
    el('button.tool', { type: 'button', 'data-action': action, 'aria-label': label, title: label }, sign);
  return el(
    `div.large.${toneOfState(card.state)}`,
    { 'data-card': card.id },
    el(
      'div.tools',
      {},
      el('span.dim', {}, place),
      tool('previous', 'Previous device', '←'),
      tool('next', 'Next device', '→'),
      tool('close', 'Close', '✕'),
    ),
    screenOf(card),
    el(
      'div.facts',
      {},
      heading(card, el('span', { id: 'enlarged-name' }, card.name)),
      reasonOf(card),
      screen.detail && el('p.dim', {}, screen.detail),
      el('dl.details', {}, holder ? holderDetails(holder) : detail('Last held by', card.lastHolder)),
      nextCommand(card, copied),
      holder && [
        el('h3', {}, 'Last steps'),
        holder.running.length + holder.steps.length === 0
          ? el('p.dim', {}, 'None yet on this machine.')
          : el('ol.trail', {}, runningRows(holder), holder.steps.map(stepItem)),
      ],
    ),
  );
}

function heading({ state, about }: Card, name: HTMLElement): DomChild {
  return [
    el('div.named', {}, el('h2', {}, name), el('span.tag', {}, stateWords(state))),
    el('p.line.dim.about', { title: about.join(' · ') }, about.join(' · ')),
  ];
}

function reasonOf({ reason }: Card): DomChild {
  return reason && el('p.reason', { 'data-key': 'reason' }, reason);
}

function screenOf({ id, name, screen: { picture, status, note, detail } }: Card): HTMLElement {
  const isWide = picture !== undefined && picture.width > picture.height;
  return el(
    `figure.display.is-${status}${picture ? '' : '.is-empty'}${isWide ? '.is-wide' : ''}`,
    // The key keeps one device's picture from standing under another's name while the next one loads.
    { 'data-key': id, title: detail },
    picture &&
      el('img', {
        'data-src': `picture/${id}/${picture.version}`,
        alt: `The screen of ${name}`,
        width: picture.width,
        height: picture.height,
      }),
    note && el('figcaption', {}, note),
  );
}

function detail(term: string, ...values: (string | undefined)[]): DomChild {
  const given = values.filter(Boolean);
  return (
    given.length > 0 && [
      el('dt', {}, term),
      el(
        'dd',
        {},
        given.map((value) => el('div', {}, value)),
      ),
    ]
  );
}

function holderDetails(holder: CardHolder): DomChild {
  return [
    detail(holder.owner === holder.name ? 'Owner' : 'Worktree', holder.owner),
    detail('As', holder.as),
    detail('Branch', holder.branch),
    detail('Agent', holder.agent),
    detail('Label', holder.label),
    detail('Build', ...holder.builds),
    detail('Held', holder.held),
    detail('Idle', holder.idle ?? 'in use'),
    detail('Expires', `in ${holder.expires}`),
  ];
}

function runningRows({ running }: CardHolder): DomChild {
  return running.map(({ command, elapsed }) =>
    el(
      'li.running',
      { title: command, 'data-key': 'running' },
      el('span.sign', { role: 'img', 'aria-label': 'running' }),
      el('code', {}, command),
      el('small', {}, elapsed),
    ),
  );
}

function stepItem({ at, command, success, message, took }: StepRow): HTMLElement {
  return el(
    `li.${success ? 'done' : 'failed'}`,
    { title: message, 'data-key': `${at} ${command}` },
    el('span.sign', { role: 'img', 'aria-label': success ? 'done' : 'failed' }, success ? '✓' : '✕'),
    el('code', {}, command),
    el('small', {}, took),
    el('p.dim', {}, [clockTime(at), message].filter(Boolean).join(' · ')),
  );
}

function nextCommand({ id, next: { purpose, command } }: Card, copied: string | undefined): HTMLElement {
  return el(
    'div.next',
    { 'data-key': 'next' },
    el('small', {}, purpose),
    // A line must not break between the two dashes of a flag.
    el(
      'code',
      { title: command },
      command.split(/(--\S+)/).map((part, index) => (index % 2 ? el('span', {}, part) : part)),
    ),
    el(
      'button.copy',
      { type: 'button', 'data-action': 'copy', 'aria-label': `Copy: ${command}` },
      copied === id ? 'Copied' : 'Copy',
    ),
  );
}
