import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { wholeReference } from '../../.build/reference/pages.js';
import { PRIVATE, READ, SET } from '../../.build/reference/variables.js';
import { ROOT } from '../support/rig.js';

const read = (...path) => readFileSync(join(ROOT, ...path), 'utf8');

test('the reference is what the declarations give: npm run reference rewrites it', async () => {
  assert.equal(read('guides/reference.md'), await wholeReference(ROOT));
});

test('the reference has each of our variables, and no other', () => {
  const ours = (text) => text.match(/\bMOBILE_DEVICE(_[A-Z]+)+\b/g) ?? [];
  const inSource = readdirSync(join(ROOT, 'lib'), { recursive: true })
    .filter((file) => /\.(ts|sh)$/.test(file))
    .flatMap((file) => ours(read('lib', file)));
  const listed = ours([...Object.keys(READ), ...Object.keys(SET), ...PRIVATE].join(' '));
  assert.deepEqual([...new Set(listed)].sort(), [...new Set(inSource)].sort());
});
