/** Moving between the cards with the keyboard. */

const OPENERS = '#cards .open';

export function focusCard(id: string | undefined): void {
  const card = document.querySelector(id ? `#cards [data-card="${id}"]` : '#cards [data-card]');
  card?.querySelector<HTMLElement>('.open')?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: 'nearest' });
}

/** Returns false for a key that is not ours, so that it still scrolls the page. */
export function moveFocus(key: string): boolean {
  const cards = [...document.querySelectorAll(OPENERS)].map((each) => each.closest('article') as HTMLElement);
  const at = cards.findIndex((card) => card.contains(document.activeElement));
  if (at < 0) {
    const isOurs = cards.length > 0 && (key === 'ArrowRight' || key === 'ArrowLeft');
    if (isOurs) focusCard(undefined);
    return isOurs;
  }
  const columns = cards.filter(({ offsetTop }) => offsetTop === cards[0]?.offsetTop).length;
  const places: Record<string, number> = {
    ...{ ArrowLeft: at - 1, ArrowRight: at + 1, ArrowUp: at - columns, ArrowDown: at + columns },
    ...{ Home: 0, End: cards.length - 1 },
  };
  const next = cards[places[key] ?? -1];
  if (next) focusCard(next.dataset.card);
  return next !== undefined;
}
