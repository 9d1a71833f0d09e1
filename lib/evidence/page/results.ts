/** The sections on a run's tests, and on its parts. */

import { describeDevice } from '../../base/device.js';
import { formatDuration } from '../../base/time.js';
import { PAGE_FILE } from '../folder.js';
import { type Html, type HtmlPart, html } from '../html.js';
import type { Receipt, ReceiptPart, TestFailure, TestResults } from '../receipt.js';
import { verdictOf } from '../verdict.js';
import { pageSection, pageTable } from './blocks.js';

export function countsOf(tests: TestResults): string {
  const kinds = ['failed', 'flaky', 'passed', 'skipped', 'unfinished'] as const;
  return kinds.flatMap((kind) => (tests[kind] > 0 ? `${tests[kind]} ${kind}` : [])).join(', ') || 'none ran';
}

export function partLink(folder: string, text: string = folder): Html {
  return html`<a href="${encodeURIComponent(folder)}/${PAGE_FILE}">${text}</a>`;
}

export function failuresSection({ tests, command }: Receipt): HtmlPart {
  if (!tests?.failures.length) return undefined;
  const { failures, failed, flaky } = tests;
  const title = `${failed > 0 ? 'Failed' : 'Flaky'} ${command ? 'tests' : 'flows'}`;
  const extent = failed + flaky > failures.length && `the first ${failures.length} of ${failed + flaky}`;
  return pageSection(title, failures.map(failureCard), extent);
}

function failureCard(failure: TestFailure, index: number): Html {
  const { name, outcome, message, details, device, report, folder } = failure;
  return html`<div id="failure-${index + 1}" class="card ${outcome === 'failed' ? 'bad' : 'doubt'}">
<p><b>${folder ? partLink(folder, name) : name}</b> ${outcome === 'flaky' && html`<span class="tag">passed on a retry</span> `}${device && html`<small>on ${device}</small>`}</p>
<pre class="message">${message}</pre>
${details && html`<details><summary>Details</summary><pre>${details}</pre></details>`}
${report && html`<p class="dim">${report}</p>`}</div>`;
}

export function partsSection({ parts }: Receipt): HtmlPart {
  const noun = parts.some(({ flow }) => flow) ? 'Flow' : 'Part';
  const body = parts.length > 0 && pageTable(['', noun, 'Result', 'Device', 'Took'], parts.map(partRow));
  return pageSection(`${noun}s`, body);
}

function partRow(part: ReceiptPart): Html {
  const { folder, status, trusted, device, reason, durationMs, flow } = part;
  const [tone, mark] = status
    ? ['bad', '\u2717']
    : status === 0 && trusted
      ? ['good', '\u2713']
      : ['doubt', '?'];
  return html`<tr class="${tone}"><td class="fit mark">${mark}</td>
<td class="did">${partLink(folder, flow?.file)}${flow && flow.attempt > 1 && html` <small>attempt&nbsp;${flow.attempt}</small>`}</td>
<td class="said">${verdictOf(part)}${status !== null && !trusted && ', in doubt'}${reason && `: ${reason}`}</td>
<td class="fit dim">${device && describeDevice(device)}</td>
<td class="fit dim">${durationMs !== null && formatDuration(durationMs)}</td></tr>
`;
}
