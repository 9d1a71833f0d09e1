import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parseAtEnd, queriesAtEnd } from '../../../lib/drivers/android/apps/app-survey.js';

test("a list of apps under another's mark is not blamed on a wipe", () => {
  const queries = queriesAtEnd(34);
  const reasonFor = (baseline) =>
    parseAtEnd((query) => ['all listed', baseline, '', '', '1700000000'][queries.indexOf(query)], 'ours', 34);
  assert.match(reasonFor('  Package [com.example.app] (1a2b):\ntheirs\n'), /^another registry has lent it/);
  assert.match(reasonFor(''), /^it was wiped/);
});
