/**
 * The leases that an MCP server takes for its agent. Each is an ordinary acquired lease that also ends with the
 * server's process, so the worktree's shell commands find it as usual, and an idle server renews nothing.
 */

import type { Call, RunsVerb } from '../access/call.js';
import type { LeaseHandle } from '../access/lease-handle.js';
import { describeLease, leaseInfo } from '../access/lease-info.js';
import { startWatchdog, type Watchdog } from '../access/watchdog.js';
import type { AcquireInput } from '../acquire/options.js';
import { takeLease } from '../acquire/take-lease.js';
import { describeDevice, type Platform } from '../base/device.js';
import type { Context } from '../lease/context.js';
import { drain } from '../lease/drain.js';
import { scopeIn } from '../lease/machine.js';
import { everyDeviceLease } from '../lease/rules/leases.js';
import { releaseLease } from '../lease/rules/lifecycle.js';
import { acquiredLeases } from '../lease/rules/reach.js';
import { resolveNamedOwner, resolveSelector } from '../lease/selection.js';
import { preview, transact } from '../lease/transact.js';
import { ownProcess } from '../processes/table.js';
import { sameProcess } from '../processes/tree.js';
import type { DeviceLease } from '../registry/state.js';

/** Started at the first grant. If the server is killed, it frees the devices without waiting for another command. */
let watchdog: Watchdog | undefined;

function isOurs({ holder: { kind, process } }: DeviceLease, { registry }: Context): boolean {
  return kind === 'agent' && process?.scope === scopeIn(registry) && sameProcess(process, ownProcess());
}

export async function releaseServerLeases(call: Call): Promise<void> {
  if (!watchdog) return;
  const { context } = call;
  const leases = await transact(context.registry, (transaction) => {
    const own = everyDeviceLease(transaction.state).filter((lease) => isOurs(lease, context));
    for (const lease of own) releaseLease(transaction, lease);
    return own;
  });
  await Promise.all(leases.map(({ token }) => drain(context, token)));
  watchdog.dismiss();
}

export function takeServerLease(
  { platform, ...acquireInput }: Omit<AcquireInput, 'platform'> & { platform?: Platform },
  call: Call,
): Promise<LeaseHandle> {
  // To name a phone is to ask for it, but that is not for a model to decide.
  const allowPhysical = acquireInput.allowPhysical ?? call.context.config.defaults?.allowPhysical ?? false;
  // Nobody could follow a hint to boot it from a sandbox.
  const boot = acquireInput.boot ?? call.context.config.defaults?.boot ?? true;
  const onGranted = (): void => {
    watchdog ??= startWatchdog('', null, call.env);
  };
  return takeLease(
    {
      ...acquireInput,
      platform: platform && [platform],
      allowPhysical,
      boot,
      holder: 'agent',
      onGranted,
    },
    call,
  );
}

export function describeServerLease({ lease, context }: LeaseHandle): string[] {
  return [
    describeLease(leaseInfo(lease)),
    ...(isOurs(lease, context)
      ? []
      : [
          'It was leased already, so others in this worktree may be using it. For a device of your own, give `as`.',
        ]),
  ];
}

/** Releases only what this server took, and says what became of each lease. */
export async function giveBackServerLease(
  which: { platform?: Platform; as?: string },
  { context, caller, dispatch }: Call & { dispatch: RunsVerb<'release', { token: string }> },
): Promise<string[]> {
  const selector = resolveSelector(context, which);
  const { state } = await preview(context.registry);
  const inherited = 'token' in selector && !selector.instead && selector.token;
  const owner = resolveNamedOwner(context, { as: which.as });
  const leases = inherited
    ? everyDeviceLease(state).filter(
        ({ token, group, ended }) => !ended && [token, group?.token].includes(inherited),
      )
    : acquiredLeases(state, owner, which.platform);
  const lines: string[] = [];
  for (const lease of leases) {
    const device = describeDevice(lease.device);
    if (!isOurs(lease, context))
      lines.push(`left ${device} leased, as it was found. Whoever took it releases it`);
    else {
      await dispatch('release', { token: lease.token }, caller);
      lines.push(`released ${device}`);
    }
  }
  return lines.length > 0 ? lines : ['no lease to release'];
}
