// The jobs that use no wrapper and no token: a person's shell, and the sessions of agents.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { sleep } from '../support/rig.js';
import { acquireInput } from './jobs.js';
import { LONG_FREEZE_MS, strikeKeeper } from './keepers.js';
import { pointOf } from './scripts.js';
import { bareStep, step } from './steps.js';

/** Longer than a confirmation of the lease is good for. */
const SETTLE_MS = 500;

/** As scripts do, it goes through every device that adb lists. It fails if there is none. */
const onAll = ({ id }, line) =>
  `all=$(adb devices | sed -n 's/[[:space:]]device$//p'); [ -n "$all" ] || exit 9; ` +
  `for each in $all; do adb -s $each shell '${line} job=${id}' || exit 9; done`;

async function leaseOf({ history }, { id }) {
  return (await history.update()).leases.find(({ label, ended }) => label === String(id) && !ended);
}

async function untilEnded({ history }, { id }, limitMs) {
  for (const until = Date.now() + limitMs; Date.now() < until; await sleep(200))
    if (history.ended.has(String(id))) return true;
  return false;
}

/** The shell goes on calling adb when it has no lease any more. Nothing waits for that but the soak's end. */
function callLate(machine, turn, exports) {
  const late = async () => {
    while (!machine.isOver && !(await untilEnded(machine, turn.job, 1000)));
    if (!machine.history.ended.has(String(turn.job.id))) return;
    await sleep(SETTLE_MS);
    await bareStep(machine, turn, 'late', `${exports}\nadb shell ': late job=${turn.job.id}'`);
  };
  machine.pending.push(late());
}

/** A shell that has evaluated what `acquire` prints. Its commands run on while the lease ends, and its keeper is struck. */
export async function bare(machine, given) {
  const turn = { ...given, env: machine.shellsEnv };
  const { job, random } = turn;
  const fate = random.pick(['release', 'release', 'release', 'expire']);
  const acquire = ['device-lease', 'acquire', '--ttl', fate === 'expire' ? '1500ms' : '5s'];
  const { status, stdout: exports } = await step(machine, turn, 'acquire', [
    ...acquire,
    ...acquireInput(turn, {}),
  ]);
  if (status !== 0) return;
  const inShell = (name, line) => bareStep(machine, turn, name, `${exports}\n${line}`);
  const strike = async (freezeMs) => strikeKeeper(machine, random, await leaseOf(machine, job), freezeMs);

  // The look leaves the keeper's helper resident.
  job.hasHelper = random.chance(0.25);
  if (job.hasHelper) await step(machine, turn, 'look', ['device-ui']);
  if (random.chance(0.3)) {
    await strike(random.pick([undefined, undefined, LONG_FREEZE_MS]));
    await step(machine, turn, 'env', ['device-lease', 'env']);
  }
  await inShell('bare', onAll(job, ':'));

  const call = `adb shell ': orphan job=${job.id}'`;
  const stream = `adb shell 'sleep 3; : orphan job=${job.id}'`;
  machine.pending.push(
    inShell('outliving', `${stream} & for n in 1 2 3 4; do ${call}; sleep 0.3; done; wait`),
  );
  await sleep(random.below(400));
  if (random.chance(0.5)) await strike(random.pick([undefined, 2500, LONG_FREEZE_MS]));
  if (fate === 'release') await step(machine, turn, 'release', ['device-lease', 'release']);
  callLate(machine, turn, exports);
}

/** Two sessions of an agent in one worktree, which the journal has as a job each. */
export async function twoSessions(machine, turn) {
  const { job, random } = turn;
  const sessions = [1, 2].map((number) => ({
    ...{ ...job, id: job.id + number, isSession: true },
    ...{ freezes: [], keeperStrikes: [], steps: [] },
  }));
  machine.jobs.splice(machine.jobs.indexOf(job), 1, ...sessions);
  const acquiring = sessions.map((session) => startSession(machine, { ...turn, job: session }));
  const fates = [random.pick(['hook', 'killed']), random.pick(['hook', 'killed', 'release'])];
  await Promise.all(
    acquiring.map(async (own, index) => {
      const { turn: its, agent, isGranted, exports } = await own;
      // The first ends its session while the second holds a device, which must go on working.
      await Promise.race([Promise.all(acquiring), sleep(1500)]);
      if (index === 1 && (await untilEnded(machine, sessions[0], 1500))) await sleep(300);
      if (isGranted && random.chance(0.5))
        await step(machine, its, 'tap', ['device-tap', pointOf(its.job.id)]);
      else if (isGranted) await bareStep(machine, its, 'bare', `${exports}\n${onAll(its.job, ':')}`);
      await endSession(machine, its, agent, fates[index]);
      if (isGranted) callLate(machine, its, exports);
    }),
  );
}

/** The agent is an idle process of that name, whose pid its commands are told, as Claude Code's are. */
async function startSession(machine, given) {
  const agent = spawn('sh', ['-c', 'read line'], { argv0: 'claude', stdio: ['pipe', 'ignore', 'ignore'] });
  const id = `session-${given.job.id}`;
  const turn = {
    ...given,
    env: { ...machine.shellsEnv, CLAUDECODE: '1', CLAUDE_PID: String(agent.pid), CLAUDE_CODE_SESSION_ID: id },
  };
  const acquire = ['device-lease', 'acquire', '--ttl', '20s', ...acquireInput(turn, {})];
  const { status } = await step(machine, turn, 'acquire', acquire);
  // An agent's `acquire` need not print the variables.
  const shell = status === 0 && (await step(machine, turn, 'env', ['device-lease', 'env']));
  return { turn, agent, isGranted: shell?.status === 0, exports: shell?.stdout };
}

async function endSession(machine, turn, agent, fate) {
  const { job, cwd, env } = turn;
  const exit = async () => {
    const exited = once(agent, 'exit');
    agent.kill('SIGKILL');
    await exited;
    job.leftAt ??= Date.now();
  };
  job.leavingAt = Date.now();
  if (fate === 'killed') return exit();
  const event = { hook_event_name: 'SessionEnd', reason: 'other', session_id: env.CLAUDE_CODE_SESSION_ID };
  const input = JSON.stringify({ ...event, cwd: machine.r.worktree(cwd) });
  const { status } = await step(machine, turn, fate, ['device-lease', fate], { input });
  if (status !== 0) return exit();
  job.leftAt = Date.now();
  // The agent stays, or its death would end the lease whatever that command had done.
  const isGranted = job.steps[0].status === 0;
  machine.pending.push(untilEnded(machine, job, isGranted ? 25_000 : 0).then(exit));
}
