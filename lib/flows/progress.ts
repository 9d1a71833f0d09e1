/** Keeps a suite's report and evidence up to date, so that a suite which is killed leaves the results that it had. */

import { basename } from 'node:path';
import { clip } from '../access/journal.js';
import { DeviceLeaseError } from '../base/errors.js';
import type { Evidence } from '../evidence/evidence.js';
import { MAX_FAILURES, noTests, type TestFailure, type TestResults } from '../evidence/receipt.js';
import { updateReport, writeReport } from './junit-file.js';
import { type Attempt, type SuiteResult, summarise, withoutDevice } from './report.js';

const LONGEST_DETAILS = 6000;

export class SuiteProgress {
  readonly #startedAt = Date.now();
  readonly #attempts: Map<string, Attempt[]>;
  readonly #report: string | undefined;
  readonly #evidence: Evidence | undefined;
  #due: NodeJS.Immediate | undefined;

  /** `report` is the path of the JUnit report, if one is wanted. */
  constructor(files: string[], report: string | undefined, evidence: Evidence | undefined) {
    this.#attempts = new Map(files.map((file) => [file, []]));
    this.#report = report;
    this.#evidence = evidence;
    this.save();
  }

  add(attempt: Attempt): void {
    this.#attempts.get(attempt.file)?.push(attempt);
    // Flows that cannot be read may come by the thousand, and are saved together.
    if (attempt.device === null) this.#due ??= setImmediate(() => this.#update());
    else this.#update();
  }

  /** Flows that have no result are errors, for the reason `why`. Throws if the report cannot be written. */
  save(why?: DeviceLeaseError): SuiteResult {
    const suite = this.#takeStock(why);
    if (this.#report) writeReport(this.#report, suite, this.#startedAt);
    return suite;
  }

  #update(): void {
    const suite = this.#takeStock();
    if (this.#report) updateReport(this.#report, suite, this.#startedAt);
  }

  /** Also saves the evidence. */
  #takeStock(
    why = new DeviceLeaseError('ABORTED', 'the suite ended before this flow did', 'Run it again.'),
  ): SuiteResult {
    clearImmediate(this.#due);
    this.#due = undefined;
    this.#evidence?.saveTests(asTests([...this.#attempts.values()]));
    const all = [...this.#attempts].map(([file, own]) =>
      own.length > 0 ? own : [withoutDevice(file, 'error', why.toJSON())],
    );
    return summarise(all, Date.now() - this.#startedAt);
  }
}

/** Takes the attempts of each flow. */
function asTests(flows: Attempt[][]): TestResults {
  const tests = noTests();
  const failures = { failed: [] as Attempt[], error: [] as Attempt[], flaky: [] as Attempt[] };
  for (const all of flows) {
    // An attempt that was interrupted says nothing of its flow.
    const attempts = all.filter(({ error }) => error?.code !== 'ABORTED');
    const last = attempts.at(-1);
    const bad = attempts.findLast(({ outcome }) => outcome !== 'passed');
    if (!last || !bad) tests[last ? 'passed' : 'unfinished']++;
    else failures[last.outcome === 'passed' ? 'flaky' : last.outcome].push(bad);
  }
  // A flow that said no tells more than one whose device was at fault, so it leads.
  const failed = [...failures.failed, ...failures.error];
  const listed = [...failed, ...failures.flaky]
    .slice(0, MAX_FAILURES)
    .map((attempt, index) => asFailure(attempt, index < failed.length ? 'failed' : 'flaky'));
  return { ...tests, failed: failed.length, flaky: failures.flaky.length, failures: listed };
}

function asFailure({ file, error, device, evidence }: Attempt, outcome: TestFailure['outcome']): TestFailure {
  const [message = '', ...rest] = `${error?.message}\n${error?.hint}`.split('\n');
  return {
    ...{ name: file, outcome, message: clip(message), details: clip(rest.join('\n'), LONGEST_DETAILS) },
    device: device ?? undefined,
    folder: evidence && basename(evidence),
  };
}
