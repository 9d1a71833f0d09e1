/**
 * The lease rules are pure functions of a Transaction: the state, the time, and what can be seen of processes and
 * folders. They edit the state in place, and the registry commits the result.
 *
 * What a lease can and cannot promise:
 * - Time is the wall clock, so a laptop's sleep counts against a lease, and a clock set forward ends one early.
 *   Neither lets two holders overlap, because a grant waits for processes and not for time.
 * - Processes are judged only in the boot and pid namespace that recorded them. Elsewhere only time is left:
 *   a command whose wrapper is frozen there for longer than its TTL can overlap the next holder.
 * - Across a macOS sandbox, a pid that does not exist is known to be gone. One that does can be neither identified
 *   nor stopped, and keeps the device for 60 s after its lease's end. The next holder is then warned of it.
 * - Between hosts, a holder that has not renewed for 60 s counts as gone, since it stops by itself after 45 s.
 *   That assumes that no host pauses for the 15 s between, and that Redis keeps its data.
 * - A process is known by pid and start time. macOS gives the latter in whole seconds, so a pid reused within
 *   one second would be mistaken.
 * - Another user's process cannot be stopped, and keeps the device until it ends.
 * - Another registry is kept off a device by a reservation. On another machine it knows only the reservation's time, so
 *   a lease that takes longer than 60 s to drain can overlap its holder, as can one whose device is wiped from outside.
 * - Only cooperating commands are fenced. Nothing stops a bare `adb` in another terminal.
 */

import type { ProcessView } from '../../processes/process-ref.js';
import type { SandboxView } from '../../processes/view.js';
import type { ProcessId, ProcessTree, State } from '../../registry/state.js';
import type { ReservationsView } from './devices/reservations.js';

export type { SandboxView };

export interface Machine extends ProcessView {
  /** This machine's name, if others share the registry. */
  readonly host?: string;
  readonly uid?: number;
  readonly reservations?: ReservationsView;
  isRunning(tree: ProcessTree): boolean;
  /** The pids of its live processes that only another user may signal. */
  forbiddenIn?(tree: ProcessTree): number[];
  isDeleted(folder: string): boolean;
  /** Those that are registered in this folder, as far as this user can see them from here. */
  busyGradleDaemons(folder: string): ProcessId[];
  /** For a scope on this same Mac, with a sandbox between it and us. */
  acrossSandbox?(scope: string): SandboxView | undefined;
}

export interface Transaction {
  state: State;
  now: number;
  machine: Machine;
}
