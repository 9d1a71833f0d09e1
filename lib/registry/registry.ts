import type { State } from './state.js';

export interface Snapshot {
  state: State;
  /** The registry's clock, read after the state. */
  now: number;
}

/** Events as JSON lines, for a week at least. It is kept apart from the state, which every command reads whole. */
export interface History {
  append(lines: string): Promise<unknown>;
  /**
   * Blocks of whole lines, the newest block first, back to those that were written at `oldest()`. That time may move on
   * between blocks. Some lines may be from before it.
   */
  readBack(oldest: () => number): AsyncIterable<string>;
}

export interface MigrationPatience {
  waitMs: number;
  signal?: AbortSignal;
}

/** Where the state lives. It knows nothing of the lease rules. */
export interface Registry {
  /** For messages. Holds no credentials. */
  readonly location: string;
  /** For the message about a corrupt registry: what empties it. */
  readonly howToReset: string;
  /** This machine's name, if others share the registry. */
  readonly host?: string;
  /** The folder in which this machine's registries tell each other what they have lent. */
  readonly reservationFolder?: string;
  readonly history: History;
  read(): Promise<Snapshot>;
  /**
   * Applies `change` to the latest state and commits the result atomically, before resolving.
   * `change` may be called several times, each on a fresh copy, so it must do nothing else.
   */
  update<T>(change: (snapshot: Snapshot) => T): Promise<T>;
  /** Brings an earlier format up to date. `update` does that too, but waits only briefly for an earlier version's commands. */
  migrate?(patience: MigrationPatience): Promise<void>;
  /** Without writing: throws if a commit could not succeed, and returns what could lose leases. */
  inspect(): Promise<{ message: string; fix: string }[]>;
  /** Calls back soon after a commit. A hint only: callers poll as well. Keeps no process alive. */
  watch(onChange: () => void): () => void;
}
