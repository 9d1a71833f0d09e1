/**
 * What only an agent's hook can see, left in files for the MCP server, for sandboxed commands and for later hooks. The
 * notes concern one user on one machine, so they lie beside the registry and not in it.
 */
import { existsSync, readFileSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { attempt } from '../../base/debug.js';
import { namesIn } from '../../base/files.js';
import type { Environment } from '../../base/programs.js';
import { makePrivateFolder, makeTopFolder, replaceFile } from '../../base/shared-files.js';
import { registryFolder } from '../../base/user-folders.js';
import type { NotedSession } from '../rules/session-end.js';

const OLD_NOTE_MS = 86_400_000;

export interface AgentNotes {
  /** Who makes a tool call, under the call's id. */
  call: { agent?: string; cwd: string };
  /** A session that has shown interest in devices. */
  session: NotedSession;
}

function notesFolder(env: Environment): string {
  return join(registryFolder(env), `agents-${process.getuid?.()}`);
}

function notePath(env: Environment, kind: keyof AgentNotes, id: string): string {
  return join(notesFolder(env), `${kind}-${id.replace(/[^\w.-]/g, '_').slice(-200)}`);
}

function readPath<Note>(path: string): Note | undefined {
  return existsSync(path)
    ? attempt("reading an agent's note", () => JSON.parse(readFileSync(path, 'utf8')))
    : undefined;
}

export function writeAgentNote<Kind extends keyof AgentNotes>(
  env: Environment,
  kind: Kind,
  id: string,
  note: AgentNotes[Kind],
): void {
  const path = notePath(env, kind, id);
  makeTopFolder(registryFolder(env));
  makePrivateFolder(dirname(path));
  replaceFile(path, JSON.stringify(note));
}

export function readAgentNote<Kind extends keyof AgentNotes>(
  env: Environment,
  kind: Kind,
  id: string,
): AgentNotes[Kind] | undefined {
  return readPath(notePath(env, kind, id));
}

/** Notes that a session has again shown interest in devices. Returns false if it has no note yet. */
export function renewSessionNote(
  env: Environment,
  id: string,
  seen: Pick<NotedSession, 'worktree' | 'parentAgent'>,
): boolean {
  const note = readAgentNote(env, 'session', id);
  if (note) writeAgentNote(env, 'session', id, { ...note, ...seen, lastAt: Date.now() });
  return note !== undefined;
}

export function removeAgentNote(env: Environment, kind: keyof AgentNotes, id: string): void {
  attempt("removing an agent's note", () => rmSync(notePath(env, kind, id), { force: true }));
}

/** Also clears away the notes of calls that the user refused, and of sessions that were killed. */
export function notedSessions(env: Environment): NotedSession[] {
  return namesIn(notesFolder(env)).flatMap((name) => {
    const path = join(notesFolder(env), name);
    const writtenAt = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (Date.now() - writtenAt > OLD_NOTE_MS)
      attempt('removing an old note', () => rmSync(path, { force: true }));
    return (name.startsWith('session-') && readPath<NotedSession>(path)) || [];
  });
}
