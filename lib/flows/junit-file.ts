import { closeSync, openSync, readSync, realpathSync, renameSync, rmSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { attempt } from '../base/debug.js';
import type { DeviceLeaseError } from '../base/errors.js';
import { writeUserFile } from '../base/files.js';
import { uniqueName } from '../base/text.js';
import { junitOf, OPENING } from './junit.js';
import { type SuiteResult, summarise, withoutDevice } from './report.js';

export function writeReport(path: string, suite: SuiteResult, startedAt: number): void {
  writeUserFile(path, Buffer.from(junitOf(suite, startedAt, dirname(path))));
}

/**
 * Brings the report of a running suite up to date. It is whole at every moment, since the suite may be killed at any.
 * A failure is left for the last write to report.
 */
export function updateReport(path: string, suite: SuiteResult, startedAt: number): void {
  attempt('updating a report', () => {
    if (!statSync(path).isFile()) return;
    const target = realpathSync(path);
    const draft = `${target}.${uniqueName()}`;
    try {
      writeUserFile(draft, Buffer.from(junitOf(suite, startedAt, dirname(path))));
      renameSync(draft, target);
    } finally {
      rmSync(draft, { force: true });
    }
  });
}

/** Replaces the report of a suite that did not start. It leaves any file alone that is no report of ours: a wrong command line may have named it by mistake. */
export function replaceReport(path: string, error: DeviceLeaseError): void {
  if (!attempt('reading a report', () => isOwnReport(path))) return;
  try {
    // CI systems take a report without tests for a pass, so it has one error.
    writeReport(path, summarise([[withoutDevice('the suite', 'error', error.toJSON())]], 0), Date.now());
  } catch {
    rmSync(path, { force: true });
  }
}

function isOwnReport(path: string): boolean {
  if (!statSync(path).isFile()) return false;
  const start = Buffer.alloc(OPENING.length);
  const file = openSync(path, 'r');
  try {
    readSync(file, start);
  } finally {
    closeSync(file);
  }
  return start.toString() === OPENING;
}
