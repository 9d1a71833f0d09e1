import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { testFlows } from '../../lib/client/index.js';
import { junitOf } from '../../lib/flows/junit.js';
import { longestFirst, readEarlierTimes } from '../../lib/flows/order.js';
import { summarise, withoutDevice } from '../../lib/flows/report.js';
import { byPreference } from '../../lib/lease/rules/fit.js';
import { ONE_PHONE, rig, TWO_PHONES } from '../support/rig.js';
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
    return longestFirst(flows, await readEarlierTimes(report, cwd), cwd).map(({ file }) =>
      files.indexOf(file),
    );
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
  const { flows } = await testFlows('f', {
    ...r.client(),
    junit: 'r.xml',
    onAttempt: ({ file }) => ran.push(file),
  });
  assert.deepEqual(ran, ['f/b.flow', 'f/a.flow']);
  assert.deepEqual(
    flows.map(({ file }) => file),
    ['f/a.flow', 'f/b.flow'],
  );
});

test('a retry prefers the running device that was tried longest ago, and boots none for it', () => {
  const found = ['a', 'b', 'c', 'off'].map((key) => ({
    device: { key, kind: 'emulator' },
    status: key === 'off' ? 'stopped' : 'running',
  }));
  const order = (last, tried) =>
    found
      .toSorted(byPreference(last, tried) as never)
      .map(({ device }) => device.key)
      .join();
  assert.equal(order('c', []), 'c,a,b,off');
  assert.equal(order('a', ['a']), 'b,c,a,off');
  assert.equal(order('off', ['a', 'c', 'b', 'a']), 'c,b,a,off');
});

test('a retry takes another device if one is free, and does not wait for a busy one', async (t) => {
  const r = await rig(t, TWO_PHONES);
  r.write({ 'a.flow': 'ui is Inbox visible --timeout 0' });
  const devices = async (options = {}) => {
    const { flows } = await testFlows('a.flow', { ...r.client(), retries: 1, wait: '10m', ...options });
    return flows[0].attempts.map(({ device }) => device);
  };
  assert.deepEqual((await devices()).sort(), ['Pixel_A', 'Pixel_B']);
  await r.acquire('--count 2');
  assert.deepEqual((await devices()).sort(), ['Pixel_A', 'Pixel_B']);
  await r.ok('device-lease release');
  await r.acquire('--device Pixel_A', { cwd: 'other' });
  assert.deepEqual(await devices(), ['Pixel_B', 'Pixel_B']);
});
