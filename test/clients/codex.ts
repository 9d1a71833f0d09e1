import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  acquirePhone,
  assertReachesNoPhone,
  assertSandboxed,
  assertTwoSessionsKeptApart,
  linesThatRan,
  ruleOutcomes,
} from '../support/agents/checks.js';
import { configureCodex, startCodex } from '../support/agents/programs.js';
import { agentProject, lacksAgent, lacksBubblewrap, writeFiles } from '../support/agents/project.js';
import { isolated } from '../support/isolated.js';

const WORKSPACE = 'sandbox_mode = "workspace-write"';
const ROUTES = {
  'its proxy': `default_permissions = "devices"
features.network_proxy = true
[permissions.devices]
extends = ":workspace"
network.enabled = true
network.domains = { "127.0.0.1" = "allow" }`,
  network_access: `${WORKSPACE}\nsandbox_workspace_write.network_access = true`,
};

async function codexProject(t, settings, phones = 2) {
  const p = await agentProject(t, { phones });
  configureCodex(p, settings);
  await p.init('codex');
  return p;
}

isolated(import.meta.url, 'the real Codex', lacksAgent('@openai/codex') || lacksBubblewrap(), () => {
  test('after init, two sessions in one worktree each have a phone to themselves, until they exit', async (t) => {
    const p = await codexProject(t);
    await assertTwoSessionsKeptApart(p, () => startCodex(p));
  });

  for (const [route, settings] of Object.entries(ROUTES))
    test(`so they do in a sandbox with ${route}`, async (t) => {
      const p = await codexProject(t, settings);
      await assertTwoSessionsKeptApart(p, () => startCodex(p), assertSandboxed);
    });

  test('in the default sandbox no phone is reached, and the message names the settings', async (t) => {
    const p = await codexProject(t, WORKSPACE, 1);
    const agent = await acquirePhone(p, startCodex(p));
    await assertReachesNoPhone(p, agent, /features\.network_proxy/);
    await agent.exit();
  });

  test("the user's allow, prompt and forbidden rules decide the same before and after init", async (t) => {
    const p = await agentProject(t, { phones: 1 });
    // Nothing can be written or dialled in this sandbox, so only a command that a rule lets out has an effect.
    configureCodex(p, 'sandbox_mode = "read-only"');
    const rules = Object.entries({ allow: 'allow', ask: 'prompt', deny: 'forbidden' }).flatMap(
      ([word, decision]) =>
        [['touch'], ['adb', 'shell', 'echo']].map(
          (words) => `prefix_rule(pattern=${JSON.stringify([...words, word])}, decision="${decision}")\n`,
        ),
    );
    writeFiles(p.home, { '.codex/rules/default.rules': rules.join('') });
    // What the sandbox stopped comes with its times, and with our own advice after init.
    const decisions = async (agent) =>
      Object.fromEntries(
        Object.entries(await ruleOutcomes(p, agent)).map(([line, outcome]) => [
          line,
          /Process exited with code [1-9]/.test(outcome) ? 'failed in the sandbox' : outcome,
        ]),
      );
    const before = await decisions(startCodex(p, { hasServer: false }));
    assert.deepEqual(linesThatRan(before), ['touch allow', 'adb shell echo allow']);
    assert.match(before['touch ask'], /approval/);
    assert.match(before['touch deny'], /forbid/);
    await p.init('codex');
    assert.deepEqual(await decisions(await acquirePhone(p, startCodex(p))), before);
    await p.inProject('device-lease init --remove && git add -A && git diff --cached --exit-code HEAD~');
  });
});
