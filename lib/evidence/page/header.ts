/** The top of the page: the verdict, and what it is put down to. */

import { clip } from '../../access/journal.js';
import { whatHappened } from '../../apps/describe-crash.js';
import { describeDevice } from '../../base/device.js';
import { plural, quoteCommand } from '../../base/text.js';
import { formatDuration } from '../../base/time.js';
import { type Html, type HtmlPart, html } from '../html.js';
import type { Receipt } from '../receipt.js';
import type { Step } from '../step.js';
import { causesOf, firstLineOf, NO_INTERFERENCE, verdictOf } from '../verdict.js';
import { PAGE_LIMITS } from './blocks.js';
import { countsOf, partLink } from './results.js';
import { stepsInOrder } from './steps.js';

export function pageHeader(receipt: Receipt, verdict: string, steps: Step[]): Html {
  const { status, trusted, device, command, queuedMs, heldMs, tests, startedAt, endedAt } = receipt;
  const system = device && `${device.platform === 'ios' ? 'iOS' : 'Android'} ${device.os ?? ''}`;
  const facts: [string, HtmlPart][] = [
    [command ? 'Tests' : 'Flows', tests && countsOf(tests)],
    ['Device', device && describeDevice(device)],
    ['System', system && `${system}${device.api ? `, API ${device.api}` : ''}`],
    ['Started', `${startedAt.slice(0, 19).replace('T', ' ')} UTC`],
    ['Queued', queuedMs !== null && formatDuration(queuedMs)],
    ['Held', heldMs !== null && formatDuration(heldMs)],
    ['Took', heldMs === null && endedAt && formatDuration(Date.parse(endedAt) - Date.parse(startedAt))],
    ['Label', receipt.label],
  ];
  const tone = status === null ? 'doubt' : status !== 0 || tests?.failed ? 'bad' : trusted ? 'good' : 'doubt';
  const trust = trusted ? NO_INTERFERENCE : `in doubt, for ${plural(receipt.doubts.length, 'reason')}`;
  return html`<header class="card ${tone}">
<div class="verdict"><h1>${verdict}</h1>${status !== null && html`<span class="tag">exit status ${status}</span>`}
<span class="tag ${trusted ? 'good' : 'doubt'}">${trust}</span></div>
${command && html`<p><code>$ ${clip(quoteCommand(command))}</code></p>`}
${causes(receipt, steps).map((cause) => cause && html`<p>${cause}</p>`)}
<dl>${facts.map(([name, value]) => value && html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>
</header>`;
}

function causes(receipt: Receipt, steps: Step[]): HtmlPart[] {
  const { error, tests } = receipt;
  if (error) return [`${error.message}. ${error.hint}`];
  const { test, part, step, crash } = causesOf(receipt, steps);
  const others = (tests?.failed ?? 0) - 1;
  const number = step && stepsInOrder(steps).indexOf(step) + 1;
  return [
    test && html`<a href="#failure-1"><b>${test.name}</b></a>${others > 0 && ` and ${others} more`} failed.`,
    part && html`${partLink(part.folder)} ${verdictOf(part)}${part.reason ? `: ${part.reason}` : '.'}`,
    step &&
      html`<a href="#step-${number}">Step ${number}</a> failed${step.file && `, at ${step.file}:${step.line}`}: <b>${step.verb}</b> ${clip(step.target ?? '', 120)}<br>${firstLineOf(step.message ?? '')}`,
    crash && html`<b>${crash.app}</b> ${whatHappened(crash)}: ${clip(crash.summary, PAGE_LIMITS.characters)}`,
  ];
}
