import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { testFlows } from '../../lib/client/index.js';
import { junitOf } from '../../lib/flows/junit.js';
import { longestFirst, readEarlierTimes } from '../../lib/flows/order.js';
import { summarise, withoutDevice } from '../../lib/flows/report.js';
import { ONE_PHONE, rig } from '../support/rig.js';
import { scratch } from '../support/scratch.js';

function reportOf(times: Record<string, number>) {
  const attempts = Object.entries(times).map(([file, durationMs]) => [
    { ...withoutDevice(file, 'passed', null), durationMs },
  ]);
  return junitOf(summarise(attempts, 0), 0);
}

test('flows with no time go first, then the longest, and a broken report only loses the order', async (t) => {
  const cwd = scratch(t);
  const times = { 'a.flow': 1000, 'x/a.flow': 9000, 'x/b & "c".flow': 20_000, 'x/never.flow': 0 };
  const files = [...Object.keys(times), 'x/new.flow'];
  const order = async (report) => {
    const flows = files.map((file) => ({ file }));
    return longestFirst(flows, await readEarlierTimes(report, cwd), cwd).map(({ file }) => files.indexOf(file));
  };
  const report = reportOf(times);
  writeFileSync(join(cwd, 'r.xml'), report);
  assert.deepEqual(await order('r.xml'), [3, 4, 2, 1, 0]);
  for (const broken of ['', report.slice(0, 60), '<testsuites/>', Buffer.from([255, 0])]) {
    writeFileSync(join(cwd, 'r.xml'), broken);
    assert.deepEqual(await order('r.xml'), [0, 1, 2, 3, 4]);
  }
  for (const other of ['missing.xml', '.', undefined]) assert.deepEqual(await order(other), [0, 1, 2, 3, 4]);
});

test('a suite starts by the report that it is about to replace, and still reports by name', async (t) => {
  const r = await rig(t, ONE_PHONE);
  r.write({ 'f/a.flow': 'ui', 'f/b.flow': 'ui', 'r.xml': reportOf({ 'f/a.flow': 1, 'f/b.flow': 5000 }) });
  const ran = [];
  const { flows } = await testFlows('f', { ...r.client(), junit: 'r.xml', onAttempt: ({ file }) => ran.push(file) });
  assert.deepEqual(ran, ['f/b.flow', 'f/a.flow']);
  assert.deepEqual(flows.map(({ file }) => file), ['f/a.flow', 'f/b.flow']);
});
