import { type LeaseHandle, tokenOf } from '../access/lease-handle.js';
import { type ExecResult, execUnderLease, type WrapOptions } from '../confine/exec.js';
import type { CallWithEvidence } from '../evidence/evidence.js';

/** Runs a wrapper's command, and finishes its evidence while the device is still held. */
export async function runCommand(
  command: string[],
  options: WrapOptions,
  leaseHandle: LeaseHandle,
  { caller, context, evidence, signal }: CallWithEvidence,
): Promise<ExecResult> {
  try {
    await evidence?.begin(leaseHandle);
    caller.handOverSignals?.();
    const beforeRelease = evidence && ((status: number) => evidence.collect({ status }));
    const run = (own: WrapOptions): Promise<ExecResult> =>
      execUnderLease(context, tokenOf(leaseHandle), command, { ...own, signal, beforeRelease });
    const exit = await (evidence ? evidence.keepOutput(run, options) : run(options));
    await evidence?.finish({ status: exit.status, timedOut: exit.timedOut, signal });
    return exit;
  } catch (error) {
    await evidence?.finish({ error });
    throw error;
  }
}
