import type { DeviceInfo } from '../base/device.js';
import type { Environment } from '../base/programs.js';
import type { Lines } from '../base/text.js';
import type { Config } from '../config/config.js';

/** The surroundings in which tools are found and run. */
export interface Host {
  env: Environment;
  cwd: string;
  config: Config;
  /** The command that a keeper does this work for. */
  callerPid?: number;
  /** Set when other hosts share the registry. */
  name?: string;
  /** Whether another lease than the one with this key is on this boot of a phone. */
  isAnothersPhone?(device: DeviceInfo): Promise<boolean>;
  /** Whether a leased device was found through this adb server from another network namespace. */
  isServerInAnotherNetwork?(address: string): Promise<boolean>;
  /** Progress and warnings, for a person to read. */
  /** A notice of the kind `queue` is out of date once the wait is over. */
  notify(message: Lines, kind?: 'queue'): void;
}
