import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { rig } from '../support/rig.js';

const LOCKED = 'This AVD is locked by another emulator.';
const WHO = "sh -c 'echo $MOBILE_DEVICE_NAME'";
const members = (size) =>
  Array.from({ length: size }, (_, index) => ({
    name: `mobile-agent-${index + 1}`,
    bootError: index ? undefined : LOCKED,
  }));
const triesOfFirst = ({ standIns }) =>
  standIns.calls.filter((words) => words[2] === 'mobile-agent-1' && words[1] === '-avd').length;

test('a member that cannot boot is set aside with its reason, takes no room, and the caller gets another', async (t) => {
  const { lab, ok, list, fails, registry } = await rig(t, { avds: members(2) });
  // The first rest is over in two seconds, which a busy machine takes for one command.
  const prolongRest = () => {
    const state = registry();
    state.devices['avd:mobile-agent-1'].setAside.retryAt = Date.now() + 3_600_000;
    writeFileSync(join(lab.env.MOBILE_DEVICE_LEASE_DIR, 'registry.json'), JSON.stringify(state));
  };
  lab.configure({ pool: { maxRunning: 1 } });
  for (const cwd of ['a', 'b']) {
    assert.equal((await ok(`device-session --wait 0 -- ${WHO}`, { cwd })).stdout, 'mobile-agent-2\n');
    prolongRest();
  }
  const first = async () => (await list()).devices.find(({ name }) => name === 'mobile-agent-1');
  assert.deepEqual([(await first()).state, triesOfFirst(lab)], ['set-aside', 1]);
  assert.match((await first()).problem, /locked by another emulator/);

  await fails(125, /locked by another/, 'device-lease recover --device mobile-agent-1');
  prolongRest();
  assert.equal((await first()).state, 'set-aside');
  lab.sdk.avds.get('mobile-agent-1').bootError = undefined;
  await ok('device-lease recover --device mobile-agent-1');
  assert.equal((await first()).state, 'free');
});

test('a group, a throw-away emulator and a simulator each get past a member that cannot boot', async (t) => {
  const { ok } = await rig(t, { avds: members(3), simulators: members(2) });
  assert.equal((await ok(`device-session --platform android --fresh -- ${WHO}`)).stdout, 'mobile-agent-2\n');
  assert.equal((await ok(`device-session --platform ios -- ${WHO}`)).stdout, 'mobile-agent-2\n');
  const group = await ok(
    "device-session --platform android --count 2 -- sh -c 'echo $MOBILE_DEVICE_NAME_1 $MOBILE_DEVICE_NAME_2'",
  );
  assert.deepEqual(group.stdout.trim().split(' ').sort(), ['mobile-agent-2', 'mobile-agent-3']);
});

test('a member that is asked for by name has no substitute, and can be deleted while it is set aside', async (t) => {
  const { lab, ok, fails } = await rig(t, { avds: [] });
  await ok('device-lease pool --platform android --size 2');
  lab.sdk.avds.get('mobile-agent-1').bootError = LOCKED;
  await fails(125, /locked by another/, 'device-lease acquire --device mobile-agent-1');
  assert.deepEqual((await ok('device-lease pool --prune --delete --json')).json.deleted, [
    'mobile-agent-1',
    'mobile-agent-2',
  ]);
});
