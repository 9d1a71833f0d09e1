/** index.html: one page with no script, which loads nothing but the video beside it. */

import { clip, STEPS_FILE } from '../../access/journal.js';
import { plural, quoteCommand } from '../../base/text.js';
import { PAGE_MARK, RECEIPT_FILE } from '../folder.js';
import { Html, type HtmlPart, html } from '../html.js';
import type { Receipt } from '../receipt.js';
import type { Step } from '../step.js';
import { STYLE } from '../style.js';
import { verdictOf } from '../verdict.js';
import {
  clippedLines,
  fileLink,
  inlinePicture,
  PAGE_LIMITS,
  pageSection,
  pageTable,
  shownOf,
} from './blocks.js';
import { pageHeader } from './header.js';
import { failuresSection, partLink, partsSection } from './results.js';
import { stepTable } from './steps.js';

const POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; media-src 'self' file:";

export interface Attachments {
  screenshot?: Buffer;
  tree?: string;
  log?: string;
  output?: string;
  pictures?: Map<Step, Buffer>;
}

export function renderPage(receipt: Receipt, steps: Step[], attachments: Attachments): string {
  const { doubts, refusals, missing, files } = receipt;
  const verdict = verdictOf(receipt).replace(/^./, (first) => first.toUpperCase());
  const title = `${verdict}: ${clip(quoteCommand(receipt.command ?? []), 80) || receipt.label || (receipt.tests ? 'a suite' : 'a lease')}`;
  const doubtCards = doubts
    .slice(0, PAGE_LIMITS.items)
    .map(
      ({ kind, message }) =>
        html`<p class="card doubt"><span class="tag">${kind}</span> ${clip(message)}</p>`,
    );
  const parts = Object.entries(files).flatMap(([key, name]) => (key.startsWith('video') && name) || []);
  const video =
    files.video &&
    html`${parts.map((name) => html`<video controls src="${encodeURIComponent(name)}"></video>`)}`;
  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
${new Html(PAGE_MARK)}
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<title>${title}</title>
<style>${STYLE}</style>
${pageHeader(receipt, verdict, steps)}
${failuresSection(receipt)}
${pageSection('Doubts', doubts.length > 0 && doubtCards, shownOf(doubts.length, PAGE_LIMITS.items, RECEIPT_FILE))}
${partsSection(receipt)}
${crashes(receipt)}
${output(receipt, attachments.output)}
${pageSection('Steps', steps.length > 0 && stepTable(receipt, steps, attachments.pictures), shownOf(steps.length, PAGE_LIMITS.steps, STEPS_FILE))}
${screen(receipt, attachments)}
${pageSection('Video', video)}
${log(receipt, attachments.log)}
${apps(receipt)}
${list(
  'Refusals',
  refusals.map(({ message }) => message),
)}
${list('Not collected', missing)}
<footer class="dim">Written by device-lease. The same as data: ${fileLink(RECEIPT_FILE)} and ${fileLink(STEPS_FILE)}.</footer>
</html>
`.source;
}

function crashes({ crashes: all }: Receipt): HtmlPart {
  const cards = all.slice(-PAGE_LIMITS.items).map(
    ({ app, kind, at, summary, details, folder }) => html`<div class="card bad">
<p><span class="tag">${kind}</span> <b>${app}</b> ${folder && html`in ${partLink(folder)} `}<small>${at} by the device's clock</small></p>
<pre>${clippedLines(details.some((line) => line.includes(summary)) ? details.slice(0, PAGE_LIMITS.stackLines) : [summary, ...details.slice(0, PAGE_LIMITS.stackLines)])}</pre></div>`,
  );
  return pageSection(
    'Crashes',
    all.length > 0 && cards,
    shownOf(all.length, PAGE_LIMITS.items, RECEIPT_FILE),
  );
}

function output({ files, status }: Receipt, text: string | undefined): HtmlPart {
  if (!files.output) return undefined;
  const file = fileLink(files.output);
  // The page is not written again while the command runs, and the file is.
  if (status === null)
    return pageSection('Output', html`<p class="card">What it has printed so far is in ${file}.</p>`);
  if (!text) return undefined;
  const all = text.trimEnd().split('\n');
  const { outputLines, characters } = PAGE_LIMITS;
  const lines = all
    .slice(-outputLines)
    .map((line) =>
      line.length > 2 * characters ? `${clip(line, characters)}${line.slice(-characters)}` : line,
    );
  const extent =
    all.length > outputLines ? `the last ${outputLines} lines of` : `${plural(all.length, 'line')} in`;
  return pageSection(
    'Output',
    html`<pre class="card log"><span>${lines.join('\n')}</span></pre>`,
    html`${extent} ${file}`,
  );
}

function screen({ files }: Receipt, { screenshot, tree }: Attachments): HtmlPart {
  const lines = tree?.trimEnd().split('\n');
  const body = html`<div class="screen">${screenshot && inlinePicture(screenshot, 'The screen')}
${lines && html`<pre class="card">${clippedLines(lines.slice(0, PAGE_LIMITS.treeLines))}</pre>`}</div>`;
  const remark = shownOf(lines?.length ?? 0, PAGE_LIMITS.treeLines, files.tree ?? '');
  return pageSection('The screen at the end', (screenshot || lines) && body, remark);
}

function log({ files }: Receipt, text: string | undefined): HtmlPart {
  if (text === undefined) return undefined;
  const all = text.split('\n').slice(0, -1);
  const lines = all.slice(-PAGE_LIMITS.logLines).map((line) => {
    const level = /^\S+ +\S+ +(?:\d+ +\d+ )?([WEF]) /.exec(line)?.[1];
    const shown = `${clip(line, PAGE_LIMITS.characters)}\n`;
    return level ? html`<span class="${level === 'W' ? 'doubt' : 'bad'}">${shown}</span>` : shown;
  });
  const extent =
    all.length > PAGE_LIMITS.logLines
      ? `the last ${PAGE_LIMITS.logLines} of ${all.length} lines`
      : plural(all.length, 'line');
  const body = html`<pre class="card log"><span>${all.length > 0 ? lines : 'Nothing was logged.'}</span></pre>`;
  return pageSection('Log since the grant', body, html`${extent} in ${fileLink(files.log ?? '')}`);
}

function apps({ apps: all }: Receipt): HtmlPart {
  const rows = all.slice(0, PAGE_LIMITS.items).map(
    ({ id, version, build, sha256, installed }) => html`<tr><td><b>${id}</b></td>
<td>${version}${build && ` build ${build}`}</td><td>${installed ? 'by this run' : 'not by this run'}</td>
<td><code title="${sha256}">${sha256?.slice(0, 16)}</code></td></tr>`,
  );
  const body = all.length > 0 && pageTable(['App', 'Version', 'Installed', 'SHA-256'], rows);
  return pageSection('Apps under test', body, shownOf(all.length, PAGE_LIMITS.items, RECEIPT_FILE));
}

function list(title: string, items: string[]): HtmlPart {
  const lines = items.slice(0, PAGE_LIMITS.items).map((item) => html`<p>${clip(item)}</p>`);
  return pageSection(
    title,
    items.length > 0 && html`<div class="card">${lines}</div>`,
    shownOf(items.length, PAGE_LIMITS.items, RECEIPT_FILE),
  );
}
