/** A note that a session's shell has its variables, with which the hook can skip that work for the next ordinary commands. */
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ownBuild } from '../../base/own-build.js';
import type { Environment } from '../../base/programs.js';
import type { Owner, State } from '../../registry/state.js';
import type { HookInput } from '../hook-input.js';
import { sessionsFolder, shellFilePath, writeIfChanged } from './shell-file.js';

/** A change in the configuration reaches the shell after this long, or with its next device command. */
const TRUSTED_MS = 5 * 60_000;

export interface PreparedSession {
  owner: Owner;
  gateFolder: string;
  /** A file's path, or the address of a shared registry. */
  registry: string;
}

function notePath({ session }: HookInput, env: Environment): string {
  const name = encodeURIComponent(`${session?.id}-${session?.subAgentId ?? ''}`);
  return join(sessionsFolder(env), `prepared-${name.slice(0, 200)}`);
}

const conditionsOf = ({ cwd }: HookInput, env: Environment): string =>
  JSON.stringify([ownBuild(), cwd, env.CLAUDE_PID]);

export function notePrepared(input: HookInput, env: Environment, prepared: PreparedSession): void {
  // An address may have a password in it.
  const registry = prepared.registry.startsWith('/') ? prepared.registry : '';
  const note = { ...prepared, registry, conditions: conditionsOf(input, env), at: Date.now() };
  writeIfChanged(notePath(input, env), JSON.stringify(note));
}

export function forgetPrepared(input: HookInput, env: Environment): void {
  rmSync(notePath(input, env), { force: true });
}

/** Throws if it cannot tell. A wrong yes leaves a gate without its keeper, and so reaches no device. */
export function isStillPrepared(input: HookInput, env: Environment): boolean {
  const note: PreparedSession & { conditions: string; at: number } = JSON.parse(
    readFileSync(notePath(input, env), 'utf8'),
  );
  return (
    note.conditions === conditionsOf(input, env) &&
    Math.abs(Date.now() - note.at) < TRUSTED_MS &&
    [shellFilePath(env), note.gateFolder].every(existsSync) &&
    (hasKeeper(note) || !mayHaveLease(note))
  );
}

function hasKeeper({ gateFolder }: PreparedSession): boolean {
  try {
    return process.kill(JSON.parse(readFileSync(join(gateFolder, 'keeper.json'), 'utf8')).pid, 0);
  } catch {
    return false;
  }
}

function mayHaveLease({ registry, owner: { id, agent } }: PreparedSession): boolean {
  if (!registry) return true;
  if (!existsSync(registry)) return false;
  const { leases }: State = JSON.parse(readFileSync(registry, 'utf8'));
  return leases.some(
    ({ ended, owner }) => !ended && (owner.agent === agent || (!owner.agent && owner.id === id)),
  );
}
