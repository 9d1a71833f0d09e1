/** The queue and the recent events. */
import type { EventRow, QueueRow } from '../board.js';
import { clockTime, stateWords } from './card.js';
import { type DomChild, el } from './dom.js';

const EVENT_TONES: Record<string, string> = {
  granted: 'busy',
  released: 'plain',
  recovered: 'good',
  'set-aside': 'bad',
  'device-lost': 'bad',
};

function panel(title: string, remark: string | false, rows: HTMLElement[], whenEmpty: string): DomChild {
  return [
    el('h2', {}, title, remark && el('small', {}, remark)),
    rows.length > 0 ? el('ol.panel', {}, rows) : el('p.panel.dim', {}, whenEmpty),
  ];
}

export function queuePanel(queue: QueueRow[]): DomChild {
  const rows = queue.map(({ name, owner, wants, waited, note, keptFor }, index) =>
    el(
      'li',
      {},
      el('span.place', {}, String(index + 1)),
      el(
        'div',
        {},
        el('b', { title: owner }, name),
        keptFor && el('span.tag.doubt', {}, 'place kept'),
        el('p.dim', {}, [wants, note, keptFor && `has ${keptFor} to ask again`].filter(Boolean).join(' · ')),
      ),
      el('small', {}, waited),
    ),
  );
  return panel('Queue', queue.length > 0 && `${queue.length} waiting`, rows, 'Nobody is waiting.');
}

export function eventsPanel(events: EventRow[]): DomChild {
  const rows = events.map(({ at, type, device, name, owner, note }) =>
    el(
      'li',
      { 'data-key': `${at} ${type} ${device}` },
      el('span.kind', {}, el(`span.tag.${EVENT_TONES[type] ?? 'doubt'}`, {}, stateWords(type))),
      el('div', {}, el('b', { title: owner }, name), ' ', device, note && el('span.dim', {}, ` · ${note}`)),
      el('small', {}, clockTime(at)),
    ),
  );
  return panel('Recent events', false, rows, 'Nothing has happened in the last day.');
}
