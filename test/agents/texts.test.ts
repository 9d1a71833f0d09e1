import assert from 'node:assert/strict';
import { test } from 'node:test';
import { markedBlock, skillFile } from '../../lib/agents/markdown-parts.js';
import { RULE, SKILL } from '../../lib/agents/texts.js';
import { stored } from '../support/stored.js';

test("the rule and the skill that 0.2.0's init wrote become today's", () => {
  for (const install of ['local', 'global']) {
    const written = JSON.parse(stored(`0.2.0/init-${install}.json`));
    const rule = markedBlock('', '', RULE).add(written['AGENTS.md'], {});
    const skill = skillFile('', '').add(written['.claude/skills/device-lease/SKILL.md'], {});
    assert.ok(rule.includes(RULE) && skill.startsWith(SKILL));
    assert.doesNotMatch(rule + skill, /A worktree has one lease/);
  }
});
