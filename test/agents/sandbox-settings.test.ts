import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { rig } from '../support/rig.js';

const PORT = '127.0.0.1:12999';

test("init allows one port in Claude Code's sandbox, only prints Codex's wider setting, and --remove leaves the user's own entries", async (t) => {
  const r = await rig(t);
  const read = (name) => readFileSync(join(r.worktree('main'), name), 'utf8');
  for (const own of [['example.com'], [PORT, 'example.com']]) {
    const before = JSON.stringify({ sandbox: { network: { allowedDomains: own } } });
    r.write({ '.claude/settings.json': before });
    const { stdout } = await r.ok('device-lease init claude codex');
    assert.deepEqual(JSON.parse(read('.claude/settings.json')).sandbox, {
      network: { allowedDomains: [...new Set([...own, PORT])] },
    });
    assert.match(stdout, /features\.network_proxy = true/);
    assert.doesNotMatch(read('.codex/config.toml'), /network/);
    await r.ok('device-lease init claude codex && device-lease init --remove');
    assert.equal(read('.claude/settings.json'), before);
  }
});
