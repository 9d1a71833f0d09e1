import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { ROOT } from '../support/rig.js';
import { scratch } from '../support/scratch.js';

test('the demo runs on a machine without adb or mksh, and its bare adb reaches only the leased phone', async (t) => {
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

  const answer = (worktree, line) => stdout.split(`${worktree}$ ${line}\n`)[1].split(/^\S/m)[0].trim();
  const names = ['login', 'search'].map((worktree) => {
    assert.equal(answer(worktree, 'adb devices').match(/\tdevice$/gm).length, 1);
    return answer(worktree, 'adb shell getprop ro.boot.qemu.avd_name');
  });
  assert.deepEqual(names.sort(), ['Pixel_8', 'Pixel_9']);
  assert.match(answer('login', 'adb shell true'), /holds no android lease/);
});
