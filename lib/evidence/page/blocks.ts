/** What the sections of the page are made of. */

import { clip } from '../../access/journal.js';
import { Html, type HtmlPart, html } from '../html.js';

/** The files beside the page have the rest. */
export const PAGE_LIMITS = {
  steps: 500,
  logLines: 400,
  outputLines: 200,
  treeLines: 1000,
  items: 20,
  stackLines: 30,
  characters: 500,
};

export function pageSection(title: string, body: HtmlPart, remark?: HtmlPart): HtmlPart {
  return (
    body && html`<section><h2>${title}${remark && html` <small>${remark}</small>`}</h2>${body}</section>`
  );
}

export function fileLink(file: string): Html {
  return html`<a href="${encodeURIComponent(file)}">${file}</a>`;
}

export function inlinePicture(png: Buffer, description: string): Html {
  return html`<img alt="${description}" src="data:image/png;base64,${new Html(png.toString('base64'))}">`;
}

export function shownOf(count: number, most: number, file: string): HtmlPart {
  return count > most && html`${most} of ${count}; all are in ${fileLink(file)}`;
}

export function pageTable(headings: string[], rows: HtmlPart): Html {
  return html`<div class="card rows"><table><tr>${headings.map((heading) => html`<th>${heading}</th>`)}</tr>${rows}</table></div>`;
}

export function clippedLines(lines: string[]): string {
  return lines.map((line) => clip(line, PAGE_LIMITS.characters)).join('\n');
}
