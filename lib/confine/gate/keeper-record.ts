/** Which process is a gate's keeper. */
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../../base/debug.js';
import { ownBuild } from '../../base/own-build.js';
import { replaceFile } from '../../base/shared-files.js';
import { lookUp, ownScope, type ProcessId, type ProcessInfo } from '../../processes/table.js';

/** What a keeper writes into its gate's folder once it has the port. */
export interface KeeperRecord extends ProcessId {
  scope: string;
  /** Tells one installation of the package from another. */
  build: string;
  /** It has given up the port, and stays only for its last streams. */
  hasRetired?: boolean;
}

export function recordKeeper({ folder }: { folder: string }, record: KeeperRecord): void {
  replaceFile(join(folder, 'keeper.json'), JSON.stringify(record));
}

/** The gate's keeper, if one runs where we can see it. */
export function keeperOf({ folder }: { folder: string }): (KeeperRecord & ProcessInfo) | undefined {
  const file = join(folder, 'keeper.json');
  if (!existsSync(file)) return undefined;
  const record = attempt('finding a keeper', (): KeeperRecord => JSON.parse(readFileSync(file, 'utf8')));
  const found = record?.scope === ownScope() ? lookUp(record) : undefined;
  return record && found && { ...record, ...found };
}

/** Whether a keeper of this installation has the gate's port, and is awake. */
export function isGateServed(gate: { folder: string }): boolean {
  const keeper = keeperOf(gate);
  return keeper?.build === ownBuild() && !keeper.frozen && !keeper.hasRetired;
}
