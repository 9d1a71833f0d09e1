import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import {
  acquirePhone,
  assertDifferentPhones,
  assertEachReachesOwnPhone,
  assertExitReleasesOwn,
  assertReaches,
  assertReachesNoPhone,
  assertSandboxed,
  assertShellReachesOwnPhone,
  leasedSerials,
} from '../support/agents/checks.js';
import { startClaude } from '../support/agents/programs.js';
import { agentProject, lacksAgent, lacksBubblewrap, writeFiles } from '../support/agents/project.js';
import { isolated } from '../support/isolated.js';

const SANDBOX = { enabled: true, failIfUnavailable: true, allowUnsandboxedCommands: false };

async function sandboxedProject(t, phones) {
  const p = await agentProject(t, { phones, files: { '.claude/settings.json': { sandbox: SANDBOX } } });
  await p.init('claude');
  return p;
}

const skip = lacksAgent('@anthropic-ai/claude-code') || lacksBubblewrap();
isolated(import.meta.url, "the real Claude Code's sandbox", skip, () => {
  test('after init, two sandboxed sessions and two sub-agents each reach their own phone through the one allowed port', async (t) => {
    const p = await sandboxedProject(t, 4);
    // This session's keeper is the first, so it has the port.
    const first = await acquirePhone(p, startClaude(p));
    const second = startClaude(p);
    await assertReachesNoPhone(p, second, /acquire/);
    const subAgents = [await second.subAgent(), await second.subAgent()];
    await Promise.all([second, ...subAgents].map((agent) => acquirePhone(p, agent)));
    const agents = [first, second, ...subAgents];
    for (const agent of agents) await assertSandboxed(p, agent);
    assertDifferentPhones(p, agents);
    await assertEachReachesOwnPhone(p, agents);

    await first.clear();
    assertDifferentPhones(p, agents);
    await assertShellReachesOwnPhone(p, first);
    await assertExitReleasesOwn(p, first, [second, ...subAgents]);
    await assertShellReachesOwnPhone(p, second);
    for (const agent of subAgents) await agent.exit();
    await assertExitReleasesOwn(p, second, []);
  });

  test('a sandboxed shell acquires, runs a launcher, moves a file and releases with our own commands', async (t) => {
    const p = await sandboxedProject(t, 1);
    p.stub('maestro', 'adb shell echo launched');
    const [agent, [phone]] = [startClaude(p), p.lab.phones];
    await assertReaches(p, [phone], /echo scripted/, () =>
      agent.shell('eval "$(device-lease acquire --platform android)" && ./script.sh scripted'),
    );
    assert.ok((await agent.tool('status')).includes(phone.serial));
    assert.ok((await agent.shell('device-lease status')).includes(phone.serial));
    await assertReaches(p, [phone], /echo launched/, () => agent.shell('maestro test login.yaml'));
    await agent.shell('device-ui screenshot screen.png');
    assert.ok(existsSync(join(p.folder, 'screen.png')));
    assert.match(await agent.shell('device-lease release'), /released/);
    assert.deepEqual(leasedSerials(p), []);
    await assertReaches(p, [], /echo stray/, () => agent.shell('./script.sh stray'));
    await agent.exit();
  });

  test('where the user has taken the port out of the settings, no phone is reached and the message names the setting', async (t) => {
    const p = await sandboxedProject(t, 1);
    const settings = JSON.parse(readFileSync(join(p.folder, '.claude/settings.json'), 'utf8'));
    assert.deepEqual(settings.sandbox, { ...SANDBOX, network: { allowedDomains: ['127.0.0.1:12999'] } });
    writeFiles(p.folder, { '.claude/settings.json': { ...settings, sandbox: SANDBOX } });
    const agent = await acquirePhone(p, startClaude(p));
    await assertReachesNoPhone(p, agent, /Add "127\.0\.0\.1:12999" to sandbox\.network\.allowedDomains/);
    await agent.exit();
  });
});
