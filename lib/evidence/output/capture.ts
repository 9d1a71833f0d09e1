/** Runs a command so that its output reaches both the log and the place where it would have gone. */

import { eitherSignal } from '../../base/time.js';
import type { ExecResult, WrapOptions } from '../../confine/exec.js';
import type { EvidenceCall } from '../call.js';
import type { OutputLog } from './log.js';
import { tapOutput } from './tap.js';

/** A command that was stopped waits only this long for a reader that has stalled. */
const STOPPED_PATIENCE_MS = 400;

/** `onGap` is told why some of the output is not in the log. */
export async function captureOutput(
  run: (options: WrapOptions) => Promise<ExecResult>,
  options: WrapOptions,
  { log, onGap }: { log: OutputLog; onGap(reason: string): void },
  { env, signal, notify }: EvidenceCall,
): Promise<ExecResult> {
  if (options.stdio === 'pipe') return captureFromPipes(run, options, log);
  const tap = await tapOutput(log, env);
  if (tap.fault) onGap(tap.fault);
  const hurried = (): AbortSignal => AbortSignal.timeout(STOPPED_PATIENCE_MS);
  const exit = await run({ ...options, stdio: tap.descriptors }).catch(async (error: unknown) => {
    await tap.end(hurried());
    throw error;
  });
  const fault = await tap.end(eitherSignal(signal, exit.timedOut || exit.signal ? hurried() : undefined));
  // The command could not see that its writes failed, so its 0 means nothing.
  if (fault && exit.status === 0) throw fault;
  if (fault) notify(fault.message);
  return exit;
}

async function captureFromPipes(
  run: (options: WrapOptions) => Promise<ExecResult>,
  options: WrapOptions,
  log: OutputLog,
): Promise<ExecResult> {
  const kept = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  const exit = await run({
    ...options,
    onOutput(data, stream) {
      log.add(data, stream);
      if (options.onOutput) options.onOutput(data, stream);
      else kept[stream].push(data);
    },
  });
  return { ...exit, stdout: Buffer.concat(kept.stdout), stderr: Buffer.concat(kept.stderr) };
}
