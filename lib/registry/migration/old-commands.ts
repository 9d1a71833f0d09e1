/** Versions 0.1.1 and 0.2.0 stop their running commands when they meet a newer format, so the migration waits for those. */
import { RENEWAL_MS, UNSEEN_RUN_MS } from '../../base/timings.js';
import { type ProcessRef, type ProcessView, processStatus, refTo } from '../../processes/process-ref.js';
import type { Lease, Owner, State } from '../state.js';

export interface OldCommand {
  description: string;
  runId?: string;
}

/** `state` is what the old one converts to. */
export function runningOldCommands(state: State, now: number, view: ProcessView): OldCommand[] {
  /** `until` is when a process that is out of sight counts as gone. */
  const ifRunning = (
    process: ProcessRef | undefined,
    until: number,
    what: string,
    runId?: string,
  ): OldCommand[] => {
    const status = process && processStatus(view, process);
    if (!process || status === 'gone' || (status === 'out-of-sight' && now >= until)) return [];
    const place = status === 'alive' ? '' : ' on another host or in a sandbox';
    return [{ description: `pid ${process.pid}${place}, ${what}`, runId }];
  };
  const under = (lease: Lease): OldCommand[] => {
    const { holder, runs, ended, acquiredAt, renewedAt = acquiredAt } = lease;
    const subject = `${lease.devices.map(({ device }) => device.name).join(' and ')} for ${describe(lease)}`;
    // Whatever runs under a lease renews it, so a long silence means that it is gone, as after a reboot.
    const silentAt = renewedAt + UNSEEN_RUN_MS;
    const stands = !ended && now < lease.expiresAt;
    // `keep-alive` is on record only by its renewals.
    const isKeptAlive = stands && now < Math.min(holder.keptUntil ?? 0, renewedAt + 2 * RENEWAL_MS);
    const verb = holder.kind === 'agent' ? 'an MCP server that holds' : 'which uses';
    return [
      ...ifRunning(stands ? holder.process : undefined, silentAt, `${verb} ${subject}`),
      ...runs.flatMap(({ id, scope, supervisor, tree, purpose, expiresAt }) => {
        // A tunnel's keeper has no supervisor, and reads the registry itself.
        const reader = supervisor ?? (tree && purpose === 'gate' ? refTo(tree.root, scope) : undefined);
        return ifRunning(reader, purpose === 'cleanup' ? expiresAt : silentAt, `which uses ${subject}`, id);
      }),
      ...(isKeptAlive ? [{ description: `keep-alive, which holds ${subject}` }] : []),
    ];
  };
  return [
    ...state.leases.flatMap(under),
    ...state.queue.flatMap((waiter) =>
      ifRunning(
        waiter.isKept ? undefined : waiter.process,
        waiter.unresponsive ? 0 : Math.min(waiter.deadline, waiter.offer?.until ?? waiter.deadline),
        `which waits for an ${waiter.platform} device for ${describe(waiter)}`,
      ),
    ),
    ...(state.poolKeepers ?? []).flatMap(({ process, until }) =>
      ifRunning(process, until, 'which creates pool devices'),
    ),
  ];
}

function describe({ owner, label }: { owner: Owner; label?: string }): string {
  return `${owner.id}${owner.name ? ` as ${owner.name}` : ''}${label ? ` (${label})` : ''}`;
}
