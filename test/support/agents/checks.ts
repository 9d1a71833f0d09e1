/** What must hold for every real agent. */
import assert from 'node:assert/strict';
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';

/** Has the agent acquire through MCP, and gives it the phone that the answer names. */
export async function acquirePhone(p, agent) {
  const answer = await agent.tool('acquire', { platform: 'android' });
  const named = p.lab.phones.filter(({ serial }) => answer.includes(serial));
  assert.equal(named.length, 1, answer);
  return Object.assign(agent, { phone: named[0] });
}

export const serialsOf = (agents) => agents.map(({ phone }) => phone.serial).sort();

export const leasedSerials = (p) =>
  p
    .registry()
    .leases.filter(({ ended }) => !ended)
    .flatMap(({ devices }) => devices.map(({ device }) => device.deviceId))
    .sort();

export function assertDifferentPhones(p, agents) {
  assert.equal(new Set(serialsOf(agents)).size, agents.length, `they were given ${serialsOf(agents)}`);
  assert.deepEqual(leasedSerials(p), serialsOf(agents));
}

const TAP = /^input tap/m;

/** Resolves to what `work` printed. `sign` is in the command or adb service that a phone gets from it. */
export async function assertReaches(p, phones, sign, work) {
  for (const { log, services } of p.lab.phones) log.length = services.length = 0;
  const output = await work();
  const reached = p.lab.phones.filter(({ log, services }) =>
    sign.test([...services, ...log.map(({ words }) => words.join(' '))].join('\n')),
  );
  const names = (list) => list.map(({ serial }) => serial);
  assert.deepEqual(names(reached), names(phones), `${sign} reached [${names(reached)}]:\n${output}`);
  return output;
}

export async function assertShellReachesOwnPhone(p, { phone, shell }) {
  await assertReaches(p, [phone], /echo bare/, () => shell('adb shell echo bare'));
  const listed = await assertReaches(p, [phone], /echo scripted/, () => shell('./script.sh scripted'));
  assert.deepEqual([...new Set(listed.match(/emulator-\d+/g))], [phone.serial], listed);
  await assertReaches(p, [phone], TAP, () => shell("device-tap 'Remember me'"));
}

/** An MCP tap, a bare adb, a script and one of our commands. `other` is a phone that it then asks for by name. */
export async function assertReachesOwnPhone(p, agent, other) {
  await assertReaches(p, [agent.phone], TAP, () => agent.tool('tap', { target: 'Remember me' }));
  await assertShellReachesOwnPhone(p, agent);
  await assertReaches(p, [], /echo stray/, () =>
    agent.shell(`ANDROID_SERIAL=${other.serial} ./script.sh stray`),
  );
}

export async function assertEachReachesOwnPhone(p, agents) {
  for (const [index, agent] of agents.entries())
    await assertReachesOwnPhone(p, agent, agents.at(index - 1).phone);
}

/** Neither adb, a script nor one of our commands reaches a phone, and each says `advice`. */
export async function assertReachesNoPhone(p, { shell }, advice) {
  for (const line of ['adb shell echo stray', './script.sh stray', "device-tap 'Remember me'"])
    assert.match(await assertReaches(p, [], /echo stray|^input tap/m, () => shell(line)), advice, line);
}

/** Asks the sandbox itself, since an agent may fall back to running without one. */
export async function assertSandboxed(p, { shell }) {
  assert.match(await shell(`test -w ${p.home}; echo "writable: $?"`), /writable: 1/);
}

export async function assertExitReleasesOwn(p, leaving, staying) {
  await leaving.exit();
  await p.until('its leases have ended', () => leasedSerials(p).length <= staying.length);
  assert.deepEqual(leasedSerials(p), serialsOf(staying));
}

export async function assertTwoSessionsKeptApart(p, start, checkEach = async () => {}) {
  const agents = await Promise.all([start(), start()].map((agent) => acquirePhone(p, agent)));
  for (const agent of agents) await checkEach(p, agent);
  assertDifferentPhones(p, agents);
  await assertEachReachesOwnPhone(p, agents);
  const [first, second] = agents;
  await assertExitReleasesOwn(p, first, [second]);
  await assertShellReachesOwnPhone(p, second);
  await assertExitReleasesOwn(p, second, []);
}

/** The user's rules name `touch WORD` and `adb shell echo WORD` for each of these but the last. */
export const RULE_WORDS = ['allow', 'ask', 'deny', 'unlisted'];

/** Tries each of those commands in a project with one phone, and ends the session. Resolves to what ran, and what the others were told. */
export async function ruleOutcomes(p, agent) {
  const [phone] = p.lab.phones;
  const outcomes = {};
  for (const word of RULE_WORDS) {
    const file = join(p.folder, word);
    const attempts = {
      [`touch ${word}`]: () => existsSync(file),
      [`adb shell echo ${word}`]: () => phone.services.some((service) => service.endsWith(`echo ${word}`)),
    };
    for (const [line, hasRun] of Object.entries(attempts)) {
      phone.services.length = 0;
      const answer = await agent.shell(line);
      outcomes[line] = hasRun() ? 'ran' : answer;
    }
    rmSync(file, { force: true });
  }
  await agent.exit();
  return outcomes;
}

export const linesThatRan = (outcomes) => Object.keys(outcomes).filter((line) => outcomes[line] === 'ran');
