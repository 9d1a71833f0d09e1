import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  acquirePhone,
  assertSandboxed,
  assertTwoSessionsKeptApart,
  linesThatRan,
  ruleOutcomes,
} from '../support/agents/checks.js';
import { configureGemini, startGemini } from '../support/agents/programs.js';
import { agentProject, lacksAgent, lacksBubblewrap, writeFiles } from '../support/agents/project.js';
import { isolated } from '../support/isolated.js';

async function geminiProject(t, security) {
  const p = await agentProject(t);
  configureGemini(p, { security });
  await p.init('gemini');
  return p;
}

isolated(
  import.meta.url,
  'the real Gemini CLI',
  lacksAgent('@google/gemini-cli') || lacksBubblewrap(),
  () => {
    test('after init, two sessions in one worktree each have a phone to themselves, until they exit', async (t) => {
      const p = await geminiProject(t);
      await assertTwoSessionsKeptApart(p, () => startGemini(p));
    });

    test('so they do in its sandbox, with no further setting', async (t) => {
      const p = await geminiProject(t, { toolSandboxing: true });
      await assertTwoSessionsKeptApart(p, () => startGemini(p), assertSandboxed);
    });

    test("the user's allow, ask and deny rules decide the same before and after init", async (t) => {
      const p = await agentProject(t, { phones: 1 });
      configureGemini(p);
      const rules = Object.entries({ allow: 'allow', ask: 'ask_user', deny: 'deny' }).map(
        ([word, decision]) => `[[rule]]
toolName = "run_shell_command"
commandPrefix = ["touch ${word}", "adb shell echo ${word}"]
decision = "${decision}"
priority = 100
`,
      );
      const server =
        '[[rule]]\nmcpName = "device-lease"\ntoolName = "*"\ndecision = "allow"\npriority = 100\n';
      writeFiles(p.home, { '.gemini/policies/own.toml': [...rules, server].join('\n') });
      const start = () => startGemini(p, { flags: [] });
      const before = await ruleOutcomes(p, start());
      assert.deepEqual(linesThatRan(before), ['touch allow', 'adb shell echo allow']);
      await p.init('gemini');
      assert.deepEqual(await ruleOutcomes(p, await acquirePhone(p, start())), before);
      await p.inProject('device-lease init --remove && git add -A && git diff --cached --exit-code HEAD~');
    });
  },
);
