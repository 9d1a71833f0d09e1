import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export function scratch(t) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'scratch-')));
  t.after(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
