import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { findProgram } from '../../lib/base/programs.js';
import { Deadline, until } from '../../lib/base/time.js';

const PATIENCE_MS = 60_000;

/** Starts `device-lease watch` in a rig, and asks it as a page does. */
export async function watching(r, where = {}, flags = []) {
  const job = r.start(['device-lease', 'watch', '--json', ...flags], { cwd: 'person', ...where });
  await job.prints(/\n/);
  const { url } = JSON.parse(job.stdout.split('\n')[0]);
  let inView = [];
  /** Every card is in view, unless `names` says which. */
  async function board(names = undefined) {
    const latest = await (await fetch(`${url}board?view=${inView.join('+')}`)).json();
    inView = latest.cards.filter(({ name }) => names?.includes(name) ?? true).map(({ id }) => id);
    return latest;
  }
  /** Resolves to the first truthy result. */
  async function when(check, names = undefined) {
    let latest;
    const result = await until(new Deadline(PATIENCE_MS), async () => {
      latest = await board(names);
      return check(latest);
    });
    assert.ok(result, `the board never came to ${check}:\n${JSON.stringify(latest, null, 1)}`);
    return result;
  }
  const card = (name, check = () => true) =>
    when(async ({ cards }) => {
      const found = cards.find((each) => each.name === name);
      return found && (await check(found)) && found;
    });
  async function png({ id, screen: { picture } }) {
    const response = picture && (await fetch(`${url}picture/${id}/${picture.version}`));
    return response?.ok ? Buffer.from(await response.arrayBuffer()) : undefined;
  }
  /** Waits until the card has the picture that this virtual screen shows. */
  const shows = (name, screen, scale = 1) =>
    card(name, async (each) => (await png(each))?.equals(screen.paint(scale)));
  return { job, url, board, when, card, png, shows };
}

export const screencapsOf = (phone) => phone.log.filter(({ words }) => words[0] === 'screencap').length;

export function onBranch(folder, branch) {
  execFileSync('sh', ['-c', 'rm -r .git && git init --quiet --initial-branch="$0"', branch], { cwd: folder });
}

export async function openBrowser(t) {
  const executablePath = findProgram('chromium', { env: process.env, cwd: '/' }).path;
  // playwright-core finds its own files, so it cannot be bundled with the tests.
  const { chromium } = process.getBuiltinModule('module').createRequire(import.meta.url)('playwright-core');
  const browser = await chromium.launch({ executablePath });
  t.after(() => browser.close());
  return browser;
}
