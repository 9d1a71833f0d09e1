/** Keeps a suite's report and evidence up to date, so that a suite which is killed leaves the results that it had. */

import { DeviceLeaseError } from '../base/errors.js';
import { updateReport, writeReport } from './junit-file.js';
import { type Attempt, type SuiteResult, summarise, withoutDevice } from './report.js';

export class SuiteProgress {
  readonly #startedAt = Date.now();
  readonly #attempts: Map<string, Attempt[]>;
  readonly #report: string | undefined;
  #due: NodeJS.Immediate | undefined;

  /** `report` is the path of the JUnit report, if one is wanted. */
  constructor(files: string[], report: string | undefined) {
    this.#attempts = new Map(files.map((file) => [file, []]));
    this.#report = report;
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

  #takeStock(
    why = new DeviceLeaseError('ABORTED', 'the suite ended before this flow did', 'Run it again.'),
  ): SuiteResult {
    clearImmediate(this.#due);
    this.#due = undefined;
    const all = [...this.#attempts].map(([file, own]) =>
      own.length > 0 ? own : [withoutDevice(file, 'error', why.toJSON())],
    );
    return summarise(all, Date.now() - this.#startedAt);
  }
}
