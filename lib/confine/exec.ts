import { type CommandToStart, collect, type Exit } from '../access/launch.js';
import { type Supervision, supervise } from '../access/supervise.js';
import { commandLimit, TIMED_OUT } from '../access/time-limit.js';
import { type DeviceLeaseError, usageError } from '../base/errors.js';
import { eitherSignal, stopwatch } from '../base/time.js';
import type { ActiveRun } from '../lease/active-run.js';
import type { Context } from '../lease/context.js';
import { touchSession } from '../lease/hosted.js';
import type { DeviceLease } from '../registry/state.js';
import { noteCommand } from './command-activity.js';
import { isBehindAdb } from './confine.js';
import { mayInstallUnseen } from './installers.js';
import { recognise } from './pin/pin.js';
import { type CommandSettings, type PreparedCommand, prepareCommand } from './prepare.js';
import { waitForTurn } from './test-turns.js';

/** No emulator gives up its serial to another in less time than this. */
const TAKEOVER_MS = 1000;
/** The last check of a failed command is cut short, since its device may hang, or the user may have pressed Ctrl-C. */
const AFTER_FAILURE_MS = 1000;

const REFUSED = 122;
const OVERRULED = `the command exited 0, but part of its work was refused, so the status is ${REFUSED}. --allow-refusals keeps the 0`;

export interface WrapOptions {
  cwd?: string;
  /** Added to the environment. */
  env?: Record<string, string | undefined>;
  /** `pipe` collects the output into the result. Default: `inherit`. */
  stdio?: CommandToStart['stdio'];
  /** On Android, put the adb gate between the command and the server. Default: true. */
  gate?: boolean;
  /** Confine Node and Bun programs, such as adbkit, by a preload. Default: the configuration's, else true. */
  gateNode?: boolean;
  /** Add a launcher's missing device flag, and refuse arguments that name another device. Default: true. */
  pin?: boolean;
  /** Keep a status of 0 though one of the command's calls was refused. Default: the configuration's, else false, and it becomes 122. */
  allowRefusals?: boolean;
  /** Give the worktree's port as `RCT_METRO_PORT`, and lead the device to it. Default: in a React Native or Expo project. */
  metro?: boolean;
  /** Stop background processes when the command ends, instead of when the lease does. */
  stopLeftovers?: boolean;
  /** Hand this process's signals on to the command while it runs, as a wrapper does. */
  forwardSignals?: boolean;
  /** Milliseconds from the command's start, after which it is stopped. 0 is no limit. */
  timeout?: number;
  /** Called when a command that has asked for its lease's release has ended, while the lease still stands. */
  beforeRelease?(status: number): Promise<void>;
  /** With `pipe`, takes the output as it comes, and none is kept. */
  onOutput?(data: Buffer, stream: 'stdout' | 'stderr'): void;
  /** Stops the command. */
  signal?: AbortSignal;
}

export interface ExecResult extends Exit {
  /** Set when `timeout` stopped it. The status is then 124. */
  timedOut?: true;
  /** With `stdio: 'pipe'`. */
  stdout?: Buffer;
  stderr?: Buffer;
}

/** Points a command at the device of a lease, or at those of a group, and runs it under supervision. */
export async function execUnderLease(
  context: Context,
  token: string,
  words: readonly string[],
  options: WrapOptions,
): Promise<ExecResult> {
  if (!words[0]) throw usageError('no command was given', 'Put the command to run after --.');
  const settings = settingsFor(context, options);
  const prepared = await prepareCommand(context, token, words, settings);
  const elapsedMs = stopwatch();
  const { released, output, ...exit } = await runPrepared(context, token, prepared, {
    ...options,
    words,
    cwd: settings.cwd,
  });
  const takeover = elapsedMs() > TAKEOVER_MS ? await findTakeover(prepared, exit, options.signal) : undefined;
  const patience = exit.signal ? AbortSignal.timeout(AFTER_FAILURE_MS) : options.signal;
  if (!released)
    await Promise.all(prepared.devices.map((each) => each.finishInstalls(prepared.runId, patience)));
  await Promise.all(prepared.devices.map(({ lease }) => settleLease(context, lease, released)));
  if (takeover && exit.status === 0) throw takeover;
  if (takeover) context.notify(takeover.message);
  const [stdout, stderr] = await Promise.all(output);
  return stdout ? { ...exit, stdout, stderr } : exit;
}

function settingsFor(context: Context, options: WrapOptions): CommandSettings {
  const { gate = true, pin = true, metro, cwd = context.cwd, signal } = options;
  if (options.gateNode && !gate) throw usageError('--gate-node needs the gate', 'Leave out --no-gate.');
  const gateNode = options.gateNode ?? context.config.defaults?.gateNode ?? true;
  return { env: { ...context.env, ...options.env }, cwd, gate, gateNode, pin, metro, signal };
}

