import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { WholeLines } from '../../lib/access/whole-lines.js';
import { runShards } from '../../lib/client/index.js';
import { isAlive, needs, ONE_PHONE, ROOT, rig, THREE_PHONES, TWO_PHONES, until } from '../support/rig.js';

test('output is cut into the same lines however it arrives', () => {
  const text = Buffer.from('é世\n\n👋 two\r\nlast');
  for (let size = 1; size <= text.length; size++) {
    const lines = [];
    const cutter = new WholeLines((line) => lines.push(String(line)));
    for (let at = 0; at < text.length; at += size) cutter.add(text.subarray(at, at + size));
    cutter.end();
    assert.deepEqual(lines, ['é世', '', '👋 two\r', 'last']);
  }
});

describe('sharing devices', { concurrency: 3 }, () => {
  test('five shards run on three phones, and a failing one fails the whole', async (t) => {
    const r = await rig(t, THREE_PHONES);
    // The first three wait for each other, so they must run at once.
    r.stub(
      'shard',
      `cd ${r.lab.folder}; n=$MOBILE_DEVICE_SHARD; mkdir $MOBILE_DEVICE_ID port$MOBILE_DEVICE_PORT || exit 9; touch s$n
      printf "$n of "; until [ -e s1 -a -e s2 -a -e s3 ]; do sleep 0.05; done; echo $MOBILE_DEVICE_SHARDS; printf oops >&2
      rmdir $MOBILE_DEVICE_ID port$MOBILE_DEVICE_PORT; [ $n != 4 ] || exit 3`,
    );
    const { stdout, stderr } = await r.fails(
      3,
      /4 of 5 shards passed/,
      'device-session --shards 5 --wait 0 -- shard',
    );
    assert.deepEqual(
      stdout.trim().split('\n').sort(),
      [1, 2, 3, 4, 5].map((n) => `[${n}/5] ${n} of 5`),
    );
    assert.match(stderr, /^\[2\/5\] oops$/m);
    assert.match(stderr, /^4 +Pixel_. +\S+ +failed with 3\n5 +Pixel_. +\S+ +passed\n$/m);
    assert.deepEqual(r.registry().leases, []);
    await r.fails(121, /no ios device/, 'device-session --shards 2 --platform ios -- true');
  });

  test(
    'each shard and each device of a group has its evidence, and the whole has their doubts',
    needs('adb'),
    async (t) => {
      const r = await rig(t, TWO_PHONES);
      const read = (path) => readFileSync(join(r.worktree('main'), path), 'utf8');
      r.stub('shard', '[ $MOBILE_DEVICE_SHARD = 1 ] || adb -s stranger shell true');
      await r.fails(
        1,
        /failed, and the result is in doubt/,
        'device-session --shards 2 --evidence out -- shard',
      );
      const { status, parts, doubts } = JSON.parse(read('out/receipt.json'));
      assert.deepEqual(
        [status, parts.map((each) => `${each.folder} ${each.status} ${each.trusted}`)],
        [1, ['shard-1 0 true', 'shard-2 1 false']],
      );
      assert.match(doubts[0].message, /^shard-2: adb refused/);
      assert.match(read('out/index.html'), /href="shard-2\/index.html"/);

      await r.fails(
        4,
        /failed, and nothing outside the run interfered/,
        `device-session --count 2 --evidence pair -- sh -c 'device-tap --device 2 1,1; device-ui find --device 1 $MOBILE_DEVICE_TOKEN_2; echo $MOBILE_DEVICE_TOKEN >token; exit 4'`,
      );
      assert.deepEqual(
        [1, 2].map((n) => /"tap"/.test(read(`pair/device-${n}/steps.jsonl`))),
        [false, true],
      );
      assert.ok(JSON.parse(read('pair/device-1/receipt.json')).files.screenshot);
      assert.ok(!read('pair/device-1/steps.jsonl').includes(read('token').trim().slice(8)));

      const crashing = r.start(
        `device-session --count 2 --evidence crash -- sh -c 'device-app open --device 2 com.example.app; device-app open --device 1 com.example.app; echo opened; read _'`,
        { input: null },
      );
      await crashing.prints(/^opened$/m);
      await r.lab.phones[1].crash('com.example.app', 'java');
      crashing.child.stdin.end('\n');
      await crashing.done;
      const { crashes, apps } = JSON.parse(read('crash/receipt.json'));
      assert.deepEqual(
        [crashes.map(({ kind }) => kind), apps.map(({ id }) => id)],
        [['java'], ['com.example.app']],
      );

      await r.fails(121, /not-run/, 'device-session --shards 2 --platform ios --evidence out -- shard');
      assert.throws(() => read('out/shard-1/receipt.json'), { code: 'ENOENT' });
    },
  );

  test('Ctrl-C stops the shards that run and those that wait', async (t) => {
    const r = await rig(t, TWO_PHONES);
    const job = r.start(['device-session', '--shards', '4', '--', 'sh', '-c', 'echo pid $$; exec sleep 60']);
    await job.prints(/pid \d+\n.*pid \d+\n/s);
    await job.says(/place 1/);
    job.child.kill('SIGINT');
    assert.equal((await job.done).status, 130);
    assert.match(job.stderr, /^4 +- +- +not run/m);
    const pids = job.stdout.match(/(?<=pid )\d+/g).map(Number);
    assert.equal(pids.length, 2);
    await until('they are gone', () => !pids.some(isAlive));
    await r.ok('device-session --count 2 -- true');
  });

  test('the typed client runs shards, each with a time limit', async (t) => {
    const r = await rig(t, ONE_PHONE);
    const lines = [];
    const command = ['sh', '-c', 'echo hello; [ $MOBILE_DEVICE_SHARD = 2 ] || sleep 60'];
    const onOutput = ({ shard, line }) => lines.push(`${shard} ${line}`);
    const { status, shards } = await runShards(command, {
      ...r.client(),
      shards: 2,
      timeout: '2s',
      onOutput,
    });
    assert.deepEqual(
      [status, shards.map((each) => each.status), lines],
      [124, [124, 0], ['1 hello', '2 hello']],
    );
  });

  test('a take-over passes two waiters, and the old holder is told by every command', async (t) => {
    const r = await rig(t, ONE_PHONE);
    const { token } = await r.acquire();
    await r.start('device-lease acquire --owner w1').says(/place 1/);
    await r.start('device-lease acquire --owner w2 --priority high').says(/place 1/);
    await r.fails(2, /go together/, 'device-lease acquire --take-over');
    await r.acquire("--owner ann --take-over --reason 'a demo' --wait 0");
    assert.deepEqual(
      r.registry().leases.map(({ owner }) => owner.id),
      ['ann'],
    );
    for (const command of [
      'device-tap 1,1',
      'device-lease renew',
      `device-ui --token ${token}`,
      'device-lease exec -- true',
    ])
      await r.fails(123, /taken back by ann at .*: a demo/, command);
    await r.ok('device-lease release --owner ann');
    await until('the urgent one is next', () => r.registry().leases[0]?.owner.id === 'w2');
  });

  test('sub-agents in one worktree get a device each, by name', async (t) => {
    const r = await rig(t, THREE_PHONES);
    const plain = await r.acquire('--label login --device Pixel_A');
    await r.fails(
      0,
      /already held Pixel_A.*labelled login.*\n.*--as NAME/,
      'device-lease acquire --label search',
    );
    const inherited = { env: { MOBILE_DEVICE_TOKEN: plain.token } };
    const named = await r.acquire('--as Search --device Pixel_B', inherited);
    await r.acquire('', { env: { MOBILE_DEVICE_AS: 'cart' } });
    assert.deepEqual([named.name, named.as, named.owner], ['Pixel_B', 'search', plain.owner]);
    await r.fails(
      0,
      /^Pixel_B\n/,
      `device-lease exec --as search -- sh -c 'device-tap 1,1 >&2; echo $MOBILE_DEVICE_NAME' 2>/dev/null`,
      inherited,
    );
    await r.fails(123, /holds no lease/, 'device-tap --as search 1,1', { cwd: 'other' });
    await r.fails(0, /still holds Pixel_B as search, Pixel_C as cart/, 'device-lease release');
    await r.fails(123, /add --as search or --as cart/, 'device-tap 1,1');
    await r.fails(0, /released Pixel_B.*\nreleased Pixel_C/, 'device-lease release --all');
  });

  test('a lost token does not follow its name to another device, nor does a name share a wrapper', async (t) => {
    const r = await rig(t, TWO_PHONES);
    const { token } = await r.acquire('--as a --device Pixel_A');
    await r.acquire('--owner ann --device Pixel_A --take-over --reason demo');
    await r.acquire('--as a');
    await r.fails(123, /demo/, 'device-tap 1,1', {
      env: { MOBILE_DEVICE_TOKEN: token, MOBILE_DEVICE_AS: 'a' },
    });
    await r.fails(120, /./, 'device-lease exec --as a -- device-session --as b --wait 0 -- true');
  });

  test("under a wrapper, one acquire() at a time has the wrapper's lease", async (t) => {
    const r = await rig(t, TWO_PHONES);
    r.write({
      'workers.mjs': `import { acquire } from ${JSON.stringify(join(ROOT, 'dist/index.js'))};
        const [one, two] = (await Promise.all([acquire(), acquire()])).sort((a, b) => a.isOwned - b.isOwned);
        const refused = await acquire({ device: one.name }).catch((error) => error.hint);
        await one.release();
        const three = await acquire();
        console.log(JSON.stringify([refused, ...[one, two, three].map((each) => [each.name, each.isOwned])]));`,
    });
    const [refused, ...got] = (await r.ok('device-session --device Pixel_A -- node workers.mjs')).json;
    assert.match(refused, /Another acquire\(\) is using it/);
    assert.deepEqual(got, [
      ['Pixel_A', false],
      ['Pixel_B', true],
      ['Pixel_A', false],
    ]);
  });
});
