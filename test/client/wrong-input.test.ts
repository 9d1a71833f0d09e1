import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import * as client from '../../lib/client/index.js';
import { commandOf, loadVerb, VERB_NAMES } from '../../lib/verbs/catalogue.js';
import { dispatch } from '../../lib/verbs/dispatch.js';
import { fieldsOf } from '../../lib/verbs/verb.js';
import { ONE_PHONE, rig } from '../support/rig.js';

const { acquire } = client;

/** Values that a field's schema rules out. A callback has no schema. */
function wrongFor({ type, enum: choices, minimum, maximum } = {}) {
  const samples = { string: 'false', number: true, integer: 1.5, boolean: 'false', array: 7, object: 'x' };
  return [
    type === 'object' ? [] : /x/,
    type === 'string' || Array.isArray(type) ? true : (samples[type] ?? 'x'),
    ...(choices ? ['onwer'] : []),
    ...(minimum === undefined ? [] : [minimum - 1]),
    ...(maximum === undefined ? [] : [maximum + 1]),
  ];
}

test('every verb refuses each wrong value and an unknown option, by name, before it reads the registry', async () => {
  // Reading this configuration fails, with a message that names no field.
  const caller = { env: { MOBILE_DEVICE_CONFIG: '/nonexistent/config.json' } };
  let count = 0;
  for (const verb of VERB_NAMES) {
    const fields = Object.entries(fieldsOf(await loadVerb(verb)));
    for (const [name, { type }] of fields) {
      for (const value of wrongFor(type.schema)) {
        const message = new RegExp(`^${name}(\\[0\\])? must be .+, not `);
        await assert.rejects(
          dispatch(verb, { [name]: value }, caller),
          { code: 'USAGE', message },
          `${verb} ${name}: ${value}`,
        );
        count++;
      }
    }
    await assert.rejects(dispatch(verb, { nonsense: 1 }, caller), {
      code: 'USAGE',
      message: 'nonsense is not an option',
    });
  }
  assert.ok(count > 500, `only ${count} cases`);
});

test('what a command offers has a schema and a description, and every command has examples', async () => {
  const examples = new Map();
  for (const name of VERB_NAMES.filter(commandOf)) {
    const verb = await loadVerb(name);
    examples.set(commandOf(name), verb.examples);
    for (const [field, { type, describe, operand }] of Object.entries(fieldsOf(verb)))
      if (describe || operand)
        assert.ok(describe && (type.schema?.type ?? type.schema?.anyOf), `${name} ${field}`);
  }
  assert.deepEqual(
    [...examples].filter(([, list]) => !list?.length),
    [['device-ui', undefined]],
  );
});

test('the client takes what it plainly can, and refuses the rest before anything happens', async (t) => {
  const r = await rig(t, ONE_PHONE);
  const refused = (call, message) => assert.rejects(call, { code: 'USAGE', message });
  await refused(
    acquire({ ...r.client(), allowPhysical: 'false' }),
    'allowPhysical must be true or false, not "false"',
  );
  await refused(
    acquire({ ...r.client(), holder: 'onwer' }),
    'holder must be one of process, owner, not "onwer"',
  );
  await refused(acquire({ ...r.client(), secrets: { pin: 1234 } }), 'secrets.pin must be text in quotes');
  const device = await acquire(r.client());
  await refused(device.tap(/Item/), /^target must be a selector.*, not the regular expression \/Item\/$/);
  await refused(device.tap({ text: 'Item' }), /^target must be a selector.*, not an object$/);
  await refused(device.screenshot({ file: 'a.png' }), 'file is not an option');
  await refused(device.system.writeClipboard(), 'text is missing');
  await refused(device.tap('Email', { signal: true }), 'signal must be an AbortSignal, not true');
  await refused(
    device.replay([{ action: 'tap', target: 'Email' }, { action: 'key' }]),
    /line 2: key is missing/,
  );
  for (const selector of [
    'role~=button',
    'role=button text*=It',
    '[id=save]',
    '//*[@text="OK"]',
    'label != x',
  ])
    await refused(device.find(selector), /the only operator is =/);
  assert.deepEqual(r.lab.phones[0].screen.events, []);

  await device.screenshot('a.png');
  assert.ok(existsSync(join(r.worktree('main'), 'a.png')));
  assert.equal((await device.replay([{ action: 'tap', target: 'Remember me' }])).steps[0].changed, true);
  await device.release();
});

test('what onNotice throws ends the call as USAGE, and leaves nothing behind', async (t) => {
  const r = await rig(t, { ...ONE_PHONE, simulators: [{ name: 'iPhone 16', state: 'Shutdown' }] });
  await r.acquire('--platform android', { cwd: 'other' });
  const cause = new Error('mine');
  const onNotice = () => {
    throw cause;
  };
  for (const platform of ['android', 'ios'])
    await assert.rejects(acquire({ ...r.client(), platform, onNotice }), {
      code: 'USAGE',
      message: 'onNotice threw: mine',
      cause,
    });
  assert.equal(r.registry().leases.length, 1);
});

test("no function takes another's options, and each may be told who is calling", async (t) => {
  const r = await rig(t, ONE_PHONE);
  const common = { ...r.client(), owner: 'ann', as: 'one', platform: 'android' };
  const firstArguments = {
    runShards: [['true']],
    testFlows: ['flows'],
    checkFlows: ['flows'],
    watchList: [() => {}],
    checkShellLine: ['ls'],
  };
  const functions = Object.entries(client).filter(([name]) => /^[a-z]/.test(name));
  assert.ok(functions.length >= 14);
  for (const [name, call] of functions)
    for (const key of [name === 'release' ? 'ttl' : 'force', name === 'pool' ? 'limit' : 'prune'])
      await assert.rejects(
        call(...(firstArguments[name] ?? []), { ...common, [key]: true }),
        { code: 'USAGE', message: `${key} is not an option` },
        name,
      );
  assert.equal((await client.list(common)).devices[0].state, 'free');
  assert.equal(await client.checkShellLine('ls', common), undefined);
  await assert.rejects(client.list({ ...common, owner: 7 }), /owner must be/);
  await assert.rejects(acquire({ ...common, platform: ['android'], count: 0 }), /count must be/);
});

test('a method drops no option: neither one for another lease, nor one that its argument contradicts', async (t) => {
  const r = await rig(t, ONE_PHONE);
  await using device = await acquire(r.client());
  for (const [call, message] of [
    [() => device.metro.stop({ owner: 'bob' }), 'owner is not an option'],
    [() => device.metro.status({ token: 'x' }), 'token is not an option'],
    [() => device.release({ force: true }), 'force is not an option'],
    [() => device.tap('Email', { target: 'Password' }), /^target was given both/],
    [() => device.exec(['true'], { command: ['false'] }), /^command was given both/],
    [
      () => device.act({ action: 'tap', target: 'Email', timeout: 1 }, { timeout: 2 }),
      /^timeout was given both/,
    ],
  ])
    await assert.rejects(call, { code: 'USAGE', message });
  assert.deepEqual(r.lab.phones[0].screen.events, []);
});
