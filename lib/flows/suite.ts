/** Runs every flow of a folder, with retries and a report. */

import { resolve } from 'node:path';
import { normalizeError, usageError } from '../base/errors.js';
import { validateWritable } from '../base/files.js';
import type { SuiteRunOptions } from './attempt.js';
import type { LeaseChoice, LeaseOptionReader } from './devices.js';
import { replaceEarlierResults } from './earlier-results.js';
import { findFlows } from './find.js';
import { readEarlierTimes } from './order.js';
import { SuiteProgress } from './progress.js';
import type { Attempt, SuiteResult } from './report.js';
import { runAll } from './rounds.js';
import type { FlowCall } from './step.js';
import type { GivenValues } from './variables/declarations.js';

interface SuiteRequest extends LeaseChoice, SuiteRunOptions {
  paths: string[];
  junit?: string;
  retries?: number;
  vars?: GivenValues;
  onAttempt?(attempt: Attempt): void;
}

export async function runSuite(
  input: SuiteRequest,
  leaseOptions: LeaseOptionReader,
  call: FlowCall,
): Promise<SuiteResult> {
  const { path, files } = await prepare(input, call).catch(async (cause: unknown) => {
    await replaceEarlierResults(
      { junit: input.junit },
      call.secrets.redactError(normalizeError(cause)),
      call,
    );
    throw cause;
  });
  const times = await readEarlierTimes(path, call.cwd);
  const progress = new SuiteProgress(files, path, call.evidence);
  try {
    await runAll(files, { ...input, times }, leaseOptions, call, (attempt) => {
      progress.add(attempt);
      input.onAttempt?.(attempt);
    });
  } catch (cause) {
    progress.save(call.secrets.redactError(normalizeError(cause)));
    throw cause;
  }
  const suite = progress.save();
  const doubts = suite.flows.flatMap(({ file, attempts: [first] }) =>
    first?.device === null ? ({ kind: 'not-run', message: `${file}: ${first.error?.message}` } as const) : [],
  );
  await call.evidence?.finish({ status: suite.success ? 0 : 1, doubts });
  return suite;
}

async function prepare(
  { junit, paths }: SuiteRequest,
  call: FlowCall,
): Promise<{ path?: string; files: string[] }> {
  const path = junit === undefined ? undefined : reportPath(junit, call);
  return { path, files: await findFlows(paths, call) };
}

function reportPath(file: string, { cwd }: FlowCall): string {
  if (/\.flow$/i.test(file))
    throw usageError(
      `the report would overwrite the flow ${file}`,
      'Name a file for it, as in --junit report.xml.',
    );
  return validateWritable(resolve(cwd, file), { makesFolder: true });
}