async function runPrepared(
  context: Context,
  token: string,
  prepared: PreparedCommand,
  options: WrapOptions & { cwd: string; words: readonly string[] },
): Promise<ExecResult & { released: boolean; output: Promise<Buffer>[] }> {
  const { runId, command, env, confinement, usesGate, gradleFolder } = prepared;
  const { cwd, stdio = 'inherit', beforeRelease } = options;
  const limit = commandLimit(context, options.timeout);
  const allowsRefusals = options.allowRefusals ?? context.config.defaults?.allowRefusals;
  const judged = (status: number): number => {
    confinement.refusals.collect();
    return status === 0 && confinement.refusals.hasOwn && !allowsRefusals ? REFUSED : status;
  };
  let isOverruled = false;
  let status: number | undefined;
  let noteEnd: Awaited<ReturnType<typeof noteCommand>> | undefined;
  let output: Promise<Buffer>[] = [];
  const supervision: Supervision = {
    ...{ context, runId, gradleFolder, usesGate },
    selector: { token, mayBeGroup: true },
    leftovers: options.stopLeftovers ? 'stop' : 'keep',
    forwardsSignals: options.forwardSignals ?? false,
    signal: eitherSignal(limit.signal, options.signal),
    async begin(activeRun, child) {
      output = collect(child, options.onOutput, { keepsErrors: false });
      if (prepared.testRun)
        await waitForTurn(prepared.testRun, child.pid as number, {
          ...context,
          signal: eitherSignal(activeRun.signal, options.signal),
        });
      await beginRun(prepared, activeRun, options);
      noteEnd = await noteCommand(context, activeRun, options.words, { ...context.env, ...options.env });
      limit.start();
    },
    end: confinement.end,
    beforeRelease: beforeRelease && ((own) => beforeRelease(own ? judged(own.status) : TIMED_OUT)),
  };
  try {
    const exit = await supervise({ command, env, cwd, stdio }, supervision).catch(limit.asExit);
    status = judged(exit.status);
    isOverruled = status !== exit.status;
    return { ...exit, status, output };
  } finally {
    limit.stop();
    endRun(context, prepared);
    if (isOverruled) context.notify(OVERRULED);
    await noteEnd?.(status);
  }
}

/** Called under the verified lease, just before the command starts. */
async function beginRun(
  prepared: PreparedCommand,
  activeRun: ActiveRun,
  { cwd, signal }: { cwd: string; signal?: AbortSignal },
): Promise<void> {
  const { runId, devices, confinement, usesGate, gradleFolder } = prepared;
  for (const each of devices) {
    each.startWatching(activeRun);
    if (gradleFolder) each.note?.({ type: 'command', runId, gradleFolder });
    if (!usesGate || !isBehindAdb(each.lease.device)) each.note?.({ type: 'unwatched', span: runId });
  }
  // This run is on record, so no other resident helper can start from now on.
  for (const [index, each] of devices.entries())
    if (activeRun.devices[index]?.lease.notes.helper?.resident) await each.stopHelper(signal);
  const found = recognise(prepared.command, cwd);
  const installedOn = devices.filter(({ lease }) => mayInstallUnseen(found, lease.device, usesGate));
  await Promise.all(installedOn.map((each) => each.announceInstall(runId, signal)));
  await confinement.begin(activeRun);
}

/** Called however the command ended, also if it never started. */
function endRun(context: Context, { runId, devices, confinement }: PreparedCommand): void {
  confinement.end();
  for (const each of devices) {
    each.stopWatching();
    each.note?.({ type: 'done', span: runId });
  }
  const { summary } = confinement.refusals;
  if (summary) context.notify(summary);
}

/** Gradle and Maestro go round the gate, so their result counts only if each serial still names the leased device. */
async function findTakeover(
  { devices }: PreparedCommand,
  { status }: Exit,
  callerSignal?: AbortSignal,
): Promise<DeviceLeaseError | undefined> {
  const signal = status === 0 ? callerSignal : AbortSignal.timeout(AFTER_FAILURE_MS);
  return (await Promise.all(devices.map((each) => each.findTakeover(signal)))).find(Boolean);
}

/** Frees the device of a lease that the command released. Otherwise, a hosted session must have lasted to the end. */
async function settleLease(context: Context, lease: DeviceLease, isReleased: boolean): Promise<void> {
  if (isReleased) await (await import('../lease/drain.js')).drain(context, lease.token);
  else await touchSession(context, lease).catch(unlessRetryable);
}

/** A hub that cannot be reached just now has not ended the session. */
function unlessRetryable(error: DeviceLeaseError): void {
  if (!error.retryable) throw error;
}
