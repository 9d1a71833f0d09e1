import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import { test } from 'node:test';
import { acquire } from '../../lib/client/index.js';
import { VirtualPhone } from '../../lib/testing/android/phone.js';
import { needs, rig } from '../support/rig.js';
import { scratch } from '../support/scratch.js';

test('a network phone that adb is still connecting to gets its time to answer', needs('adb'), async (t) => {
  const r = await rig(t);
  const phone = new VirtualPhone({ name: 'Galaxy', serialNumber: 'R5CT1' }, scratch(t));
  await phone.start();
  t.after(() => phone.stop());
  // Until the phone has answered its greeting, adb lists it as offline.
  const slowLink = createServer((socket) => {
    setTimeout(() => pipeline(socket, connect(phone.port + 1, '127.0.0.1'), socket, () => {}), 2000);
  }).listen(0, '127.0.0.1');
  t.after(() => slowLink.close());
  await once(slowLink, 'listening');
  const { port } = slowLink.address() as { port: number };
  r.lab.configure({ defaults: { allowPhysical: true }, lab: { devices: [`127.0.0.1:${port}`] } });

  const device = await acquire({ ...r.client(), wait: 0 });
  assert.equal(device.name, 'Galaxy');
  await device.release();
});
