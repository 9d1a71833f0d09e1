/** Who asks for a verb, and what its work is given. The folders that do the work need no more of the verbs than this. */

import type { DeviceInfo } from '../base/device.js';
import type { Environment } from '../base/programs.js';
import type { Secrets } from '../base/secrets.js';
import type { Lines } from '../base/text.js';
import type { DeviceAccess } from '../drivers/access.js';
import type { Backend } from '../drivers/controls.js';
import type { Driver } from '../drivers/driver.js';
import type { ActiveRun } from '../lease/active-run.js';
import type { Context } from '../lease/context.js';
import type { DeviceLease } from '../registry/state.js';
import type { LeaseHandle } from './lease-handle.js';

/** Who asks. A front makes one. */
export interface Caller {
  /** Replaces `process.env`. */
  env?: Environment;
  cwd?: string;
  /** Receives progress and warnings, which are safe to print. The library prints nothing by itself. */
  onNotice?: (message: string) => void;
  /** Takes the notices of a place in the queue, in place of `onNotice`. */
  onQueued?(message: string): void;
  /** Values that `%name%` types, besides those in `MOBILE_SECRET_*`. They are redacted from all results. */
  secrets?: Record<string, string>;
  signal?: AbortSignal;
  /** Every "no" throws, where it would be a result with `success: false`. */
  strict?: boolean;
  /** The lease that an earlier call gave. Without one, the input says which. */
  leaseHandle?: LeaseHandle;
  /** It makes many calls, so a helper may stay resident on the device between them. */
  staysWarm?: boolean;
  /** The command's pid, where a keeper does its work. */
  pid?: number;
  /** Nobody reads the screens that its calls give, so the next diff must still tell of them. */
  isUnseen?: boolean;
  /** It follows the app's crashes itself, and decides what they mean. */
  judgesCrashes?: boolean;
  /** It fetches a run's evidence, so its calls are no steps of that run. */
  isCollecting?: boolean;
  /** The line of a flow or a recording that this call runs. Evidence keeps it, with the screen afterwards. */
  flowLine?: { file: string; line: number; backend?: Backend };
  /** It is our own check of a device, so the next holder is not told of its lease. */
  isMaintenance?: boolean;
  /** For a front that offers less than the commands do. */
  limits?: Limits;
  /** Set by a command line. Each line replaces the last, and an empty one ends them. */
  onProgress?(line: string): void;
  /** A field's name as the caller wrote it. */
  spell?(name: string): string;
  /** Set by a command line. From then on, signals are meant for the wrapped command. */
  handOverSignals?(): void;
}

/** Each throws to refuse. */
export interface Limits {
  /** Before a flow, or a file of JSON that a step names, is read. */
  validateFile(file: string, cwd: string): void;
  /** Before any step is run. */
  validateStep(step: { name: string; input: Record<string, unknown>; spell?(name: string): string }): void;
  validateLink(link: string, device: DeviceInfo): void;
}

export interface Call {
  caller: Caller;
  env: Environment;
  cwd: string;
  /** Reads the configuration when first asked for. */
  readonly context: Context;
  secrets: Secrets;
  signal: AbortSignal;
  notify(message: Lines): void;
  /** Whether a shell reads the result, and a person may press Ctrl-C. */
  isCommand: boolean;
  /** Has the lease that the verb runs under, once that is known. Its journals get the step. */
  under?: { readonly lease: DeviceLease };
}

export interface LeaseCall extends Call {
  leaseHandle: LeaseHandle;
}

export interface DeviceCall extends Call {
  access: DeviceAccess;
  activeRun: ActiveRun;
  driver: Driver;
  /** For other actions under the lease. */
  waitedMs: number;
  /** Set with `record`. A verb that declares that field calls it, with its input as it would hold on another device. */
  record?(input: Record<string, unknown>): void;
}

/**
 * The dispatcher, as a folder below the verbs knows it. Such a folder joins one of these with `&` for each verb that it
 * runs, and the compiler holds them to the verbs' declarations.
 */
export type RunsVerb<Name, Input, Result = unknown> = (
  name: Name,
  input: Input,
  caller: Caller,
) => Promise<Result>;
