import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { checkFlows } from '../../lib/client/index.js';
import { scratch } from '../support/scratch.js';

/** The fault of `flows/a.flow`, if it has one. The files write `#{` for a dollar and a brace, because of the linter. */
async function faultOf(t, files) {
  const cwd = scratch(t);
  mkdirSync(join(cwd, 'flows'));
  for (const [name, text] of Object.entries<string>(files))
    writeFileSync(join(cwd, 'flows', name), text.replaceAll('#{', '${'));
  const { error } = (await checkFlows('flows', { cwd, env: { HOME: cwd } })).flows[0];
  return error ? `${error.message}\n${error.hint}` : 'none';
}

test("shared steps that use their caller's variable, and do not declare it, are refused", async (t) => {
  const steps = { 'b.steps': 'flow c.steps', 'c.steps': 'ui\ntap Email --type "#{USER}@example.com"' };
  for (const line of ['flow c.steps', 'flow b.steps', 'flow c.steps --var USER=#{USER}'])
    assert.match(
      await faultOf(t, { ...steps, 'a.flow': `var USER ann\n${line}` }),
      /c.steps line 2: the variable USER is declared in flows.a.flow, but not in this file\n.*var USER.*--var USER=\$\{USER\}/,
    );
});

test('shared steps with no var line keep other names, comments and recorded text as they are', async (t) => {
  const steps = [
    'tap --type #{OTHER} # for #{USER}',
    "tap --type $'\\x24{USER}'",
    '{"version":1,"action":"type","text":"#{USER}"}',
  ].join('\n');
  assert.equal(await faultOf(t, { 'a.flow': 'var USER ann\nflow b.steps', 'b.steps': steps }), 'none');
  assert.equal(await faultOf(t, { 'a.flow': 'flow b.steps', 'b.steps': 'tap --type #{USER}' }), 'none');
});

test("a wrong way to name another file's steps is answered with the right one", async (t) => {
  const fault = (line) => faultOf(t, { 'a.flow': line, 'b.steps': 'ui' });
  assert.match(await fault('flow flows/b.steps'), /flows.flows.b.steps: no such file\n.*from the folder of/);
  for (const word of ['include', 'runFlow']) assert.match(await fault(`${word} b.steps`), /flow FILE/);
});
