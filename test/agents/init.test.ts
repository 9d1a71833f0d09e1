import assert from 'node:assert/strict';
import {
  chmodSync,
  linkSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import os from 'node:os';
import { dirname, join } from 'node:path';
import { mock, test } from 'node:test';
import { parseEnv } from 'node:util';
import { checkAgents } from '../../lib/agents/check.js';
import { Drafts } from '../../lib/agents/drafts.js';
import { markedBlock } from '../../lib/agents/markdown-parts.js';
import { dispatch } from '../../lib/verbs/dispatch.js';
import { scratch } from '../support/scratch.js';
import { stored } from '../support/stored.js';

// What doctor says of Codex depends on the login shell.
mock.method(os, 'userInfo', () => ({ shell: '/bin/bash' }));
syncBuiltinESMExports();

/** A project, a home and a PATH of their own. Names are from the project. */
function project(t, files = {}) {
  const top = scratch(t);
  const at = (name) => join(top, 'app', name);
  const write = (name, content) => {
    mkdirSync(dirname(at(name)), { recursive: true });
    writeFileSync(at(name), content, { mode: name.includes('bin/') ? 0o755 : 0o644 });
  };
  const all = { '.git': '', 'src/a': '', '../home/.profile': '', '../bin/device-lease': '', ...files };
  for (const [name, content] of Object.entries(all)) write(name, content);
  const env = { HOME: at('../home'), PATH: at('../bin') };
  const describe = (path) => {
    const stats = lstatSync(path);
    if (stats.isSymbolicLink()) return readlinkSync(path);
    return [stats.mode, stats.isFile() && readFileSync(path, 'latin1')];
  };
  return {
    ...{ at, write, env },
    read: (name) => readFileSync(at(name), 'utf8'),
    init: (input = {}) => dispatch('init', input, { env, cwd: at('src') }),
    doctor: () =>
      checkAgents(at('src'), env).map(({ check, status, message }) => `${status} ${check}: ${message}`),
    // Our own folder in the home serves every project, so it stays.
    snapshot: () =>
      Object.fromEntries(
        readdirSync(top, { recursive: true })
          .filter((name) => !name.startsWith('home/.local'))
          .map((name) => [name, describe(join(top, name))]),
      ),
  };
}

const namesOf = ({ files }) => files.map(({ name }) => name).sort();

/** Runs `check` while it is set up. */
async function roundTrip(p, input, check) {
  const before = p.snapshot();
  const planned = await p.init({ ...input, dryRun: true });
  assert.deepEqual(p.snapshot(), before);
  const done = await p.init(input);
  assert.deepEqual(done.files, planned.files);
  assert.deepEqual((await p.init(input)).files, []);
  await check(done);
  await p.init({ ...input, remove: true });
  assert.deepEqual(p.snapshot(), before);
}

test('an empty project gets all four agents, in their own formats, and the home folder is left alone', async (t) => {
  const p = project(t);
  await roundTrip(p, {}, (done) => {
    assert.equal(
      namesOf(done).join(' '),
      '.agents/skills/device-lease/SKILL.md .claude/settings.json .claude/skills/device-lease/SKILL.md .codex/config.toml ' +
        '.codex/hooks.json .cursor/hooks.json .cursor/mcp.json .gemini/settings.json .mcp.json AGENTS.md CLAUDE.md GEMINI.md',
    );
    const command = 'device-lease hook';
    assert.deepEqual(JSON.parse(p.read('.cursor/hooks.json')), {
      version: 1,
      hooks: { beforeShellExecution: [{ command }], sessionEnd: [{ command }] },
    });
    assert.deepEqual(JSON.parse(p.read('.gemini/settings.json')), {
      mcpServers: {
        'device-lease': {
          command: 'device-lease',
          args: ['mcp'],
          env: { MOBILE_DEVICE_TOKEN: '$MOBILE_DEVICE_TOKEN' },
        },
      },
      hooks: {
        BeforeTool: [{ matcher: 'run_shell_command', hooks: [{ type: 'command', command }] }],
        SessionStart: [{ hooks: [{ type: 'command', command }] }],
        SessionEnd: [{ hooks: [{ type: 'command', command }] }],
      },
    });
    assert.match(
      p.read('.codex/config.toml'),
      /env_vars = .*"MOBILE_DEVICE_LEASE_DIR".*"MOBILE_DEVICE_APPIUM_URL"/s,
    );
    assert.match(done.steps.find(({ agent }) => agent === 'codex').text[0], /\/hooks/);
    assert.equal(p.doctor().filter((line) => line.startsWith('ok')).length, 3);
    assert.match(p.doctor().join('\n'), /^warning Gemini.*has no BASH_ENV/m);
  });
});

test("the project's agents come before the machine's, and those named before both", async (t) => {
  for (const [files, agents, expected] of [
    [{ '../bin/codex': '', '../home/.gemini/a': '' }, [], 'codex gemini'],
    [{ '../bin/codex': '', '.cursorrules': '' }, [], 'cursor'],
    [{ '../bin/codex': '', 'CLAUDE.md': 'a', 'AGENTS.md': 'b' }, [], 'claude codex'],
    [{ 'CLAUDE.md': 'a' }, ['Gemini-CLI', 'gemini'], 'gemini'],
  ])
    await roundTrip(project(t, files), { agents }, (done) => assert.equal(done.agents.join(' '), expected));
});

test('byte-order marks, CRLF, modes, links and empty files all survive', async (t) => {
  const p = project(t, {
    'AGENTS.md': '\ufeff# Café\r\n\r\nBe brief.',
    '.mcp.json': '{"mcpServers": {}}',
    '.claude/settings.json': '',
    '.codex/config.toml': '\ufeff# mine\r\nmodel = "x"\r\n',
    '.gemini/settings.json': '\ufeff{\r\n    "ui": {} // mine\r\n}\r\n',
    '.cursor/hooks.json': '{"version": 1, "hooks": {}}',
  });
  symlinkSync('AGENTS.md', p.at('CLAUDE.md'));
  linkSync(p.at('AGENTS.md'), p.at('GEMINI.md'));
  symlinkSync('servers.json', p.at('.cursor/mcp.json'));
  chmodSync(p.at('.mcp.json'), 0o600);
  chmodSync(p.at('.codex/config.toml'), 0o775);
  await roundTrip(p, {}, () => {
    for (const name of ['AGENTS.md', 'CLAUDE.md', 'GEMINI.md'])
      assert.equal(p.read(name).split('## Mobile').length, 2);
    for (const name of ['AGENTS.md', '.codex/config.toml', '.gemini/settings.json'])
      assert.match(p.read(name), /^\ufeff([^\n]*\r\n)+[^\n]*$/);
    assert.match(p.read('.cursor/servers.json'), /device-lease/);
    assert.equal(lstatSync(p.at('.mcp.json')).mode & 0o777, 0o600);
  });
});

test('the rule goes where the agent will read it, and hides nothing', async (t) => {
  for (const [files, agent, expected] of [
    [{ 'AGENTS.md': 'a' }, 'claude', 'AGENTS.md CLAUDE.md'],
    [{ 'AGENTS.md': 'a', 'CLAUDE.md': 'See @AGENTS.md' }, 'claude', 'AGENTS.md'],
    [{ 'AGENTS.md': 'a', 'CLAUDE.md': '```\n@AGENTS.md\n```\n`see @AGENTS.md`' }, 'claude', 'CLAUDE.md'],
    [{ '.claude/CLAUDE.md': 'a' }, 'claude', '.claude/CLAUDE.md'],
    [{ 'AGENTS.md': 'a', 'AGENTS.override.md': 'b' }, 'codex', 'AGENTS.override.md'],
  ]) {
    const p = project(t, files);
    await roundTrip(p, { agents: [agent] }, (done) => {
      const written = namesOf(done).filter((name) => /(AGENTS|CLAUDE).*md$/.test(name));
      assert.equal(written.join(' '), expected);
      if (written.length > 1) assert.match(p.read('CLAUDE.md'), /^@AGENTS\.md$/m);
    });
  }
});

test('nothing is written if any file is refused, and every such file is named', async (t) => {
  const p = project(t, {
    '.codex/config.toml': 'a = ',
    '.cursor/hooks.json': '{',
    'GEMINI.md': Buffer.from('\ufeffa', 'utf16le'),
    '../elsewhere.md': 'a',
  });
  symlinkSync('../elsewhere.md', p.at('CLAUDE.md'));
  const before = p.snapshot();
  const message =
    /^.codex.config.toml is not valid TOML.*\n.*GEMINI.md is not UTF-8.*\n.cursor.hooks.json is not.*\n.*elsewhere.md$/;
  await assert.rejects(p.init(), { code: 'USAGE', message, hint: /^Nothing was written/ });
  assert.deepEqual(p.snapshot(), before);
});

test('a file that another program changes meanwhile is not overwritten, and nor is any other', (t) => {
  const p = project(t, { a: '1', b: '1' });
  const drafts = new Drafts();
  for (const name of ['a', 'new/folder/c', 'b']) drafts.open(p.at(name)).text = '2';
  p.write('b', '3');
  const before = p.snapshot();
  assert.throws(() => drafts.save(p.at('')), { code: 'WRITE_FAILED', message: /b changed just now/ });
  assert.deepEqual(p.snapshot(), before);
});

test("removing one agent leaves what another reads, and a skill of the user's own is never touched", async (t) => {
  const p = project(t, { '.claude/skills/device-lease/SKILL.md': 'my device-lease skill' });
  await roundTrip(p, { agents: ['claude', 'codex', 'cursor'] }, async () => {
    assert.equal(p.read('.claude/skills/device-lease/SKILL.md'), 'my device-lease skill');
    assert.deepEqual(namesOf(await p.init({ agents: ['codex'], remove: true })), [
      '.codex/config.toml',
      '.codex/hooks.json',
    ]);
  });
});

test("--user writes in the home folder alone, and obeys the agents' own variables", async (t) => {
  const p = project(t, {
    '../home/.claude.json': '{\n  "numStartups": 3\n}',
    '../home/cx/config.toml': 'a = 1\n',
  });
  p.env.CODEX_HOME = p.at('../home/cx');
  await roundTrip(p, { user: true, agents: ['claude', 'codex'] }, (done) => {
    assert.equal(
      namesOf(done).join(' '),
      '~/.agents/skills/device-lease/SKILL.md ~/.claude.json ~/.claude/CLAUDE.md ~/.claude/settings.json ' +
        '~/.claude/skills/device-lease/SKILL.md ~/cx/AGENTS.md ~/cx/config.toml ~/cx/hooks.json',
    );
    assert.match(p.doctor()[0], /^ok Claude Code: set up in .*home$/);
  });
  await assert.rejects(p.init({ dir: p.env.HOME }), { hint: /--user/ });
});

test('a copy in node_modules is started through npx, and none at all is a step for the user', async (t) => {
  const p = project(t, { 'node_modules/.bin/device-lease': '' });
  p.env.PATH = p.at('node_modules/.bin');
  await roundTrip(p, { agents: ['claude'] }, async () => {
    assert.deepEqual(JSON.parse(p.read('.mcp.json')).mcpServers['device-lease'].args, [
      '--no-install',
      'device-lease',
      'mcp',
    ]);
  });
  rmSync(p.at('node_modules'), { recursive: true });
  assert.match((await p.init({ agents: ['claude'] })).steps[0].text[0], /on PATH/);
  assert.deepEqual(p.doctor(), ['warning Claude Code: it is set up, but cannot start us']);
});

test('doctor says what is not set up, missing, out of date or broken, and init mends it', async (t) => {
  const p = project(t);
  assert.deepEqual(p.doctor(), []);
  p.write('CLAUDE.md', 'a');
  assert.deepEqual(p.doctor(), ['warning Claude Code: this project uses it, and it is not set up']);
  await p.init();
  rmSync(p.at('.mcp.json'));
  p.write('CLAUDE.md', markedBlock('', '', 'An older rule.').add('a', {}));
  assert.deepEqual(p.doctor(), [
    'warning Claude Code: the MCP server in .mcp.json is missing; the rule in CLAUDE.md is out of date',
  ]);
  await p.init();
  assert.match(p.doctor()[0], /^ok/);
  p.write('.mcp.json', `// mine\n${p.read('.mcp.json')}`);
  assert.match(p.doctor()[0], /^warning .*cannot read/);
  assert.match((await p.init()).steps[0].text[0], /^Save .mcp.json with no comments/);
  p.write('.mcp.json', `${p.read('.mcp.json')}}`);
  assert.match(p.doctor()[0], /^warning Claude Code: .mcp.json is not valid JSON/);
});

test("the import of AGENTS.md outlasts the user's additions, and another agent that reads the same file", async (t) => {
  const p = project(t, { 'AGENTS.md': 'Never push.\n' });
  symlinkSync('CLAUDE.md', p.at('GEMINI.md'));
  const agents = ['claude', 'gemini'];
  await p.init({ agents });
  p.write('CLAUDE.md', `${p.read('CLAUDE.md')}\nUse pnpm.\n`);
  assert.deepEqual((await p.init({ agents })).files, []);
  assert.match(p.read('CLAUDE.md'), /^@AGENTS\.md$/m);
  assert.match(p.doctor()[0], /^ok/);
  await p.init({ remove: true });
  assert.deepEqual([p.read('AGENTS.md'), p.read('CLAUDE.md')], ['Never push.\n', '\nUse pnpm.\n']);
});

test('what is kept for its edits is named, and the rest is still removed', async (t) => {
  const p = project(t);
  await p.init({ agents: ['cursor'] });
  p.write('AGENTS.md', p.read('AGENTS.md').replace('90s', '9s'));
  p.write('.cursor/mcp.json', p.read('.cursor/mcp.json').replace('"args"', '"env": {"A": "1"}, "args"'));
  assert.deepEqual((await p.init()).kept, ['the rule in AGENTS.md']);
  const removed = await p.init({ remove: true });
  assert.deepEqual(removed.kept.sort(), ['the MCP server in .cursor/mcp.json', 'the rule in AGENTS.md']);
  assert.deepEqual(namesOf(removed), ['.agents/skills/device-lease/SKILL.md', '.cursor/hooks.json']);
});

test('what version 0.2.0 wrote is recognised, brought up to date and removed', async (t) => {
  const agents = ['claude', 'codex', 'gemini', 'cursor'];
  for (const install of ['global', 'local'])
    for (const updates of [false, true]) {
      const p = project(t, { 'AGENTS.md': 'a\n', 'node_modules/.bin/device-lease': '' });
      if (install === 'local') p.env.PATH = p.at('node_modules/.bin');
      const before = p.snapshot();
      const written = JSON.parse(stored(`0.2.0/init-${install}.json`));
      for (const [name, content] of Object.entries(written)) p.write(name, content);
      assert.match(p.read('CLAUDE.md'), /@AGENTS/);
      if (updates) {
        assert.deepEqual((await p.init({ agents })).kept, []);
        assert.match(p.read('.claude/settings.json'), /Bash\|Monitor.*mcp__device-lease__.*SessionStart/s);
        assert.match(p.read('.gemini/settings.json'), /"\$MOBILE_DEVICE_TOKEN"/);
      }
      await p.init({ remove: true });
      assert.deepEqual(p.snapshot(), before);
    }
});

test("Gemini CLI's line joins the file of variables that it loads, and hides no other", async (t) => {
  for (const [files, user, expected, step] of [
    [{}, false, '~/.env'],
    [{ '.env': '\ufeffKEY="a b"\r\nB=2' }, false, '.env'],
    [{ '.env': '' }, false, '.env'],
    [{ '.env': 'A=1\n', '.gemini/.env': 'B=2\n' }, false, '.gemini/.env'],
    [{ '.env/bin/python': '' }, false, '', /takes the folder.*do not commit/],
    [{ '../home/.gemini/.env': 'KEY=1\n' }, false, '~/.gemini/.env'],
    [{ '../.env': 'KEY=1\n' }, false, '', /which has no BASH_ENV.*Add this line/],
    [{ '.env': Buffer.from('A=\xe9', 'latin1') }, false, '', /Add this line/],
    [{ '.env': 'export BASH_ENV="/mine.sh"\n' }, false, '', /of your own.*End that file with/],
    [{ '../home/.env': 'KEY=1\n' }, true, '~/.env'],
    [{}, true, '~/.env'],
  ]) {
    const p = project(t, files);
    await roundTrip(p, { agents: ['gemini'], user }, (done) => {
      assert.equal(
        namesOf(done)
          .filter((name) => name.endsWith('.env'))
          .join(),
        expected,
      );
      if (step) assert.match(done.steps[0].text.join(' '), step);
      assert.match(p.doctor()[0], step ? /^warning/ : /^ok/);
    });
  }
});

test('a .env that comes later lacks our line: doctor says so, and init moves the line into it', async (t) => {
  const p = project(t);
  await p.init({ agents: ['gemini'] });
  p.write('.env', 'A=1\n');
  assert.match(p.doctor()[0], /^warning .*the shell's variables in \.env is missing/);
  const { files } = await p.init({ agents: ['gemini'] });
  assert.deepEqual(files.map(({ change, name }) => `${change} ${name}`).sort(), [
    'delete ~/.env',
    'edit .env',
  ]);
  await p.init({ remove: true });
  assert.equal(p.read('.env'), 'A=1\n');
});

test("projects share Gemini CLI's file in the home folder, until the last one is removed", async (t) => {
  const p = project(t, { "../it's\nother/.git": '' });
  const before = p.snapshot();
  const other = { agents: ['gemini'], dir: p.at("../it's\nother") };
  await p.init(other);
  await p.init({ agents: ['gemini'] });
  assert.deepEqual(Object.keys(parseEnv(p.read('../home/.env'))), ['BASH_ENV']);
  await p.init({ ...other, remove: true });
  assert.match(p.doctor()[0], /^ok/);
  await p.init({ remove: true });
  assert.deepEqual(p.snapshot(), before);
});

test("doctor follows the way from the settings to a command's shell", async (t) => {
  const permissions = { allow: ['Bash(adb:*)'], ask: ['Bash(rm:*)'], deny: ['Read(.env)'] };
  const p = project(t, { '.claude/settings.json': JSON.stringify({ permissions }) });
  await p.init({ agents: ['claude', 'gemini'] });
  assert.deepEqual(JSON.parse(p.read('.claude/settings.json')).permissions, permissions);
  Object.assign(p.env, { CLAUDE_PID: '7', GITHUB_SHA: 'abc' });
  assert.match(p.doctor().join('\n'), /^warning .*this session's shell has not.*\nwarning .*GITHUB_SHA/);
  p.env.MOBILE_DEVICE_AGENT_SHELL = '7::';
  assert.match(p.doctor()[0], /^ok/);
  rmSync(p.at('../home/.local'), { recursive: true });
  assert.match(p.doctor()[0], /shell\.sh, is missing/);
  p.write('.claude/settings.local.json', '{"disableAllHooks": true}');
  assert.match(p.doctor()[0], /hooks are turned off/);
});

test('doctor says when the MCP server is turned off, or its edited command is not on this machine', async (t) => {
  const p = project(t);
  await p.init({ agents: ['claude'] });
  for (const [server, verdict] of [
    ['device-lease', /^warning .*MCP server is turned off/],
    ['other', /^ok/],
  ]) {
    p.write('.claude/settings.local.json', JSON.stringify({ disabledMcpjsonServers: [server] }));
    assert.match(p.doctor()[0], verdict);
  }
  for (const [command, verdict] of [
    [p.at('../gone/device-lease'), /^warning .*gone.device-lease, which cannot be run/],
    [p.at('../bin/device-lease'), /^ok/],
  ]) {
    p.write('.mcp.json', JSON.stringify({ mcpServers: { 'device-lease': { command, args: ['mcp'] } } }));
    assert.match(p.doctor()[0], verdict);
  }
});
