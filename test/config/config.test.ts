import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { loadConfig } from '../../lib/config/config.js';
import { scratch } from '../support/scratch.js';

function load(t, content) {
  const path = join(scratch(t), 'config.json');
  writeFileSync(path, content);
  return loadConfig({ MOBILE_DEVICE_CONFIG: path });
}

test('a byte-order mark, CRLF, stray spaces and other letter case read as a clean file', (t) => {
  const config = load(t, '\ufeff\r\n{"defaults": {"platform": "iOS"},\r\n\r\n"neverLend": [" R5 "]}\r\n');
  assert.deepEqual(config, { defaults: { platform: 'ios' }, neverLend: ['R5'] });
});

for (const [content, message, hint = /./] of [
  ['{"neverlend": []}', /neverlend is not a known key/, /"neverLend"/],
  ['{"neverLend": "R5"}', /neverLend must be a list/],
  ['{"defaults": {"ttl": 60}}', /defaults\.ttl is not a duration/],
  ['{"defaults": {"boot": "no"}}', /defaults\.boot must be true or false/],
  ['{\n"neverLend": [],\n}', /not valid JSON.* line 3/, /trailing commas/],
  [Buffer.from('\ufeff{}', 'utf16le'), /is not UTF-8/],
  [' '.repeat(2 ** 20 + 1), /larger than 1 MB/],
]) {
  test(`a faulty configuration is explained: ${message.source}`, (t) => {
    assert.throws(() => load(t, content), { code: 'USAGE', message, hint });
  });
}

test('a file that was named but is missing is an error', () => {
  assert.throws(() => loadConfig({ MOBILE_DEVICE_CONFIG: '/no/such.json' }), /no such file/);
});
