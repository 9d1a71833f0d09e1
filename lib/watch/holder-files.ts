/** What holders leave on this machine: their steps, their last look, and their worktree's branch. */
import { statSync } from 'node:fs';
import { type Activity, activityFile, readRecentActivity } from '../access/activity.js';
import { worktreeBranch } from '../access/installs/revision.js';
import { attempt, ignoring } from '../base/debug.js';
import { Deadline } from '../base/time.js';
import { registryFolder } from '../base/user-folders.js';
import type { Context } from '../lease/context.js';
import type { DeviceLease } from '../registry/state.js';
import { loadLook, lookFile, type SavedLook } from '../screen/saved-look.js';

const BRANCH_LASTS_MS = 15_000;
const KEPT_ENTRIES = 60;

/** Each file is read again only when it has changed. */
export class HolderFiles {
  readonly #context: Context;
  readonly #signal: AbortSignal;
  readonly #files = new Map<string, { token: string; version: string; content: unknown }>();
  readonly #branches = new Map<string, { name?: string; fresh: Deadline }>();
  /** git is asked about one worktree at a time. */
  #askingGit: Promise<unknown> = Promise.resolve();

  constructor(context: Context, signal: AbortSignal) {
    this.#context = context;
    this.#signal = signal;
  }

  activity(lease: DeviceLease): Activity[] {
    const file = activityFile(this.#context.env, lease);
    return this.#read(lease, file, () => readRecentActivity(file, lease, KEPT_ENTRIES)) ?? [];
  }

  readonly savedLook = (lease: DeviceLease): SavedLook | undefined => {
    const file = lookFile(registryFolder(this.#context.env), lease.token);
    return this.#read(lease, file, () => loadLook(file));
  };

  /** The last answer, which is undefined until git has given one. */
  branch({ token, owner }: DeviceLease): string | undefined {
    const { name: host, env } = this.#context;
    const cwd = host && owner.id.startsWith(`${host}:`) ? owner.id.slice(host.length + 1) : owner.id;
    if (!cwd.startsWith('/')) return undefined;
    const known = this.#branches.get(token);
    if (known && !known.fresh.hasPassed) return known.name;
    const branch = { name: known?.name, fresh: Deadline.never() };
    this.#branches.set(token, branch);
    // The watcher's own variables, such as GIT_DIR, speak of its own repository.
    const there = { ...this.#context, cwd, env: { PATH: env.PATH, HOME: env.HOME } };
    this.#askingGit = this.#askingGit.then(async () => {
      branch.name = await worktreeBranch(there, this.#signal).catch(ignoring('asking git'));
      branch.fresh = new Deadline(BRANCH_LASTS_MS);
    });
    return branch.name;
  }

  forgetAllBut(tokens: Set<string>): void {
    for (const [file, { token }] of this.#files) if (!tokens.has(token)) this.#files.delete(file);
    for (const token of this.#branches.keys()) if (!tokens.has(token)) this.#branches.delete(token);
  }

  #read<T>({ token }: DeviceLease, file: string, load: () => T): T | undefined {
    return attempt("reading a holder's file", () => {
      const stats = statSync(file, { throwIfNoEntry: false });
      if (!stats?.isFile()) return undefined;
      const version = `${stats.ino} ${stats.size} ${stats.mtimeMs}`;
      if (this.#files.get(file)?.version !== version)
        this.#files.set(file, { token, version, content: load() });
      return this.#files.get(file)?.content as T;
    });
  }
}
