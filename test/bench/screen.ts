import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ONE_PHONE, ROOT } from '../support/rig.js';
import { longList } from '../ui/screens.js';
import { interleaved, median, ratio, threeLineWrapper, timed } from './measure.js';
import { rivalTaps } from './rivals.js';

export const tapPoint = {
  name: 'device-tap 200,300 over a three-line wrapper around the same adb call',
  target: '2.0×, then 1.3×',
  lab: ONE_PHONE,
  async run(r, _t, { isAlone = false } = {}) {
    if (!r.lab.adb.program) return 'not measured: needs the real adb';
    const { deviceId } = await r.acquire();
    const wrapped = [threeLineWrapper(r), 'adb', '-s', deviceId, 'shell', 'input', 'tap', '200', '300'];
    const { rivals = [], stop } = isAlone ? {} : await rivalTaps(r, deviceId);
    const tools = [['ours', ['device-tap', '200,300']], ...rivals];
    const commands = [wrapped, ...tools.map(([, command]) => command)];
    const [base, ...times] = await interleaved(commands.map((command) => () => timed(r, command))).finally(
      stop,
    );
    const taps = r.lab.phones[0].log.filter(({ words }) => words.join(' ') === 'input tap 200 300').length;
    if (taps !== 43 * commands.length) throw new Error(`only ${taps} taps arrived`);
    return tools.map(([name], index) => `${name} ${ratio(times[index], base)}`).join(', ');
  },
};

/** In a new process each time, so that no code is warm. */
const PARSE_AND_MATCH = `
  import { readFileSync } from 'node:fs';
  import { parseScreen } from ${JSON.stringify(join(ROOT, 'dist/selectors.js'))};
  const text = readFileSync('tree.xml', 'utf8');
  const start = performance.now();
  if (!parseScreen(text).find('Item 777').success) process.exit(1);
  console.log(performance.now() - start);`;

export const largeTree = {
  name: 'a tree parsed and matched, cold',
  target: '150 ms for 5,000 nodes, growing linearly',
  async run(r) {
    const results = [];
    for (const nodes of [5000, 10_000, 20_000, 40_000]) {
      writeFileSync(join(r.worktree('main'), 'tree.xml'), longList(nodes / 5));
      const times = [];
      while (times.length < 7)
        times.push(Number((await r.ok(['node', '--input-type=module', '-e', PARSE_AND_MATCH])).stdout));
      results.push(`${nodes} nodes ${median(times).toFixed(0)} ms`);
    }
    return results.join(', ');
  },
};
