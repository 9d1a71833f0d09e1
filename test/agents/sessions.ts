// Sessions of coding agents, as their commands and hooks see them. The pids are above any that a system hands out.
export const claude = (pid, id = `session-${pid}`) => {
  const env = { CLAUDECODE: '1', CLAUDE_PID: String(pid), CLAUDE_CODE_SESSION_ID: id };
  return { id, env, hookEnv: env };
};

export const codex = (id, root = id) => ({
  id,
  env: { CODEX_THREAD_ID: id, CODEX_SESSION_ID: root },
  hookEnv: {},
});

/** Hooks do not always run in the project. */
export const hook = (r, { id, hookEnv }, fields, command = 'device-lease hook') =>
  r.ok(command, {
    cwd: 'elsewhere',
    env: hookEnv,
    input: JSON.stringify({ session_id: id, cwd: r.worktree('main'), ...fields }),
  });

export const owners = (r) =>
  r.registry().leases.flatMap(({ ended, owner }) => (ended ? [] : (owner.agent ?? 'person')));

/** A process with an agent's name, which runs a line of shell and then stays until its input ends. */
export function startAgent(r, name, line, env = {}) {
  r.write({
    [name]: `const env = { ...process.env, ...${JSON.stringify(env)} };
      if (env.CLAUDECODE && ${name === 'claude'}) env.CLAUDE_PID = process.pid;
      require('child_process').execSync(process.argv[2], { env, stdio: ['ignore', 1, 2] });
      console.log('${name} waits');
      process.stdin.resume();`,
  });
  return r.start([process.execPath, name, line], { input: null });
}
