/** Starts each real agent in a project. A session has `shell(line)`, `tool(name, input)` and `exit()`. */
import assert from 'node:assert/strict';
import { createInterface } from 'node:readline';
import { installed, writeFiles } from './project.js';

async function assertEnds(job) {
  await job.exited;
  assert.equal(job.child.exitCode, 0, job.stdout + job.stderr);
}

export const CLAUDE = installed(`@anthropic-ai/claude-code-linux-${process.arch}/claude`);

export const claudeVariables = ({ model }) => ({
  ANTHROPIC_BASE_URL: model.url,
  ANTHROPIC_API_KEY: 'scripted',
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
});

/** `allowed` stands for the user, who would be asked about these tools. */
export function startClaude(
  p,
  { allowed = 'Bash,Agent,EnterWorktree,mcp__device-lease', cwd = p.folder } = {},
) {
  const formats = ['--input-format', 'stream-json', '--output-format', 'stream-json', '--verbose'];
  const job = p.start([CLAUDE, '-p', ...formats, '--permission-mode', 'default', '--allowedTools', allowed], {
    cwd,
    env: claudeVariables(p),
    input: null,
  });
  const send = (message) => job.child.stdin.write(`${JSON.stringify(message)}\n`);
  const type = (content) => send({ type: 'user', message: { role: 'user', content } });
  // It asks before its sandbox dials an address that the settings do not name, and this user says no.
  createInterface(job.child.stdout).on('line', (line) => {
    if (!line.startsWith('{"type":"control_request"')) return;
    const response = { behavior: 'deny', message: 'No.' };
    send({
      type: 'control_response',
      response: { subtype: 'success', request_id: JSON.parse(line).request_id, response },
    });
  });
  const toolsOf = (conversation) => ({
    call: (tool, input) => conversation().call(tool, input),
    shell: (command) => conversation().call('Bash', { command }),
    tool: (name, input = {}) => conversation().call(`mcp__device-lease__${name}`, input),
  });
  let main = p.converse(() => job);
  type(main.prompt);
  const turns = () => job.stdout.match(/"type":"result"/g)?.length ?? 0;
  const endTurn = async (start) => {
    const before = turns();
    await start();
    await p.until('the turn has ended', () => turns() > before, 120_000);
  };
  return {
    job,
    ...toolsOf(() => main),
    /** It works in a worktree of its own, beside its parent. */
    async subAgent() {
      const own = p.converse(() => job);
      const task = {
        description: 'Work',
        prompt: own.prompt,
        isolation: 'worktree',
        run_in_background: true,
      };
      await main.call('Agent', task);
      return { ...toolsOf(() => own), exit: () => own.finish() };
    },
    async clear() {
      await endTurn(() => main.finish());
      await endTurn(() => type('/clear'));
      main = p.converse(() => job);
      type(main.prompt);
      await main.asked();
    },
    async exit() {
      job.child.stdin.end();
      await main.finish();
      await assertEnds(job);
    },
  };
}

/** `settings` are lines for the top of the user's own config.toml. */
export function configureCodex(p, settings = 'sandbox_mode = "danger-full-access"') {
  writeFiles(p.home, {
    '.codex/config.toml': `model = "scripted"
model_provider = "scripted"
approval_policy = "never"
${settings}

[model_providers.scripted]
name = "scripted"
base_url = "${p.model.url}/v1"
wire_api = "responses"

[projects."${p.folder}"]
trust_level = "trusted"
`,
  });
}

/** Without `required`, Codex can call a tool before the server is ready. */
export function startCodex(p, { hasServer = true } = {}) {
  const conversation = p.converse(() => job);
  const server = ['required=true', 'default_tools_approval_mode="approve"'].flatMap((setting) =>
    hasServer ? ['-c', `mcp_servers.device-lease.${setting}`] : [],
  );
  const words = ['exec', '--dangerously-bypass-hook-trust', ...server, conversation.prompt];
  const job = p.start([installed('.bin/codex'), ...words], { cwd: p.folder });
  return {
    job,
    shell: (cmd) => conversation.call('exec_command', { cmd, yield_time_ms: 30_000 }),
    tool: (name, input = {}) => conversation.call(name, input, 'mcp__device_lease'),
    exit: () => conversation.finish().then(() => assertEnds(job)),
  };
}

export function configureGemini(p, { security, ...settings } = {}) {
  writeFiles(p.home, {
    '.gemini/settings.json': {
      security: { auth: { selectedType: 'gemini-api-key' }, ...security },
      privacy: { usageStatisticsEnabled: false },
      general: { enableAutoUpdate: false },
      ...settings,
    },
  });
}

export function startGemini(p, { flags = ['--yolo'] } = {}) {
  const conversation = p.converse(() => job);
  const env = {
    GOOGLE_GEMINI_BASE_URL: p.model.url,
    GEMINI_API_KEY: 'scripted',
    GEMINI_CLI_TRUST_WORKSPACE: 'true',
    // With any other, its sandbox takes each failed command for one that needs more rights.
    TMPDIR: '/tmp',
  };
  const words = ['-m', 'gemini-2.5-pro', ...flags, '-p', conversation.prompt];
  const job = p.start([installed('.bin/gemini'), ...words], { cwd: p.folder, env });
  return {
    job,
    shell: (command) => conversation.call('run_shell_command', { command }),
    tool: (name, input = {}) => conversation.call(`mcp_device-lease_${name}`, input),
    exit: () => conversation.finish().then(() => assertEnds(job)),
  };
}
