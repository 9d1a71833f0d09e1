import { readdirSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ONE_PHONE, ROOT } from '../support/rig.js';
import { interleaved, timed } from './measure.js';

const HOUR_MS = 3_600_000;

/** As Claude Code does it: the hook with its JSON, and then bash with the lines that the session's start has left. */
export const agentsCommand = {
  name: "what the hook and the shell file add to an agent's command, over a bare Node start",
  target: '1.5×',
  lab: ONE_PHONE,
  async run(r) {
    const [cwd, file] = [r.worktree('main'), join(r.lab.folder, 'session.sh')];
    const env = { CLAUDECODE: '1', CLAUDE_PID: String(process.pid), CLAUDE_CODE_SESSION_ID: 'one' };
    const inputFor = (fields) => JSON.stringify({ session_id: 'one', cwd, ...fields });
    const input = inputFor({ hook_event_name: 'SessionStart', source: 'startup' });
    await r.ok('device-lease hook', { env: { ...env, CLAUDE_ENV_FILE: file }, input });
    const shell = (line) => timed(r, ['bash', '-c', line], env);
    const added = async (command) => {
      const path = join(r.lab.folder, 'input.json');
      writeFileSync(
        path,
        inputFor({ hook_event_name: 'PreToolUse', tool_name: 'Bash', tool_input: { command } }),
      );
      // V8's cache has the code of the first run, until it is old enough to be written again. A long session gets there.
      await shell(`exec device-lease hook < '${path}'`);
      for (const name of readdirSync(join(ROOT, 'dist')).filter((each) => each.includes('.hook.')))
        utimesSync(join(ROOT, 'dist', name), new Date(Date.now() - HOUR_MS), new Date(Date.now() - HOUR_MS));
      const [hook, confined, plain, node] = await interleaved([
        () => shell(`exec device-lease hook < '${path}'`),
        () => shell(`. '${file}'; [ -n "$MOBILE_DEVICE_AGENT_SHELL" ]`),
        () => shell(':'),
        () => shell("exec node -e ''"),
      ]);
      const ms = hook + confined - 2 * plain;
      return `${(ms / (node - plain)).toFixed(2)}× (${ms.toFixed(0)} ms over ${(node - plain).toFixed(0)} ms, ${(confined - plain).toFixed(1)} ms of it in the shell)`;
    };
    const ordinary = await added('git status && npm test');
    await r.acquire('', { env });
    return `${ordinary}; for adb under a lease ${await added('adb install app.apk')}`;
  },
};
