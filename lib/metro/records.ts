/**
 * The Metros that we started: a file and a log for each. They belong to this machine and outlive leases, so they are
 * not in the registry, as a tunnel is, which must end with its lease. No file is ever rewritten, so two that start at once need no lock.
 */

import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../base/debug.js';
import { DeviceLeaseError } from '../base/errors.js';
import { makeFolder, namesIn } from '../base/files.js';
import type { Environment } from '../base/programs.js';
import { uniqueName } from '../base/text.js';
import { registryFolder } from '../base/user-folders.js';
import { isRunning } from '../processes/liveness.js';
import { stopTree } from '../processes/stop.js';
import { ownScope } from '../processes/table.js';
import type { ProcessTree } from '../processes/tree.js';
import { currentOwner } from '../registry/migration/old-formats.js';
import type { Owner } from '../registry/state.js';
import type { Project } from './project.js';

export interface MetroRecord {
  project: Project;
  owner: Owner;
  port: number;
  /** What Expo was told to name in its manifest. */
  publicUrl?: string;
  scope: string;
  tree: ProcessTree;
  log: string;
}

const folderOf = (env: Environment): string => join(registryFolder(env), `metro-${process.getuid?.()}`);
const fileOf = (log: string): string => log.replace(/log$/, 'json');

export function newLog(env: Environment, port: number): string {
  makeFolder(folderOf(env), 0o700);
  return join(folderOf(env), `${port}-${uniqueName()}.log`);
}

export function saveRecord(record: MetroRecord): void {
  writeFileSync(fileOf(record.log), JSON.stringify(record));
}

/** The records of this boot and pid namespace, whether they still run or not. */
export function readRecords(env: Environment): MetroRecord[] {
  const read = (name: string): MetroRecord => {
    const record = JSON.parse(readFileSync(join(folderOf(env), name), 'utf8'));
    return { ...record, owner: currentOwner(record.owner) };
  };
  return namesIn(folderOf(env))
    .filter((name) => name.endsWith('.json'))
    .flatMap((name) => attempt("reading a Metro's record", () => read(name)) ?? [])
    .filter(({ scope, tree }) => scope === ownScope() && tree?.root?.pid > 1);
}

export function liveRecords(env: Environment): MetroRecord[] {
  return readRecords(env).filter(({ tree }) => isRunning(tree));
}

export async function stopRecorded({ tree, log, port }: MetroRecord): Promise<void> {
  if (!(await stopTree(tree)))
    throw new DeviceLeaseError(
      'TOOL_FAILED',
      `the Metro on port ${port} (pid ${tree.root.pid}) would not stop`,
      'It may hang in the kernel. Try again.',
    );
  for (const file of [log, fileOf(log)]) rmSync(file, { force: true });
}

/** Stops those whose project has been deleted, and drops the logs of those that have ended on this port. */
export async function clearRecords(env: Environment, port: number): Promise<void> {
  // A folder that we may not look at is not gone.
  const isGone = (folder: string): boolean | undefined =>
    attempt('looking for a project', () => !statSync(folder, { throwIfNoEntry: false }));
  const spent = readRecords(env).filter(
    (each) => isGone(each.project.folder) || (each.port === port && !isRunning(each.tree)),
  );
  await Promise.all(spent.map(stopRecorded));
}
