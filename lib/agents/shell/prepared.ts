/** A note that a session's shell has its variables, with which the hook can skip that work for the next commands. */
import { existsSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { ownBuild } from '../../base/own-build.js';
import type { Environment } from '../../base/programs.js';
import type { Owner, State } from '../../registry/state.js';
import type { HookInput } from '../hook-input.js';
import { sessionsFolder, writeIfChanged } from './shell-file.js';

/** What no file shows, such as a newly installed program, reaches the shell after this long. */
const TRUSTED_MS = 5 * 60_000;

export interface PreparedSession {
  owner: Owner & { agent: string };
  gate: { folder: string };
  /** A file's path, or the address of a shared registry. */
  registry: string;
  /** False if the agent's settings do not lead its shell to our file. */
  hasSettings: boolean;
  /** The files that the preparation has read or written. A change to any of them voids it. */
  files: string[];
}

function notePath({ session }: HookInput, env: Environment): string {
  const name = encodeURIComponent(`${session?.id}-${session?.subAgentId ?? ''}`);
  return join(sessionsFolder(env), `prepared-${name.slice(0, 200)}`);
}

function conditionsOf({ cwd }: HookInput, env: Environment, files: string[]): string {
  const versions = files.map((path) => {
    const stats = existsSync(path) && statSync(path);
    return stats && [stats.ino, stats.size, stats.ctimeMs];
  });
  return JSON.stringify([ownBuild(), cwd, env.CLAUDE_PID, versions]);
}

export function notePrepared(input: HookInput, env: Environment, prepared: PreparedSession): void {
  // An address may have a password in it.
  const registry = prepared.registry.startsWith('/') ? prepared.registry : '';
  const conditions = conditionsOf(input, env, prepared.files);
  writeIfChanged(notePath(input, env), JSON.stringify({ ...prepared, registry, conditions, at: Date.now() }));
}

export function forgetPrepared(input: HookInput, env: Environment): void {
  rmSync(notePath(input, env), { force: true });
}

/** Undefined if the session has to be prepared again. Throws if it never was. */
export function stillPrepared(input: HookInput, env: Environment): PreparedSession | undefined {
  const note: PreparedSession & { conditions: string; at: number } = JSON.parse(
    readFileSync(notePath(input, env), 'utf8'),
  );
  const isFresh = Math.abs(Date.now() - note.at) < TRUSTED_MS;
  return isFresh && note.conditions === conditionsOf(input, env, note.files) ? note : undefined;
}

/** A wrong yes leaves a gate without its keeper, and so reaches no device. A sure answer would cost macOS a program. */
export function seemsToHaveKeeper({ gate }: PreparedSession): boolean {
  try {
    const { pid, hasRetired } = JSON.parse(readFileSync(join(gate.folder, 'keeper.json'), 'utf8'));
    return !hasRetired && process.kill(pid, 0);
  } catch {
    return false;
  }
}

export function mayHaveLease({ registry, owner: { id, agent } }: PreparedSession): boolean {
  if (!registry) return true;
  if (!existsSync(registry)) return false;
  const { leases }: State = JSON.parse(readFileSync(registry, 'utf8'));
  return leases.some(
    ({ ended, owner }) =>
      !ended && (owner.agent === agent || (owner.id === id && !owner.agent?.includes(':'))),
  );
}
