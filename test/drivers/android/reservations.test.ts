import assert from 'node:assert/strict';
import { test } from 'node:test';
import { removingLine, reservationsIn } from '../../../lib/drivers/android/adb/reservations.js';

const MINUTE = 60_000;
const NOW = 1_800_000_000_000;
const HOLDER = { owner: 'ann', user: 'ann@mac' };

/** For a copy that lasts an hour, and was written at 1,000 s of the boot `aa`. */
function minutesLeft({ kind = 'phone', clock = 'aa,1600.00', name = 'Pixel', endsIn = 50 }) {
  const text = {
    id: 'a-1',
    registry: 'r',
    name: 'Pixel',
    holder: HOLDER,
    forMs: 60 * MINUTE,
    endsAt: NOW + endsIn * MINUTE,
  };
  const encoded = Buffer.from(JSON.stringify(text)).toString('base64url');
  const answer = `[reserved]: [now ${clock}]\r\n[reserved]: [torn aa,1.0]\r\n[reserved]: [${encoded} aa,1000.00]\r\n`;
  const found = reservationsIn(answer, { kind, name }, NOW);
  assert.equal(found.length, 1);
  return Math.max(0, found[0].remainingMs / MINUTE);
}

for (const [promise, situation, minutes] of [
  ["runs out by the device's uptime", {}, 50],
  ['on a phone is not ended by a host whose clock is ahead', { endsIn: -600 }, 50],
  ['is not made longer by a host whose clock is behind', { endsIn: 600 }, 50],
  ['outlasts a reboot', { clock: 'bb,60.00' }, 55],
  ['is over once a later boot has lasted as long', { clock: 'bb,3600.00' }, 0],
  ['from last week does not come back with a reboot', { clock: 'bb,60.00', endsIn: -10_000 }, 0],
  ['from last week does not come back with a snapshot', { kind: 'emulator', endsIn: -10_000 }, 0],
  ['means nothing on a copied AVD', { kind: 'emulator', name: 'Copy' }, 0],
  ["is timed by the hosts' clocks where the uptime cannot be read", { clock: ',' }, 55],
])
  test(`the copy of a reservation ${promise}`, () => assert.equal(minutesLeft(situation), minutes));

test('an id that was read from a device never becomes shell code', () => {
  assert.equal(removingLine(['a-1', 'x; reboot', '*']), 'rm -f /data/local/tmp/.device-lease.a-1');
});
