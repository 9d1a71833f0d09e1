import assert from 'node:assert/strict';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { givenTo } from '../../lib/mcp/arguments.js';
import { soundMessages } from '../../lib/mcp/messages.js';
import { loadOffers } from '../../lib/mcp/offers.js';
import { connect } from '../support/mcp.js';
import { ONE_PHONE, rig, until } from '../support/rig.js';

const offers = [...(await loadOffers([])).values()].flat();
const offerOf = (name) => offers.find((each) => each.name === name);

test('every argument means the same when a host quotes it, and text stays text', () => {
  const samples = { boolean: true, integer: 80, number: 1.5, object: { a: '1' }, array: ['a'] };
  let checked = 0;
  for (const offer of offers)
    for (const [key, field] of Object.entries(offer.fields)) {
      const alone = { ...offer, tool: 'tap', fields: { [key]: field } };
      const { type } = field.type.schema;
      const value = Array.isArray(type) ? { number: 5000, integer: 66 }[type[1]] : samples[type];
      if (value === undefined) continue;
      const quoted = givenTo(alone, { [key]: JSON.stringify(value) });
      assert.deepEqual(quoted, givenTo(alone, { [key]: value }), `${offer.name} ${key}`);
      checked++;
    }
  assert.ok(checked > 40);
  for (const typed of ['true', '007', 'null', '{"a": 1}'])
    assert.equal(givenTo(offerOf('type'), { text: typed }).text, typed);
  assert.deepEqual(givenTo(offerOf('look'), { all: ' False', interactive: 'null' }), { all: false });
  assert.throws(() => givenTo(offerOf('look'), { all: 'yes' }), /all must be true or false, not "yes"/);
  assert.throws(() => givenTo(offerOf('wait'), { target: 'a', timeout: '30' }), /not a duration/);
  assert.throws(() => givenTo(offerOf('open'), { target: 'a', extras: '../keys.json' }), /must be an object/);
});

test("what a host adds is dropped from every tool, and a model's misspelling is an error", () => {
  for (const offer of offers) {
    const bare = { ...offer, tool: 'tap', fields: {} };
    assert.deepEqual(givenTo(bare, { wait_for_previous: true, task_progress: '- [ ] a' }), givenTo(bare, {}));
    for (const key of ['tagret', 'wait_for', '_target', 'constructor'])
      assert.throws(() => givenTo(bare, { [key]: 'a' }), /is not an option/);
  }
});

test('a message that is too large or malformed is answered by its id, and the next one passes', async () => {
  const big = `{"name":"flow","arguments":{"id":99,"text":"${'é'.repeat(9000)}"}}`;
  const ping = '{"jsonrpc":"2.0","id":1,"method":"ping"}';
  for (const [line, id, code] of [
    [`{"jsonrpc":"2.0","id":7,"method":"tools/call","params":${big}}`, 7, -32600],
    [`{"method":"tools/call","params":${big},"jsonrpc":"2.0","id":"a\\"b"}`, 'a"b', -32600],
    [`{"jsonrpc":"2.0","method":"tools/call","params":${big}}`, null, -32600],
    ['{"jsonrpc": "2.0", "id": 0, "method": "tools/call", "params": {"name', 0, -32700],
    ['hello', null, -32700],
    ['null', null, -32600],
    [`[${ping}]`, null, -32600],
    ['{"id":8,"method":"ping"}', 8, -32600],
    ['{"jsonrpc":"2.0","id":9,"method":"ping","params":5}', 9, -32600],
    ['{"jsonrpc":"2.0","id":9,"result":5}', null, -32600],
  ])
    for (const size of [7, 100_000]) {
      const bytes = Buffer.from(`${line}\r\n\r\n\ufeff${ping}\r\n`);
      const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, index) =>
        bytes.subarray(index * size, (index + 1) * size),
      );
      const refused = [];
      const sound = soundMessages((answer) => refused.push([answer.id, answer.error.code]), 5000);
      assert.deepEqual(JSON.parse(await text(Readable.from(chunks).pipe(sound))), JSON.parse(ping));
      assert.deepEqual(refused, [[id, code]], line.slice(0, 60));
    }
});

test('a server and its lease outlast what a host gets wrong, and release does not wait behind a wait', async (t) => {
  const r = await rig(t, ONE_PHONE);
  const { client, call, yes, no, close } = await connect(r);
  try {
    await yes('acquire', { wait_for_previous: true });
    await assert.rejects(call('flow', { text: 'x'.repeat(11e6) }), /over 10 MB, so nothing was done/);
    await assert.rejects(call('look', '{"all": '), /arguments/);
    await yes('look', '{"interactive": "true"}', /"Sign in"/);
    await yes('look', null, /"Sign in"/);
    await yes('app', { do: 'open', target: 'com.example.app', extras: '{"a": 1}' });
    const atEnd = await no('scroll', { direction: 'down', until: 'Item 20' }, /no further down/);
    assert.doesNotMatch(atEnd.text, /call again/i);
    r.lab.phones[0].crash('com.example.app', 'java', 'boom');
    for (const [tool, args] of [
      ['logs', { tail: '50' }],
      ['flow', { text: 'app logs' }],
    ])
      assert.match((await call(tool, args)).text, /\tat /);

    const waiting = no('wait', { target: 'Never', timeout: '10m' }, /stopped for release/);
    await client.ping();
    await Promise.all([waiting, yes('release', {}, /^released/)]);
    await until('the device is free', () => r.registry().leases.length === 0);
  } finally {
    await close();
  }
});
