/** The live page: what it remembers, how it is drawn, and what clicks and keys do. */
import type { Board, Card } from '../board.js';
import { largeCard, smallCard, stateWords, toneOfState } from './card.js';
import { followBoard, type ServerContact } from './connection.js';
import { type DomChild, el, loadPictures, patchChildren } from './dom.js';
import { focusCard, moveFocus } from './keys.js';
import { eventsPanel, queuePanel } from './lists.js';

const COPIED_MS = 1500;
const FEW_CARDS = 2;
const MANY_CARDS = 12;
const CONTACT: Record<ServerContact, { tone: string; word: string; problem?: string }> = {
  connecting: { tone: 'plain', word: 'Connecting' },
  live: { tone: 'good', word: 'Live' },
  lost: {
    tone: 'bad',
    word: 'Disconnected',
    problem:
      'The server does not answer, so this is out of date. The page keeps trying. If device-lease watch was started again, open its new address.',
  },
  replaced: {
    tone: 'bad',
    word: 'Disconnected',
    problem: 'device-lease watch was started again, with a new key. Open the address that it printed.',
  },
};

const part = (id: string): HTMLElement => document.getElementById(id) as HTMLElement;
const dialog = part('enlarged') as HTMLDialogElement;
const search = part('search') as HTMLInputElement;

let board: Board = { cards: [], queue: [], events: [], problems: [], hasSurveyed: false };
let contact: ServerContact = 'connecting';
let onlyState: string | undefined;
/** These are the ids of cards. */
let enlarged: string | undefined;
let copied: string | undefined;

function matchingCards(): Card[] {
  const words = search.value.toLowerCase().split(/\s+/);
  return board.cards.filter(({ name, about, state, holder }) => {
    const { owner, as, branch, agent, label, builds } = holder ?? {};
    const text = [name, about, stateWords(state), owner, as, branch, agent, label, builds]
      .join(' ')
      .toLowerCase();
    return (!onlyState || state === onlyState) && words.every((word) => text.includes(word));
  });
}

function cardsInView(): string[] {
  if (enlarged) return [enlarged];
  return [...part('cards').querySelectorAll<HTMLElement>('[data-card]')]
    .filter((card) => {
      const { top, bottom } = card.getBoundingClientRect();
      return bottom > 0 && top < innerHeight;
    })
    .map(({ dataset }) => dataset.card as string);
}

function stateButtons(): DomChild {
  const states = [...new Set([...board.cards.map(({ state }) => state), onlyState ?? []].flat())];
  const rank = (state: string): number => ['free', 'leased'].indexOf(state);
  return states
    .sort((a, b) => rank(b) - rank(a) || a.localeCompare(b))
    .map((state) =>
      el(
        `button.tag.${toneOfState(state)}`,
        {
          type: 'button',
          'data-key': state,
          'data-state': state,
          'aria-pressed': String(state === onlyState),
        },
        `${board.cards.filter((card) => card.state === state).length} ${stateWords(state)}`,
      ),
    );
}

function noCards(): HTMLElement {
  if (board.cards.length > 0) return el('p.panel.dim', {}, 'No device matches. Esc shows them all.');
  return board.hasSurveyed
    ? el(
        'p.panel.dim',
        {},
        'There are no devices. ',
        el('code', {}, 'device-lease doctor'),
        ' checks the set-up.',
      )
    : el('p.panel.dim', {}, 'Looking for devices…');
}

