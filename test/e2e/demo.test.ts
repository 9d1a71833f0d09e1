import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { ROOT } from '../support/rig.js';
import { scratch } from '../support/scratch.js';

test('the demo runs on a machine without adb or mksh', async (t) => {
  const bin = scratch(t);
  const tools = new Map(
    ['/bin', '/usr/bin'].flatMap((folder) => readdirSync(folder).map((name) => [name, join(folder, name)])),
  );
  for (const [name, path] of tools) if (!['adb', 'mksh'].includes(name)) symlinkSync(path, join(bin, name));
  const { stdout } = await promisify(execFile)(process.execPath, ['--import', 'tsx', 'test/demo.ts'], {
    cwd: ROOT,
    env: { PATH: bin },
  });
  assert.match(stdout, /stand-in for adb.*place 1 in the queue.*checkout:\n +Pixel_/s);
});
