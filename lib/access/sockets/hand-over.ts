/**
 * What a command and a keeper agree on when the command hands its words over. Every launcher has this file, so it loads
 * next to nothing.
 *
 * The command makes a ticket, an empty folder beside the socket, and whichever of the two removes it does the work. So an
 * action is never done twice, however late a frozen keeper wakes. A ticket also shows that the caller may write in the
 * user's private folder, which a sandbox that only lets it connect does not allow.
 */
import { lstatSync, readlinkSync, rmdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Environment } from '../../base/programs.js';

export interface HandedCommand {
  surroundings: string;
  ticket: string;
  pid: number;
  program: string;
  args: string[];
  env: Environment;
  cwd: string;
}

/** The keeper sends this before it takes the ticket. */
export interface Acceptance {
  pid: number;
  acts: boolean;
}

export const TICKET_NAME: RegExp = /^ticket-[\w.-]{1,64}$/;
/** macOS takes 103 bytes for a socket's path, and Node would cut a longer one short without a word. A draft's name takes the rest. */
export const MAX_SOCKET_PATH_BYTES = 94;

/** Any keeper can do any command's work, so two owners whose names hash alike do no harm. */
export function commandSocketPath(registryFolder: string, owner: string, name = '', agent = ''): string {
  // A shared registry puts the host's name before a worktree, and a launcher does not know it.
  // Nor does it know Gemini CLI's pid, which only the process table gives.
  const session = agent.startsWith('gemini:') ? 'gemini' : agent;
  const bytes = Buffer.from(
    `${owner.replace(/^[\w.-]+:/, '')}\n${name.trim().toLowerCase()}${session && `\n${session}`}`,
  );
  const hash = bytes.reduce((sum, byte) => Math.imul(sum ^ byte, 0x01000193) >>> 0, 0x811c9dc5);
  return join(registryFolder, `keepers-${process.getuid?.()}`, hash.toString(36));
}

/** Secrets pass through the socket, and other users may share the registry's folder. */
export function isInPrivateFolder(socketPath: string): boolean {
  const folder = lstatSync(dirname(socketPath));
  return folder.isDirectory() && folder.uid === process.getuid?.() && (folder.mode & 0o077) === 0;
}

/** What a process cannot be told by a call. A keeper gives a command's own results only if all of it is the same. */
export function surroundingsOf(bundle: string, env: Environment = process.env): string {
  const namespaces = process.platform === 'linux' ? ['mnt', 'net', 'pid'] : [];
  return JSON.stringify([
    bundle,
    process.version,
    process.platform,
    ...namespaces.map((name) => readlinkSync(`/proc/self/ns/${name}`)),
    ...['TZ', 'NODE_EXTRA_CA_CERTS', 'NODE_TLS_REJECT_UNAUTHORIZED'].map((name) => env[name]),
  ]);
}

/** True for at most one of all who ask. */
export function takeTicket(socketPath: string, ticket: string): boolean {
  try {
    rmdirSync(join(dirname(socketPath), ticket));
    return true;
  } catch {
    return false;
  }
}
