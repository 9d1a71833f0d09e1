import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, readdirSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { startRedis } from '../support/redis.js';
import { isAlive, needs, ONE_PHONE, until } from '../support/rig.js';
import { ANN, BOB, GROUP, needsUsers, rightsIn, usersRig } from '../support/users.js';

async function exits(status, job, pattern = /(?:)/) {
  const { output, status: actual } = await job.done;
  assert.equal(actual, status, output);
  assert.match(output, pattern);
  return output;
}

const TAKE = 'device-lease acquire --platform android --wait 0';

test(
  'users and root take turns in a shared folder, and all that they make there is for the group',
  needsUsers,
  async (t) => {
    const { as, shared } = await usersRig(t, ONE_PHONE);
    const use = `${TAKE} && device-ui --backend uiautomator`;
    await exits(0, as(0, `${use} && device-lease release`));
    await exits(0, as(ANN, use));
    await exits(120, as(BOB, TAKE), /held by .*home-61001/);
    // What a commit of root's leaves when it is killed.
    mkdirSync(join(shared, 'registry.json.lock'), 0o700);
    utimesSync(join(shared, 'registry.json.lock'), 1, 1);
    writeFileSync(join(shared, 'pending-1'), '', { mode: 0o600 });
    await exits(0, as(BOB, 'device-lease release --force --device Pixel_A'));
    const history = await exits(0, as(BOB, 'device-lease events --since 1h'));
    assert.equal(history.match(/granted|released|forced/g).join(), 'granted,released,granted,forced');
    assert.deepEqual(
      [
        ...new Set(
          rightsIn(shared)
            .filter((line) => !/^(gates|keepers)-/.test(line))
            .map((line) => line.replace(/\d+:/, '')),
        ),
      ],
      [
        'activity 2770',
        'activity/*.jsonl 660',
        'history 2770',
        'history/*.jsonl 660',
        'looks 2770',
        'looks/*.json 660',
        'registry.json 660',
      ].map((each) => `${each} ${GROUP}`),
    );

    assert.ok(rightsIn(shared).some((line) => new RegExp(`^gates-\\S+ 2?700 ${ANN}:`).test(line)));

    await exits(125, as(ANN, TAKE, { gid: ANN }), /shared by group 61000. Join that group/);
    chmodSync(join(shared, 'registry.json'), 0o600);
    await exits(125, as(ANN, TAKE), /uid 61002 has left it closed.*chmod -R g\+rwX/);
    await exits(
      0,
      as(BOB, 'device-lease doctor --platform android'),
      /other users cannot use its registry.json/,
    );
  },
);

test(
  "root's run in a user's own folders leaves everything to that user, and private",
  needsUsers,
  async (t) => {
    const { as, homeOf } = await usersRig(t, ONE_PHONE);
    const own = { home: ANN, env: { MOBILE_DEVICE_LEASE_DIR: '' } };
    const work =
      'device-ui --backend uiautomator && device-lease exec -- sh -c \'mkdir -p "$MOBILECLI_HOME"\'';
    await exits(0, as(0, `${TAKE} && ${work}`, own));
    assert.deepEqual(
      rightsIn(join(homeOf(ANN), '.local')).filter((line) => !line.endsWith(`00 ${ANN}:${ANN}`)),
      [],
    );
    assert.doesNotMatch(
      await exits(0, as(ANN, `${work} && device-lease release`, own)),
      /could not|no folder/,
    );
  },
);

test("a user's emulator, its log and its tool folder are left to that user", needsUsers, async (t) => {
  const { as, shared, homeOf, lab, registry } = await usersRig(t, { avds: [{ name: 'mobile-agent-1' }] });
  chmodSync(join(lab.env.HOME, '.android'), 0o755);
  const env = { ANDROID_AVD_HOME: join(lab.env.HOME, '.android/avd') };
  await exits(0, as(ANN, `${TAKE} && device-lease exec -- true`, { env }));
  assert.ok(rightsIn(shared).includes(`logs/*.log 660 ${ANN}:${GROUP}`));
  const prune =
    'device-lease release --force --device mobile-agent-1 && device-lease pool --prune --platform android';
  assert.doesNotMatch(
    await exits(0, as(BOB, prune, { env }), /started by another user, so it is kept/),
    /could not/,
  );
  const [{ name }] = registry().toolHomes;
  assert.deepEqual([existsSync(join(homeOf(ANN), name)), lab.phones[0].isRunning], [true, true]);
  await exits(0, as(ANN, 'device-lease release', { env }));
  assert.deepEqual(
    readdirSync(homeOf(ANN)).filter((each) => each === name),
    [],
  );
});

for (const kind of ['a file', 'Redis']) {
  const skip = needsUsers.skip || (kind === 'Redis' && needs('redis-server').skip);
  test(`on ${kind}, another user's process is named and waited for`, { skip }, async (t) => {
    const { as, lab } = await usersRig(t, ONE_PHONE);
    if (kind === 'Redis') lab.env.MOBILE_DEVICE_REGISTRY = (await startRedis(t)).url;
    const left = `${TAKE} && device-lease exec -- sh -c 'sleep 60 >/dev/null 2>&1 & echo pid=$!'`;
    const pid = Number(/pid=(\d+)/.exec(await exits(0, as(ANN, left)))[1]);
    t.after(() => isAlive(pid) && process.kill(pid));
    const forcing = as(BOB, 'device-lease release --force --device Pixel_A');
    await forcing.says(new RegExp(`another user's pid ${pid} still runs`));
    const waiting = as(BOB, 'device-lease acquire --platform android');
    await waiting.says(new RegExp(`until another user's pid ${pid} ends`));
    assert.ok(isAlive(pid));
    await exits(0, as(ANN, 'device-lease release --force --device Pixel_A'));
    await exits(0, waiting, /is yours/);
    assert.doesNotMatch((await forcing.done).output, /killed/);
    assert.ok(!isAlive(pid));
  });
}

const HIDING = ['unshare', '-m', 'sh', '-c', 'mount -t proc -o hidepid=2 proc /proc && exec "$@"', 'sh'];
const AS_BOB = ['setpriv', `--reuid=${BOB}`, `--regid=${GROUP}`, '--clear-groups'];
const cannotHide = () =>
  spawnSync(HIDING[0], [...HIDING.slice(1), ...AS_BOB, 'test', '!', '-e', '/proc/1/stat']).status !== 0 &&
  'needs unshare and setpriv, and the right to mount /proc';

test("where /proc hides other users' processes, they do not count as dead", {
  skip: needsUsers.skip || cannotHide(),
}, async (t) => {
  const { as, run, homeOf, registry } = await usersRig(t, ONE_PHONE);
  const session = as(ANN, "device-session --platform android -- sh -c 'echo running; read _'");
  await session.says(/^running$/m);
  const take = () =>
    run([...HIDING, ...AS_BOB, ...TAKE.split(' ')], { cwd: homeOf(BOB), env: { HOME: homeOf(BOB) } });
  assert.equal((await take()).status, 120);
  session.child.stdin.end('\n');
  await exits(0, session);
  await until('it has drained', () => registry().leases.length === 0);
  assert.equal((await take()).status, 0);
});
