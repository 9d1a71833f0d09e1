/** A suite's result as JUnit XML. Retries are written as Maven's Surefire does, which is what CI systems read. */
import { basename, dirname, relative } from 'node:path';
import { printable } from '../base/text.js';
import { isoTime } from '../base/time.js';
import { type Attempt, countOf, type FlowReport, type SuiteResult } from './report.js';
import { flowStepLines } from './run.js';

const DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n';
/** A report of ours is known by this. */
export const OPENING: string = `${DECLARATION}<testsuites name="device-flow" `;

type Attributes = Record<string, string | number>;

/**
 * XML has no way at all to write most control characters, or U+FFFE and U+FFFF. CI systems obey marks such as
 * `[[ATTACHMENT|path]]` wherever they stand, and would publish that file, so a space is put into each.
 */
function escaped(text: string): string {
  return printable(text)
    .replace(/\[(?=\[\w+\|)/g, '[ ')
    .replace(/[\ufffe\uffff]/g, '\ufffd')
    .replace(/[&<>"]/g, (character) => `&${{ '&': 'amp', '<': 'lt', '>': 'gt' }[character] ?? 'quot'};`);
}

function element(name: string, attributes: Attributes, content = ''): string {
  const pairs = Object.entries(attributes).map(([key, value]) => ` ${key}="${escaped(String(value))}"`);
  return `<${name}${pairs.join('')}${content ? `>${content}</${name}>` : '/>'}`;
}

const asText = (lines: string[]): string => lines.map(escaped).join('\n');
const nested = (children: string[]): string => (children.length > 0 ? `\n${children.join('\n')}\n` : '');
const seconds = (ms: number): string => (ms / 1000).toFixed(3);

/** Pictures are named from `reportFolder`, so that the report still finds them when both are moved. */
export function junitOf({ flows, durationMs }: SuiteResult, startedAt: number, reportFolder = '.'): string {
  const totals = {
    name: 'device-flow',
    tests: flows.length,
    failures: countOf(flows, 'failed'),
    errors: countOf(flows, 'error'),
    time: seconds(durationMs),
  };
  const suite = element(
    'testsuite',
    { ...totals, skipped: 0, timestamp: isoTime(startedAt).slice(0, 19) },
    nested(flows.map((flow) => testCase(flow, reportFolder))),
  );
  return `${DECLARATION}${element('testsuites', totals, nested([suite]))}\n`;
}

function testCase({ file, outcome, attempts }: FlowReport, reportFolder: string): string {
  const last = attempts.at(-1) as Attempt;
  const children = [
    ...(last.error
      ? [element(outcome === 'error' ? 'error' : 'failure', causeOf(last), detailsOf(last))]
      : []),
    ...attempts.slice(0, -1).map((earlier) => {
      const name = `${outcome === 'flaky' ? 'flaky' : 'rerun'}${earlier.outcome === 'error' ? 'Error' : 'Failure'}`;
      return element(name, causeOf(earlier), element('stackTrace', {}, detailsOf(earlier)));
    }),
    element('system-out', {}, attempts.flatMap((each) => outputOf(each, reportFolder)).join('\n')),
  ];
  return element('testcase', { ...testCaseNames(file), time: seconds(last.durationMs) }, nested(children));
}

/** What a report calls the flow in this file. */
export function testCaseNames(file: string): { name: string; classname: string } {
  const folder = dirname(file);
  return { name: basename(file), classname: folder === '.' ? 'device-flow' : folder };
}

function causeOf({ error }: Attempt): Attributes {
  return { message: error?.message.split('\n')[0] ?? '', type: error?.code ?? '' };
}

function detailsOf({ error }: Attempt): string {
  return asText(`${error?.message}\n${error?.hint}`.split('\n'));
}

function outputOf({ attempt, device, steps, screenshot }: Attempt, reportFolder: string): string[] {
  return [
    ...(device ? [escaped(`attempt ${attempt}, on ${device}`)] : []),
    ...steps
      .filter(({ success }) => success)
      .flatMap(flowStepLines)
      .map(escaped),
    // Jenkins and GitLab show a picture that is named thus.
    ...(screenshot ? [`[[ATTACHMENT|${escaped(relative(reportFolder, screenshot))}]]`] : []),
  ];
}
