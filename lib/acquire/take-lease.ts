/** Takes a lease for a caller, and gives it back if its device cannot be made ready. */

import { fstatSync } from 'node:fs';
import type { Call } from '../access/call.js';
import { type LeaseHandle, leasesOf, letGo } from '../access/lease-handle.js';
import { describeServer } from '../access/lease-info.js';
import { describeDevice, isDisposable } from '../base/device.js';
import { hasCode, messageOf } from '../base/errors.js';
import { withAvdPrefix } from '../base/pool-prefix.js';
import { agentProcess } from '../lease/agents/agent-process.js';
import { parentAgent } from '../lease/agents/calling-agent.js';
import { Heartbeat } from '../lease/heartbeat.js';
import { isSession } from '../lease/rules/owners.js';
import type { Request } from '../lease/rules/request.js';
import type { DeviceLease } from '../registry/state.js';
import { buildRequest } from './build-request.js';
import { StuckDialog } from './hang-dialog.js';
import { prepareMetro } from './metro/lead.js';
import { obtainLease } from './obtain.js';
import { type AcquireInput, yieldTimes } from './options.js';

/** Waits in the queue if all devices are busy, and resolves when the one that it got is ready. */
export async function takeLease(acquireInput: AcquireInput, call: Call): Promise<LeaseHandle> {
  const request = buildRequest(
    call.context,
    call.caller.isMaintenance ? { ...acquireInput, holder: 'maintenance' } : acquireInput,
  );
  Object.assign(request, yieldTimes(acquireInput, request, call.context.config));
  request.isFromTerminal = call.isCommand && !request.criteria.isForAgent && hasTerminal();
  const { agent } = request.owner;
  if (agent && !isSession(request.holder))
    request.endsWith = {
      process: agentProcess(call.context, agent),
      parentAgent: parentAgent(call.env, agent),
    };
  return hold(request, acquireInput, call);
}

/** Loading `tty` is slow, so the cheaper question comes first. */
function hasTerminal(): boolean {
  return fstatSync(2).isCharacterDevice() && process.getBuiltinModule('tty').isatty(2);
}

/** `bootError` is why the last device that was granted would not do. It stands if no other could. */
async function hold(
  request: Request,
  acquireInput: AcquireInput,
  call: Call,
  bootError?: Error,
): Promise<LeaseHandle> {
  const { caller, signal } = call;
  const context = withAvdPrefix(call.context, acquireInput.avdPrefix);
  const { leases, isNew, isBorrowed, formerLabel, alsoUsedBy, prepare, failedBoots } = await obtainLease(
    context,
    request,
    { ...acquireInput, signal },
  ).catch((error: unknown) => {
    throw bootError && hasCode(error, 'DEVICE_NOT_FOUND') ? bootError : error;
  });
  const lease = leases[0] as DeviceLease;
  const leaseHandle: LeaseHandle = {
    ...{ lease, group: request.group && leases, context, caller, isNew, alsoUsedBy, owns: !isBorrowed },
    borrowerId: isBorrowed && request.isProgram ? request.id : undefined,
  };
  if (formerLabel !== undefined)
    call.notify([
      `this owner already held ${describeDevices(leaseHandle)}, ${formerLabel ? `labelled ${formerLabel}` : 'without a label'}, so both now share it`,
      'For a device of your own, add --as NAME to this command and to every later one.',
    ]);
  if (lease.holder.kind === 'agent' && !lease.owner.agent && request.holder === 'worktree')
    call.notify(describeServer(lease.holder));
  call.under = { lease };
  if (isSession(request.holder) && !isBorrowed) {
    leaseHandle.heartbeat = new Heartbeat(context, lease);
    if (leases.some(({ device }) => isDisposable(device)))
      leaseHandle.onReleased = (await import('../access/watchdog.js')).startWatchdog(
        '',
        null,
        context.env,
      ).dismiss;
  }
  try {
    acquireInput.onGranted?.(leases);
    const ready = await prepare();
    if (!isBorrowed && request.holder !== 'maintenance')
      await Promise.all(
        ready.map((each) =>
          prepareMetro(context, each, {
            metro: acquireInput.metro,
            isForWrapper: acquireInput.isForWrapper,
            signal,
          }),
        ),
      );
    Object.assign(leaseHandle, { lease: ready[0], group: leaseHandle.group && ready });
    return leaseHandle;
  } catch (error) {
    if (isNew || leaseHandle.borrowerId) await giveBack(leaseHandle);
    // The owner's session had died unnoticed, and what it asks for is a live one.
    else if (lease.hostedSession && hasCode(error, 'LEASE_LOST')) return takeLease(acquireInput, call);
    const [failed] = failedBoots;
    if (!failed || signal?.aborted) throw error;
    // A throw-away or stuck device is not set aside, so nothing has said yet why it is given up.
    if (failed.lease.device.isFresh || failed.error instanceof StuckDialog) call.notify(failed.error.message);
    const { requestForAnother } = await import('./pool/failed-boots.js');
    return hold(requestForAnother(request, failed), acquireInput, call, failed.error);
  }
}

export function describeDevices(leaseHandle: LeaseHandle): string {
  return leasesOf(leaseHandle)
    .map(({ device }) => describeDevice(device))
    .join(' and ');
}

export function giveBack(leaseHandle: LeaseHandle): Promise<unknown> {
  const { context, lease } = leaseHandle;
  return letGo(leaseHandle).then(
    () => true,
    (cause: unknown) =>
      context.notify(`${lease.device.name} may still be leased to you: ${messageOf(cause)}`),
  );
}
