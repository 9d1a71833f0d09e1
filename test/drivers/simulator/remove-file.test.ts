import assert from 'node:assert/strict';
import { test } from 'node:test';
import { DeviceLeaseError } from '../../../lib/base/errors.js';
import { removeSimulatorFile } from '../../../lib/drivers/simulator/files.js';

test("a file's removal fails if simctl does, unless the app or its data has gone", async () => {
  const remove = (ask) =>
    removeSimulatorFile({ ask } as never, {
      path: 'Documents/a',
      app: 'com.example.app',
      hash: '0'.repeat(16),
    });
  const failing = (code, message) => () => Promise.reject(new DeviceLeaseError(code, message, 'Try again.'));
  await remove(failing('ACTION_FAILED', 'simctl get_app_container failed: No such file or directory'));
  await remove(async () => ({ stdout: '(null)\n' }));
  for (const code of ['ACTION_FAILED', 'TIMEOUT', 'TOOL_FAILED'])
    await assert.rejects(remove(failing(code, 'the service went away')), { code });
});
