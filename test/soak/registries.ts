// Users with registries of their own, fighting over the same phones while their sessions are killed.
import { spawn } from 'node:child_process';
import { chmodSync, chownSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { signalProcess } from '../../lib/processes/stop.js';
import { seeded } from '../support/random.js';
import { rig, sleep } from '../support/rig.js';
import { ANN, GROUP, needsUsers } from '../support/users.js';
import { overlaps } from './judges/exclusion.js';
import { recordActs } from './phones.js';

const CLIENTS_EACH = 2;
const TAPS = 3;
const KILLED_SHARE = 0.3;

/**
 * As root, each registry has a Unix user of its own. With `isBlind`, the planted fault, no registry sees another's
 * reservations, and the soak ends at its first overlap. Overlaps are judged only by what reached the phones.
 */
export async function soakRegistries(t, { registries, devices, sessions, seed, isBlind = false }) {
  const running = new Set();
  t.after(() => {
    sessions = 0;
    for (const { pid } of running) signalProcess(-pid, 'SIGKILL');
  });
  const { lab } = await rig(t, {
    phones: Array.from({ length: devices }, (_, index) => ({ name: `Phone_${index}` })),
  });
  lab.configure({ keeper: { idle: '1s' } });
  chmodSync(lab.folder, 0o755);
  chmodSync(join(lab.folder, 'stand-ins.sock'), 0o777);
  const hasUsers = !needsUsers.skip;
  const random = seeded(seed);
  const [acts, jobs, onAct] = [[], [], new Map()];
  for (const phone of lab.phones) {
    recordActs(phone, (act) => {
      acts.push(act);
      onAct.get(act.job)?.();
    });
    const open = phone.open;
    if (isBlind) phone.open = (service, dial) => open(service.replaceAll('[reserved]', '[unseen]'), dial);
  }

  function userNumber(number) {
    const home = join(lab.folder, `home-${number}`);
    mkdirSync(home, 0o700);
    if (hasUsers) chownSync(home, ANN + number, GROUP);
    const { MOBILE_DEVICE_LEASE_DIR: _, ...env } = { ...lab.env, HOME: home, TMPDIR: home };
    if (isBlind) env.MOBILE_DEVICE_RESERVATIONS = join(home, 'reservations');
    return { env, cwd: home, detached: true, ...(hasUsers && { uid: ANN + number, gid: GROUP }) };
  }

  async function session(user, number) {
    const job = { id: (jobs.length + 1) * 10, registry: number, stderr: '', startedAt: Date.now() };
    jobs.push(job);
    const script = Array(TAPS).fill(`adb shell ': job=${job.id}; sleep 0.1'`).join(' && ');
    const words = [
      '--platform',
      'android',
      '--owner',
      `job-${job.id}`,
      '--wait',
      '2m',
      '--',
      'sh',
      '-c',
      script,
    ];
    const child = spawn('device-session', words, { ...user, stdio: ['ignore', 'ignore', 'pipe'] });
    running.add(child);
    child.stderr.on('data', (text) => {
      job.stderr += text;
    });
    const kill = (how) => {
      if (!running.has(child) || job.killed) return;
      job.killed = how;
      signalProcess(how === 'with its group' ? -child.pid : child.pid, 'SIGKILL');
    };
    if (random.chance(KILLED_SHARE)) {
      const how = random.pick(['in its command', 'with its group', 'at any time']);
      const delayMs = random.below(how === 'at any time' ? 2000 : 400);
      const strike = () => sleep(delayMs).then(() => kill(how));
      if (how === 'at any time') void strike();
      else onAct.set(job.id, strike);
    }
    job.status = await new Promise((resolve) => child.on('exit', resolve));
    running.delete(child);
  }

  const isFound = () => isBlind && !overlaps({ acts, marks: [], jobs }).next().done;
  const startedAt = Date.now();
  const users = Array.from({ length: registries }, (_, number) => userNumber(number));
  await Promise.all(
    users.flatMap((user, number) =>
      Array.from({ length: CLIENTS_EACH }, async () => {
        while (jobs.length < sessions && !isFound()) await session(user, number);
      }),
    ),
  );
  const actsOf = ({ id }) => acts.filter(({ job }) => job === id);
  const violations = [
    ...overlaps({ acts, marks: [], jobs }),
    ...jobs
      .filter((job) => !job.killed && (job.status !== 0 || actsOf(job).length !== TAPS))
      .map(
        (job) => `failed: job ${job.id} exited ${job.status} after ${actsOf(job).length} acts: ${job.stderr}`,
      ),
  ];
  const registryOf = (act) => jobs.find(({ id }) => id === act.job).registry;
  const figures = {
    sessions: jobs.length,
    unixUsers: hasUsers ? registries : 1,
    byRegistry: users.map((_, number) => jobs.filter(({ registry }) => registry === number).length),
    killed: jobs.filter(({ status }) => status === null).length,
    killedAfterActing: jobs.filter((job) => job.status === null && actsOf(job).length > 0).length,
    passed: jobs.filter(({ status }) => status === 0).length,
    acts: acts.length,
    changesOfRegistry: acts.filter((act, index) => {
      const last = acts.slice(0, index).findLast(({ device }) => device === act.device);
      return last && registryOf(last) !== registryOf(act);
    }).length,
    longestWaitMs: Math.max(...jobs.map((job) => (actsOf(job)[0]?.at ?? job.startedAt) - job.startedAt)),
    seconds: Math.round((Date.now() - startedAt) / 1000),
  };
  return { violations, figures };
}
