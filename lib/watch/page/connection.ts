/** Asks the server for the board while the page is visible. The server takes pictures only while it is asked. */
import type { Board } from '../board.js';

const POLL_MS = 300;
const RETRY_MS = 1000;
const PATIENCE_MS = 5000;

/** `replaced`: another server answers at this port, with another key. */
export type ServerContact = 'connecting' | 'live' | 'lost' | 'replaced';

export async function followBoard(
  inView: () => string[],
  onAnswer: (contact: ServerContact, board?: Board) => void,
): Promise<never> {
  for (;;) {
    while (document.hidden)
      await new Promise((resolve) => document.addEventListener('visibilitychange', resolve, { once: true }));
    const [contact, board] = await ask(inView()).catch((): [ServerContact] => ['lost']);
    onAnswer(contact, board);
    await new Promise((resolve) => setTimeout(resolve, board ? POLL_MS : RETRY_MS));
  }
}

async function ask(cards: string[]): Promise<[ServerContact, Board?]> {
  const response = await fetch(`board?view=${cards.join('+')}`, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (response.ok) return ['live', (await response.json()) as Board];
  return [response.status === 403 ? 'replaced' : 'lost'];
}
