import type { Cleanup, DeviceInfo, FoundDevice } from '../base/device.js';
import type { Environment } from '../base/programs.js';
import type { Config } from '../config/config.js';
import type { ProcessId } from '../processes/table.js';
import type { Apps, System } from './apps.js';
import type { Controls } from './controls.js';
import type { Fleet } from './fleet.js';
import type { Warrant } from './warrant.js';

/** The surroundings in which tools are found and run. */
export interface Host {
  env: Environment;
  cwd: string;
  config: Config;
  /** Set when other hosts share the registry. */
  name?: string;
  /** Progress and warnings, for a person to read. */
  notify(message: string): void;
}

export interface Finding {
  check: string;
  status: 'ok' | 'warning' | 'problem';
  message: string;
  fix?: string;
}

/** One kind of device. Locating only reads, and whatever acts needs a warrant. */
export interface Driver {
  /** For a hosted session: whether it still exists. Asking also holds off its idle timeout. */
  isAlive?(device: DeviceInfo): Promise<boolean>;
  /**
   * Where the leased device is now. Throws a retryable `DEVICE_NOT_FOUND` while it is away, and `REFUSED`
   * when it is away and another device has its address.
   */
  locate(device: DeviceInfo): Promise<DeviceInfo>;
  /** Throws `REFUSED` if another device has taken this one's address. */
  checkAddress(device: DeviceInfo): Promise<void>;
  /** Throws as `locate` does while the device is away. `launched` is its emulator, if we started one. */
  cleanUp(device: DeviceInfo, cleanup: Cleanup, signal: AbortSignal, launched?: ProcessId): Promise<void>;
  fleet(): Promise<Fleet>;
  apps(warrant: Warrant): Promise<Apps>;
  system(warrant: Warrant): Promise<System>;
  controls(warrant: Warrant): Promise<Controls>;
}

/** The devices that a host can find for itself. */
export interface PlatformDriver extends Driver {
  list(): Promise<FoundDevice[]>;
  checkTools(): Promise<Finding[]>;
}
