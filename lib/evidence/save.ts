/** Writes the receipt and the page, with no secret in either. */
import { readFileSync, statSync } from 'node:fs';
import { type Redact, STEPS_FILE } from '../access/journal.js';
import { attempt } from '../base/debug.js';
import { messageOf } from '../base/errors.js';
import { type EvidenceFolder, PAGE_FILE, RECEIPT_FILE } from './folder.js';
import { renderPage } from './page/page.js';
import type { Receipt } from './receipt.js';
import type { Step } from './step.js';
import { reasonOf } from './verdict.js';

/** The values of these keys are our own words, which a secret such as "tap" must not spoil. */
const OWN_WORDS =
  /^(generator|folder|kind|outcome|verb|code|at|\w+At|platform|sha256|screenshot|tree|log|output|video\d*)$/;
const MAX_PICTURES = 12;
const MAX_PICTURE_BYTES = 4 * 2 ** 20;

/** Gives the receipt as it was written. A failure is only said. */
export function save(
  folder: EvidenceFolder,
  receipt: Receipt,
  redact: Redact,
  notify: (message: string) => void,
): Receipt {
  const safe = <T>(value: T): T =>
    JSON.parse(
      JSON.stringify(value, (key, each) =>
        typeof each === 'string' && !OWN_WORDS.test(key) ? redact(each) : each,
      ),
    );
  const write = (name: string, text: () => string): void => {
    try {
      folder.replace(name, text());
    } catch (error) {
      notify(`the evidence has no current ${name}: ${messageOf(error)}`);
    }
  };
  const read = (name: string | undefined): Buffer | undefined =>
    name ? attempt('reading evidence', () => readFileSync(folder.path(name))) : undefined;
  const saved = safe(receipt);
  const steps = safe(folder.steps());
  if (saved.endedAt) saved.reason = reasonOf(saved, steps);
  write(RECEIPT_FILE, () => `${JSON.stringify(saved, null, 2)}\n`);
  // A nested process may not have known every secret.
  if (saved.endedAt) write(STEPS_FILE, () => steps.map((step) => `${JSON.stringify(step)}\n`).join(''));
  const { screenshot, tree, log, output } = saved.files;
  write(PAGE_FILE, () =>
    renderPage(saved, steps, {
      ...{ screenshot: read(screenshot), tree: read(tree)?.toString(), log: read(log)?.toString() },
      output: read(output)?.toString(),
      pictures: picturesOf(steps),
    }),
  );
  return saved;
}

/** The last screenshots that the run took itself. Of those with one name, only the last is still there. */
function picturesOf(steps: Step[]): Map<Step, Buffer> {
  const byPath = new Map(
    steps.flatMap((step) => (step.verb === 'screenshot' && step.path ? [[step.path, step] as const] : [])),
  );
  const pictures = new Map<Step, Buffer>();
  for (const [path, step] of [...byPath].slice(-MAX_PICTURES)) {
    attempt('reading a picture', () => {
      const stats = statSync(path);
      if (stats.isFile() && stats.size <= MAX_PICTURE_BYTES) pictures.set(step, readFileSync(path));
    });
  }
  return pictures;
}
