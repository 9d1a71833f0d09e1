import { existsSync, mkdirSync, readFileSync, realpathSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { findProgram } from '../../lib/base/programs.js';
import { signalProcess } from '../../lib/processes/stop.js';

const installed = (name) => findProgram(name, { env: process.env, cwd: '/' }).path;

/** The same tap by other tools, for those of them that are on PATH. Each is `[name, command]`. */
export async function rivalTaps(r, t, serial) {
  const { env, folder, adb } = r.lab;
  const state = join(folder, 'agent-device');
  Object.assign(env, {
    AGENT_DEVICE_NO_UPDATE_NOTIFIER: '1',
    NO_UPDATE_NOTIFIER: '1',
    AGENT_DEVICE_STATE_DIR: state,
  });
  mkdirSync(join(env.ANDROID_HOME, 'platform-tools'), { recursive: true });
  symlinkSync(adb.program, join(env.ANDROID_HOME, 'platform-tools/adb'));
  const rivals = [];

  if (installed('agent-device')) {
    const where = ['--platform', 'android', '--serial', serial];
    const opened = await r.run(['agent-device', 'open', ...where]);
    const daemon = join(state, 'daemon.json');
    const pid = existsSync(daemon) && JSON.parse(readFileSync(daemon, 'utf8')).pid;
    t.after(() => pid && signalProcess(pid, 'SIGKILL'));
    if (opened.status === 0) rivals.push(['agent-device', ['agent-device', 'press', '200', '300']]);
    else console.log(`agent-device did not start: ${opened.stderr}`);
  }
  if (installed('mobilecli')) {
    const args = ['io', 'tap', '--device', r.lab.phones[0].options.name, '200,300'];
    const binary = join(
      dirname(realpathSync(installed('mobilecli'))),
      `bin/mobilecli-${process.platform}-${process.arch.replace('x64', 'amd64')}`,
    );
    rivals.push(['mobilecli', ['mobilecli', ...args]]);
    if (existsSync(binary)) rivals.push(['its bare binary', [binary, ...args]]);
  }
  return rivals;
}
