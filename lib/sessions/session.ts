/** Leases a device, runs one command on it, and releases it. */

import { secretsOfRun } from '../access/journal.js';
import { leasesOf, letGo } from '../access/lease-handle.js';
import type { AcquireInput } from '../acquire/options.js';
import { takeLease } from '../acquire/take-lease.js';
import { redactCommand } from '../base/credentials.js';
import { messageOf, normalizeError } from '../base/errors.js';
import { chunks, quoteCommand } from '../base/text.js';
import type { ExecResult, WrapOptions } from '../confine/exec.js';
import { platformOf } from '../confine/pin/pin.js';
import { markSession } from '../drivers/hosted/providers.js';
import type { CallWithEvidence, EvidenceOptions } from '../evidence/evidence.js';
import { runCommand } from './run-command.js';

/** How much of a command's text the history keeps. */
const LONGEST_COMMAND = 200;

export type SessionInput = Omit<AcquireInput, 'command'> &
  EvidenceOptions & { command: string[] } & WrapOptions;

export async function runSession(
  { command, ...input }: SessionInput,
  call: CallWithEvidence,
): Promise<ExecResult> {
  const { context, cwd, secrets } = call;
  const implied = input.pin === false || input.device ? undefined : platformOf(command, cwd);
  const credentials = secretsOfRun(call.env);
  const [shown = ''] = chunks(
    quoteCommand(redactCommand(command.map((word) => credentials.redact(secrets.redact(word))))),
    LONGEST_COMMAND,
  );
  const platform = input.platform ?? (implied && [implied]);
  const leaseHandle = await takeLease({ ...input, platform, command: shown, isForWrapper: true }, call);
  const running = runCommand(command, { ...input, stopLeftovers: true }, leaseHandle, call);
  const { status, fault } = await running.then(
    (exit) => ({ status: exit.status, fault: exit.status === 0 ? '' : `exit status ${exit.status}` }),
    (error: unknown) => ({ status: normalizeError(error).exitStatus, fault: messageOf(error) }),
  );
  // The lease ends with this process in any case, so a failure here must not hide the command's result.
  const warn = (error: unknown): void => call.notify(messageOf(error));
  for (const { device } of leaseHandle.owns ? leasesOf(leaseHandle) : [])
    await markSession(context, device, fault === '', secrets.redact(fault)).catch(warn);
  await letGo(leaseHandle, { status }).catch(warn);
  return running;
}
