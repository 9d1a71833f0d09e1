/** Metro outlives a lease, so its status and its stop need none. */

import { realpathSync } from 'node:fs';
import type { Call } from '../access/call.js';
import { isTunnelOpen } from '../acquire/hosted/tunnel.js';
import { appAround, isSameProject } from '../acquire/metro/find-app.js';
import { localUrl, probe } from '../acquire/metro/probe.js';
import { DeviceLeaseError, hasCode } from '../base/errors.js';
import { worktreeOf } from '../base/worktree.js';
import { findOwner, isSession, sameOwner, withoutAgent } from '../lease/rules/owners.js';
import { selectLeases } from '../lease/rules/select.js';
import { resolveNamedOwner, resolveSelector } from '../lease/selection.js';
import { preview } from '../lease/transact.js';
import type { DeviceLease, Owner } from '../registry/state.js';
import { liveRecords, type MetroRecord, readRecords, stopRecorded } from './records.js';

export interface MetroStatus {
  /** `starting` also stands for one of ours that is too busy to answer. `taken`: the port has something else. */
  state: 'running' | 'starting' | 'stopped' | 'taken';
  /** Null if the worktree has never had a lease. */
  port: number | null;
  project: string | null;
  /** Null unless we started it. */
  pid: number | null;
  log: string | null;
  tunnel: 'open' | 'closed' | null;
}

type WhichMetro = Parameters<typeof resolveSelector>[1] & { port?: number };

export async function readMetroStatus(input: WhichMetro, call: Call): Promise<MetroStatus> {
  const { lease, port, owner, records } = await locate(input, call);
  const record = records.find((each) => each.port === port);
  const answer = port ? await probe(localUrl(port), call.signal) : { state: 'absent', root: undefined };
  const here = appAround(call.cwd) ?? worktreeOf(realpathSync.native(call.cwd));
  const root = answer.root ?? record?.project.folder;
  const isHere = root && isSameProject(root, record?.project.folder ?? here);
  const ended = readRecords(call.env).find((each) => each.port === port && sameOwner(each.owner, owner));
  const state =
    answer.state === 'metro'
      ? isHere
        ? 'running'
        : 'taken'
      : record
        ? 'starting'
        : answer.state === 'absent'
          ? 'stopped'
          : 'taken';
  return {
    ...{ state, port: port ?? null, project: root ?? null, pid: record?.tree.root.pid ?? null },
    log: (state === 'stopped' ? ended : record)?.log ?? null,
    tunnel: lease?.notes.tunnel ? (isTunnelOpen(lease) ? 'open' : 'closed') : null,
  };
}

export async function stopOwnMetros(input: WhichMetro, call: Call): Promise<{ stopped: number[] }> {
  const { lease, port, records } = await locate(input, call);
  // Shards have one owner, and a port each.
  const meant = records.filter((each) => each.port === port || !(input.port || isOfSession(lease)));
  await Promise.all(meant.map(stopRecorded));
  if (meant.length === 0 && port && (await probe(localUrl(port), call.signal)).state === 'metro')
    throw new DeviceLeaseError(
      'REFUSED',
      `the Metro on port ${port} was not started for this owner by device-app, so it was left running`,
      'Stop it where it was started.',
    );
  return { stopped: [...new Set(meant.map((each) => each.port))] };
}

function isOfSession(lease: DeviceLease | undefined): boolean {
  return lease !== undefined && isSession(lease.holder.kind);
}

interface Located {
  lease?: DeviceLease;
  owner: Owner;
  port?: number;
  /** The owner's, that still run. */
  records: MetroRecord[];
}

async function locate(input: WhichMetro, { context, caller }: Call): Promise<Located> {
  const transaction = await preview(context.registry);
  const { leaseHandle } = caller;
  let lease: DeviceLease | undefined;
  try {
    [lease] = selectLeases(
      transaction,
      leaseHandle ? { token: leaseHandle.lease.token } : resolveSelector(context, input),
    );
  } catch (error) {
    // An owner's two leases share its port.
    if (!hasCode(error, 'LEASE_NOT_HELD', 'USAGE')) throw error;
  }
  const owner = withoutAgent((lease ?? leaseHandle?.lease)?.owner ?? resolveNamedOwner(context, input));
  const records = liveRecords(context.env).filter((each) => sameOwner(each.owner, owner));
  const usual = lease?.port ?? findOwner(transaction.state, owner)?.port;
  const started =
    isOfSession(lease) || records.some(({ port }) => port === usual) ? undefined : records[0]?.port;
  return { lease, owner, records, port: input.port ?? lease?.notes.metroPort ?? started ?? usual };
}
