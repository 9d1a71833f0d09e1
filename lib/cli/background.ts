/** The program behind every background job. Its arguments are the job's name, and then the job's own. */
import type { JobName } from '../access/background.js';
import { markAsOwnCommand } from '../processes/own-command.js';

type Job = (...args: string[]) => Promise<void>;

/** To add a job, add its name to `JobName` and a row here. */
const JOBS: Record<JobName | 'sandbox-session', () => Promise<Job>> = {
  reaper: async () => (await import('../access/reaper.js')).reap,
  drainer: async () => (await import('../access/drainer.js')).drainLeasesOf,
  'idle-sweep': async () => (await import('../acquire/pool/idle-sweep.js')).shutDownIdleDevices,
  keeper: async () => (await import('../keeper/keeper.js')).keep,
  'tunnel-keeper': async () => (await import('../acquire/hosted/tunnel-keeper.js')).keepTunnel,
  'sandbox-relay': async () => (await import('../keeper/sandbox-relay.js')).relayFromSandbox,
  'sandbox-session': async () => (await import('../keeper/sandbox-session.js')).printSandboxSession,
};

markAsOwnCommand();
const [name, ...args] = process.argv.slice(2);
void JOBS[name as JobName]().then((job) => job(...args));
