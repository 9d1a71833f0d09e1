/** A long flow that starts last leaves the other devices idle, so the longest start first. */
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { ignoring } from '../base/debug.js';
import { readUserFile } from '../base/files.js';
import { testCaseNames } from './junit.js';

const MAX_REPORT_BYTES = 64 * 2 ** 20;

/** Seconds, by the flow's full path. */
export type EarlierTimes = Map<string, number>;

/** The times in the report of the last run. One that is missing or broken has none. */
export async function readEarlierTimes(report: string | undefined, cwd: string): Promise<EarlierTimes> {
  const times =
    report && (await timesIn(resolve(cwd, report), cwd).catch(ignoring('reading the last report')));
  return times || new Map();
}

async function timesIn(report: string, cwd: string): Promise<EarlierTimes | undefined> {
  // To read a pipe or a terminal would wait.
  if (!statSync(report).isFile()) return undefined;
  const { XMLParser } = await import('fast-xml-parser');
  const parser = new XMLParser({
    ignoreAttributes: false,
    attributeNamePrefix: '',
    trimValues: false,
    stopNodes: ['*.testcase'],
    isArray: (name) => name === 'testcase',
  });
  const cases: Record<string, string>[] = parser.parse(readUserFile(report, MAX_REPORT_BYTES)).testsuites
    .testsuite.testcase;
  // A flow that never ran has a time of 0.
  const timed = cases.filter(({ time }) => Number(time) > 0);
  return new Map(
    timed.map(({ classname = '', name = '', time }) => [resolve(cwd, classname, name), Number(time)]),
  );
}

/** A flow with no time may be the longest, so it goes before those that have one. Equals keep their order. */
export function longestFirst<T extends { file: string }>(flows: T[], times: EarlierTimes, cwd: string): T[] {
  const timeOf = ({ file }: T): number => {
    const { classname, name } = testCaseNames(file);
    return times.get(resolve(cwd, classname, name)) ?? Number.MAX_VALUE;
  };
  const timed = flows.map((flow) => ({ flow, time: timeOf(flow) }));
  return timed.sort((a, b) => b.time - a.time).map(({ flow }) => flow);
}
