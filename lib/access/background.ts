/**
 * Starts our own background jobs. They are all one program, `lib/cli/background.ts`, whose first argument names the job.
 * Nobody reads a job's output. What it leaves undone stays on record, and the next command does it or says why not.
 */
import type { ChildProcess } from 'node:child_process';
import { AGENT_VARIABLES } from '../base/agent-variables.js';
import { messageOf } from '../base/errors.js';
import { builtFile, type Environment } from '../base/programs.js';
import { isProviderKey } from '../base/secrets.js';
import { registryFolder } from '../base/user-folders.js';
import { configPath } from '../config/config.js';
import { type Detached, type DetachedOptions, startDetached } from '../processes/detached.js';

export type JobName = 'reaper' | 'drainer' | 'idle-sweep' | 'keeper' | 'tunnel-keeper' | 'sandbox-relay';

export interface JobOptions extends Pick<DetachedOptions, 'env' | 'channel' | 'record'> {
  /** Any user can read these in the process list. A token or a configuration goes through `sendOrder`. */
  args?: string[];
  /** The words of a program that is started in the job's place, and gets the job's words as its last arguments. */
  launcher?: string[];
}

/** A job's answer to its order. */
interface OrderAnswer {
  fault?: string;
}

export function startJob(job: JobName, { args = [], launcher = [], ...options }: JobOptions): Detached {
  const { env } = options;
  const variables = {
    // A job may have to end a hosted session, or open its tunnel.
    ...Object.fromEntries(Object.entries(env).filter(([name]) => isProviderKey(name, env))),
    // The job runs in another folder, where a relative path would name another file.
    MOBILE_DEVICE_LEASE_DIR: registryFolder(env),
    MOBILE_DEVICE_CONFIG: env.MOBILE_DEVICE_CONFIG && configPath(env),
    // A job acts for no owner, and loads nothing that the caller's program preloads.
    MOBILE_DEVICE_OWNER: undefined,
    MOBILE_DEVICE_AS: undefined,
    ...Object.fromEntries(AGENT_VARIABLES.map((name) => [name, undefined])),
    NODE_OPTIONS: undefined,
  } satisfies Environment;
  // A keeper stays for hours, and V8 would let its space for new objects grow to 32 MB.
  const flags = job === 'keeper' ? ['--max-semi-space-size=1'] : [];
  const program = [process.execPath, ...flags, builtFile('device-lease-background.cjs')];
  return startDetached([...launcher, ...program, job, ...args], { ...options, variables });
}

/** Tells a job with an `ipc` channel what to do. Resolves once the job is ready, or to the reason why it never will be. */
export function sendOrder(job: ChildProcess, order: object): Promise<string | undefined> {
  return new Promise((resolve) => {
    job.once('message', ({ fault }: OrderAnswer) => resolve(fault));
    job.once('close', (status, signal) => resolve(`its keeper ended with ${signal ?? status}`));
    job.send(order, (error) => error && resolve(messageOf(error)));
  });
}

/** In a job, waits for what `sendOrder` sends. If the caller goes away first, the job ends with nothing done. */
export function takeOrder<Order>(): Promise<Order> {
  return new Promise((resolve) => process.once('message', resolve));
}

/** In a job, says that it is ready, or what went wrong. Resolves to whether the caller was still there. */
export function answerOrder(fault?: string): Promise<boolean> {
  return new Promise((resolve) =>
    process.send?.({ fault } satisfies OrderAnswer, (error: unknown) => resolve(!error)),
  );
}
