import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { printable, quoteCommand } from '../../lib/base/text.js';
import { seeded } from '../support/random.js';

test('any word survives a real shell', () => {
  const random = seeded(1);
  const word = () =>
    String.fromCharCode(...Array.from({ length: random.below(6) }, () => 1 + random.below(127)));
  const words = ['=ls', '~', ...Array.from({ length: 2000 }, word)];
  const printed = execFileSync('sh', ['-c', `printf '%s\\0' ${quoteCommand(words)}`], { encoding: 'utf8' });
  assert.deepEqual(printed.split('\0').slice(0, -1), words);
});

test('control characters cannot reach a terminal', () => {
  assert.equal(printable('a\x1b[2J\n\u202eé😀'), 'a\\u001b[2J\\n\\u202eé😀');
});
