/** What the verbs that see and touch have in common. */

import { boolean, oneOf } from '../../base/readers.js';
import { plural } from '../../base/text.js';
import { formatDuration } from '../../base/time.js';
import { BACKENDS } from '../../drivers/controls.js';
import { option } from '../fields.js';

export const FUZZY = { fuzzy: option(boolean, 'Accept a single near spelling') };

export const BACKEND = {
  backend: option(oneOf(BACKENDS), `What reads the screen: ${BACKENDS.join(', ')}`),
};

export function lookNote(seen: ScreenResult, _input: unknown, isForAgent?: boolean): string[] {
  return [isForAgent ? undefined : backendNote(seen), seen.warning].filter((line) => line !== undefined);
}

interface ScreenResult {
  warning?: string;
  rendered?: string;
  showsScreen?: true;
  app?: string | null;
  backend?: string;
  durationMs?: number;
  elements?: unknown[];
}

export function backendNote({
  app,
  backend,
  durationMs = 0,
  elements = [],
}: ScreenResult): string | undefined {
  if (!backend || backend === 'file') return undefined;
  return `${plural(elements.length, 'element')} from ${backend} in ${formatDuration(durationMs)}${app ? `, with ${app} in front` : ''}`;
}

/** JSON leaves out what only serves to show a result as text. */
export function withoutText<T extends ScreenResult>({
  rendered: _,
  showsScreen: __,
  ...data
}: T): Omit<T, 'rendered' | 'showsScreen'> {
  return data;
}

export function describeChange({ rendered, changed }: ScreenResult & { changed: boolean | null }): string[] {
  if (rendered) return rendered.split('\n');
  return changed === null ? [] : [changed ? 'elements have moved' : 'nothing changed'];
}
