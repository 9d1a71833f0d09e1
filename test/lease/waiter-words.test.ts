import assert from 'node:assert/strict';
import { test } from 'node:test';
import { describeBlockers } from '../../lib/lease/rules/queue/blockers.js';

test('a waiter hears of a phone that is slow to answer only if it asked for phones', () => {
  const slow = (kind, name) => ({
    device: { platform: 'android', key: `adb:${name}`, kind, name, deviceId: name },
    ...{ status: 'offline', silence: 'brief', problem: 'does not answer yet' },
  });
  const [phone, emulator] = [slow('phone', 'desk:5555'), slow('emulator', 'emulator-5554')];
  const told = (blockers, criteria = {}) =>
    describeBlockers({ blockers, found: [phone, emulator], now: 0 } as never, { criteria } as never).join();
  assert.equal(told([phone, emulator]), '  emulator-5554 does not answer yet');
  for (const blockers of [[phone], []]) assert.doesNotMatch(told(blockers), /desk/);
  assert.match(told([phone], { allowPhysical: true }), /desk:5555 does not answer yet/);
});
