import type { ChildProcess } from 'node:child_process';
import { hasCode, usageError } from '../base/errors.js';
import { uniqueName } from '../base/text.js';
import type { Driver, Host } from '../drivers/driver.js';
import { drain } from '../lease/drain.js';
import type { Hold } from '../lease/hold.js';
import { locateLeased } from '../lease/whereabouts.js';
import type { Registry } from '../registry/registry.js';
import type { Lease } from '../registry/state.js';
import type { Exit } from './launch.js';
import { supervise } from './supervise.js';
import { leaseVariables, substituteDevice } from './variables.js';

const IMPOSTOR_CHECK_MS = 3000;

export interface ExecOptions {
  cwd?: string;
  /** Added to the environment. */
  env?: Record<string, string | undefined>;
  /** `pipe` collects the output into the result. Default: `inherit`. */
  stdio?: 'inherit' | 'pipe';
  /** Stop background processes when the command ends, instead of when the lease does. */
  stopLeftovers?: boolean;
  /** Hand this process's signals on to the command while it runs, as a wrapper does. */
  forwardSignals?: boolean;
  /** Stops the command. */
  signal?: AbortSignal;
}

export interface ExecResult extends Exit {
  /** With `stdio: 'pipe'`. */
  stdout?: Buffer;
  stderr?: Buffer;
}

export interface Setting {
  registry: Registry;
  driver: Driver;
  host: Host;
}

/** Points a command at the leased device, and runs it under supervision. */
export async function execUnderLease(
  { registry, driver, host }: Setting,
  known: Lease,
  command: readonly string[],
  options: ExecOptions,
): Promise<ExecResult> {
  if (!command[0]) throw usageError('no command was given', 'Put the command to run after --.');
  const lease = await locateLeased(registry, driver, known, options.signal);
  const runId = uniqueName();
  const output = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  const launch = {
    command: command.map((word) => substituteDevice(word, lease.device.deviceId)),
    env: { ...host.env, ...options.env, ...leaseVariables(lease), MOBILE_DEVICE_RUN: runId },
    cwd: options.cwd ?? host.cwd,
    stdio: options.stdio ?? 'inherit',
  };
  const { released, ...exit } = await supervise(launch, {
    registry,
    selector: { token: lease.token },
    runId,
    env: host.env,
    leftovers: options.stopLeftovers ? 'stop' : 'keep',
    forwardsSignals: options.forwardSignals ?? false,
    signal: options.signal,
    attend(hold: Hold, child: ChildProcess): () => void {
      child.stdout?.on('data', (chunk: Buffer) => output.stdout.push(chunk));
      child.stderr?.on('data', (chunk: Buffer) => output.stderr.push(chunk));
      return watchForImpostor(driver, lease, hold);
    },
  });
  if (released) await drain(registry, lease.token);
  if (launch.stdio === 'inherit') return exit;
  return { ...exit, stdout: Buffer.concat(output.stdout), stderr: Buffer.concat(output.stderr) };
}

/** The command was given a serial. If another device takes that serial over, the command must not go on. */
function watchForImpostor(driver: Driver, { device }: Lease, hold: Hold): () => void {
  const timer = setInterval(() => {
    driver
      .checkAddress(device)
      .catch((error: unknown) => hasCode(error, 'REFUSED') && hold.heartbeat.abort(error));
  }, IMPOSTOR_CHECK_MS).unref();
  return () => clearInterval(timer);
}