function draw(): void {
  const { tone, word, problem } = CONTACT[contact];
  const cards = matchingCards();
  const { length } = board.queue;
  const title = `${problem ? `${word} · ` : length > 0 ? `${length} waiting · ` : ''}Devices`;
  document.title = board.host ? `${title} on ${board.host}` : title;
  document.body.classList.toggle('is-lost', problem !== undefined);
  const problems = (problem ? [problem] : board.problems).map((text) => el('p.reason.bad', {}, text));
  patchChildren(part('connection'), el(`span.${tone}`, {}, word));
  patchChildren(part('problems'), problems);
  const waiting = length > 0 && el('a.tag.doubt', { href: '#queue' }, `${length} waiting`);
  patchChildren(part('states'), stateButtons(), waiting);
  part('cards').className = cards.length <= FEW_CARDS ? 'few' : cards.length > MANY_CARDS ? 'many' : '';
  patchChildren(part('cards'), cards.length > 0 ? cards.map((card) => smallCard(card, copied)) : noCards());
  document.body.classList.toggle('has-one', cards.length === 1);
  patchChildren(part('queue'), queuePanel(board.queue));
  patchChildren(part('events'), eventsPanel(board.events));

  drawEnlarged(cards, problem);
  if (!problem) loadPictures();
}

function drawEnlarged(cards: Card[], problem: string | undefined): void {
  const former = dialog.querySelector<HTMLElement>('[data-card]')?.dataset.card;
  const chosen = board.cards.find(({ id }) => id === enlarged);
  enlarged = chosen?.id;
  const place = chosen && cards.includes(chosen) ? `${cards.indexOf(chosen) + 1} of ${cards.length}` : '';
  patchChildren(
    dialog,
    chosen && [largeCard(chosen, place, copied), problem && el('p.reason.bad', {}, problem)],
  );
  if (chosen && !dialog.open) {
    dialog.showModal();
    dialog.querySelector<HTMLElement>('[data-action="close"]')?.focus();
  } else if (!chosen && former) {
    dialog.close();
    focusCard(former);
  }
}

function enlargeNeighbour(step: number): void {
  const cards = matchingCards();
  enlarged = cards.at((cards.findIndex(({ id }) => id === enlarged) + step) % cards.length)?.id;
}

async function copyCommand(card: HTMLElement): Promise<void> {
  const command = card.querySelector('.next code') as HTMLElement;
  try {
    await navigator.clipboard.writeText(command.textContent ?? '');
  } catch {
    // A frame may be denied the clipboard, and the person's own Ctrl-C never is.
    return getSelection()?.selectAllChildren(command);
  }
  copied = card.dataset.card;
  draw();
  setTimeout(() => {
    copied = undefined;
  }, COPIED_MS);
}

document.addEventListener('click', ({ target }) => {
  if (!(target instanceof HTMLElement)) return;
  const card = target.closest<HTMLElement>('[data-card]');
  const { action, state } = target.dataset;
  const isSelecting = getSelection()?.isCollapsed === false && !target.closest('button');
  if (state) onlyState = state === onlyState ? undefined : state;
  else if (action === 'copy' && card) void copyCommand(card);
  else if (action === 'close' || target === dialog) enlarged = undefined;
  else if (action) enlargeNeighbour(action === 'next' ? 1 : -1);
  else if (card && !isSelecting && !target.closest('.next')) enlarged = card.dataset.card;
  draw();
});

dialog.addEventListener('cancel', () => {
  enlarged = undefined;
  draw();
});

search.addEventListener('input', draw);

/** Returns whether the key was ours. */
function press(key: string, target: HTMLElement): boolean {
  const card = (
    enlarged ? dialog.querySelector('[data-card]') : target.closest('[data-card]')
  ) as HTMLElement | null;
  if (key === 'Escape' && enlarged) enlarged = undefined;
  else if (key === 'Escape') {
    search.value = '';
    onlyState = undefined;
  } else if (target === search) {
    if (key !== 'Enter' && key !== 'ArrowDown') return false;
    focusCard(undefined);
  } else if (key === 'c' && card) void copyCommand(card);
  else if (enlarged) {
    if (key !== 'ArrowLeft' && key !== 'ArrowRight') return false;
    enlargeNeighbour(key === 'ArrowRight' ? 1 : -1);
  } else if (key === '/') search.focus();
  else return moveFocus(key);
  draw();
  return true;
}

document.addEventListener('keydown', (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (press(event.key, event.target as HTMLElement)) event.preventDefault();
});

draw();
void followBoard(cardsInView, (now, latest) => {
  contact = now;
  board = latest ?? board;
  draw();
});
