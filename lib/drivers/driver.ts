import type { Cleanup, DeviceInfo, FoundDevice, Platform } from '../base/device.js';
import type { Environment } from '../base/programs.js';
import type { ProcessId } from '../processes/table.js';
import type { Apps, System } from './apps.js';
import type { Controls } from './controls.js';
import type { Fleet } from './fleet.js';
import type { Warrant } from './warrant.js';

/** The surroundings in which tools are found and run. */
export interface Host {
  env: Environment;
  cwd: string;
  /** Progress and warnings, for a person to read. */
  notify(message: string): void;
}

export interface Finding {
  check: string;
  status: 'ok' | 'warning' | 'problem';
  message: string;
  fix?: string;
}

/** One platform's devices. Listing and locating only read; whatever acts is called under a Hold. */
export interface Driver {
  readonly platform: Platform;
  list(): Promise<FoundDevice[]>;
  /**
   * Where the leased device is now. Throws a retryable `DEVICE_NOT_FOUND` while it is away, and `REFUSED`
   * when it is away and another device has its address.
   */
  locate(device: DeviceInfo): Promise<DeviceInfo>;
  /** Throws `REFUSED` if another device has taken this one's address. */
  checkAddress(device: DeviceInfo): Promise<void>;
  /** Throws as `locate` does while the device is away. `launched` is its emulator, if we started one. */
  cleanUp(device: DeviceInfo, cleanup: Cleanup, signal: AbortSignal, launched?: ProcessId): Promise<void>;
  checkTools(): Promise<Finding[]>;
  fleet(): Promise<Fleet>;
  apps(warrant: Warrant): Promise<Apps>;
  system(warrant: Warrant): Promise<System>;
  controls(warrant: Warrant): Promise<Controls>;
}
