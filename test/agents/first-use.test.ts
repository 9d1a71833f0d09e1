import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { SKILL } from '../../lib/agents/texts.js';
import { connect } from '../support/mcp.js';
import { ONE_PHONE, rig, until } from '../support/rig.js';

const env = { MOBILE_SECRET_PASSWORD: 'correct-horse' };

test('after init, an MCP client alone signs in, and the device is free when the server is killed', async (t) => {
  const r = await rig(t, ONE_PHONE);
  await r.ok('device-lease init claude');
  const { mcpServers } = JSON.parse(readFileSync(join(r.worktree('main'), '.mcp.json'), 'utf8'));
  const { command, args } = mcpServers['device-lease'];
  const { client, yes, pid, close } = await connect(r, { command: [command, ...args], env });
  t.after(close);
  const tools = (await client.listTools()).tools.map(({ name }) => name);
  const taught = [.../The MCP tools (.*?) do the same/s.exec(SKILL)[1].matchAll(/`(\w+)`/g)];
  for (const [, name] of taught) assert.ok(tools.includes(name), name);

  await yes('acquire');
  await yes('type', { target: 'Email', text: 'ann@example.com' });
  await yes('type', { target: 'Password', text: '%password%', submit: true });
  await yes('wait', { target: 'Inbox' });
  const anotherSession = { input: '{"hook_event_name": "SessionEnd", "session_id": "another"}' };
  await r.ok('device-lease hook', anotherSession);
  await yes('look');
  process.kill(pid, 'SIGKILL');
  await until('the lease has ended', () => r.registry().leases.every(({ ended }) => ended));
  await r.acquire('--wait 0', { cwd: 'other' });
});

test("the skill's commands are ours, and its flow signs in", async (t) => {
  const r = await rig(t, ONE_PHONE);
  const rows = SKILL.split('\n').filter((line) => line.startsWith('|'));
  const commands = rows.flatMap((row) => [...row.matchAll(/`(device-.*?)`/g)].map(([, command]) => command));
  const checked = await r.ok('device-flow --check -', { input: commands.join('\n'), env });
  assert.match(checked.stdout, /^1\d steps/);
  await r.acquire();
  assert.match((await r.ok(/^device-flow - .*?^EOF$/ms.exec(SKILL)[0], { env })).stdout, /Item 1/);
});
