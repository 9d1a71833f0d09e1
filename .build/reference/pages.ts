// The whole reference: the generated part, and then the hand-written tables in pages/, in the order of their names.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { referencePage } from './page.js';

export async function wholeReference(root) {
  const folder = join(root, '.build/reference/pages');
  const handWritten = readdirSync(folder)
    .filter((name) => name.endsWith('.md'))
    .sort()
    .map((name) => readFileSync(join(folder, name), 'utf8'));
  return [await referencePage(root), ...handWritten].map((part) => `${part.trim()}\n`).join('\n');
}
