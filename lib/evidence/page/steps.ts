import { clip } from '../../access/journal.js';
import { formatDuration } from '../../base/time.js';
import { type Html, html } from '../html.js';
import type { Receipt } from '../receipt.js';
import type { Step } from '../step.js';
import { inlinePicture, PAGE_LIMITS, pageTable } from './blocks.js';

/** The journal has them as they ended. */
export function stepsInOrder(steps: Step[]): Step[] {
  return steps.toSorted((a, b) => Date.parse(a.at) - Date.parse(b.at));
}

export function stepTable({ startedAt }: Receipt, steps: Step[], pictures?: Map<Step, Buffer>): Html {
  const failures = steps.filter(({ success }) => !success).slice(-PAGE_LIMITS.items);
  const shown = new Set([...new Set([...failures, ...steps.toReversed()])].slice(0, PAGE_LIMITS.steps));
  const rows = stepsInOrder(steps).map((step, index) => {
    const { at, verb, target = '', success, message = '', durationMs, file, line, screen } = step;
    const png = pictures?.get(step);
    return (
      shown.has(step) &&
      html`<tr id="step-${index + 1}" class="${success ? 'good' : 'bad'}"><td class="fit dim">${index + 1}</td>
<td class="fit mark" title="${success ? 'succeeded' : 'failed'}">${success ? '\u2713' : '\u2717'}</td>
<td class="did"><b>${verb}</b> <code>${clip(target, PAGE_LIMITS.characters)}</code>${file && html`<br><small>${file}:${line}</small>`}</td>
<td class="said">${clip(message, success ? PAGE_LIMITS.characters : undefined)}${png && inlinePicture(png, target)}${screen && html`<details><summary>The screen afterwards</summary><pre>${screen}</pre></details>`}</td>
<td class="fit dim" title="${at}">+${((Date.parse(at) - Date.parse(startedAt)) / 1000).toFixed(1)}s</td>
<td class="fit dim">${formatDuration(durationMs)}</td></tr>\n`
    );
  });
  return pageTable(['', '', 'Step', 'Result', 'Began', 'Took'], rows);
}
