import type { DeviceInfo, FoundDevice, FoundReservation, ReservationText } from '../base/device.js';
import type { DeviceAccess, UpkeepAccess } from './access.js';
import type { Apps, CrashFeed, Since } from './apps.js';
import type { ControlOptions, Controls } from './controls.js';
import type { Fleet } from './fleet.js';
import type { DeviceProbes } from './probes.js';
import type { Settings } from './settings.js';
import type { System } from './system.js';
import type { UndoTable } from './undo.js';

export interface Finding {
  check: string;
  status: 'ok' | 'warning' | 'problem';
  message: string;
  fix?: string;
}

export interface Boot {
  /** Empty if the device does not say. */
  id: string;
  uptimeMs: number | undefined;
}

export interface MetroRoute {
  /** The address on this machine that Metro must listen at, if not loopback. */
  via?: string;
  /** What the user must still see to. */
  remark?: string;
}

/**
 * One kind of device. Locating only reads, and whatever acts needs a `DeviceAccess`.
 *
 * Here and in the interfaces that a driver hands out, a method that the device cannot serve throws `unsupported(…)`.
 * An optional method is no refusal: without it there is nothing to do, or the caller takes another route.
 */
export interface Driver {
  /** For a hosted session: whether it still exists. Asking also holds off its idle timeout. */
  isAlive?(device: DeviceInfo): Promise<boolean>;
  /**
   * Where the leased device is now. Throws a retryable `DEVICE_NOT_FOUND` while it is away, and `REFUSED`
   * when it is away and another device has its address.
   */
  locate(device: DeviceInfo, signal?: AbortSignal): Promise<DeviceInfo>;
  /** Throws `REFUSED` if another device has taken this one's address. `onBoot` is called where that costs no further call. */
  checkAddress(device: DeviceInfo, signal?: AbortSignal, onBoot?: (boot: Boot) => void): Promise<void>;
  /** Changes when the device or its system restarts. Empty if it does not say. Throws at once while the device is away. */
  bootMark?(access: DeviceAccess): Promise<string>;
  /** For a device whose list of crashes can be erased. The feed only reads, and outlives `access` until it is closed. */
  followCrashes?(access: DeviceAccess, since: Since): Promise<CrashFeed>;
  /** For a device that can keep a copy of its reservation: writes that, and then reads all. `wasKept`: ours was there already. */
  reserve?(
    device: DeviceInfo,
    text: ReservationText,
    signal?: AbortSignal,
  ): Promise<{ found: FoundReservation[]; wasKept: boolean }>;
  /** Removes the copies with these ids. A device that is not at its address is not looked for. */
  unreserve?(device: DeviceInfo, ids: string[], signal: AbortSignal): Promise<void>;
  undoTable(): Promise<UndoTable>;
  settings(access: DeviceAccess): Promise<Settings>;
  fleet(): Promise<Fleet>;
  apps(access: DeviceAccess): Promise<Apps>;
  system(access: DeviceAccess): Promise<System>;
  controls(access: DeviceAccess, options?: ControlOptions): Promise<Controls>;
  /** Has debug builds load from the Metro on this machine's `port`, until the lease ends. `host` is this machine, as a lab's server knows it. */
  pointAtMetro?(access: DeviceAccess, port: number, host?: string): Promise<MetroRoute>;
  /** Gives the device again what the lease's upkeep lists. What the device refuses is dropped from it, and thrown. */
  keepUp?(access: UpkeepAccess): Promise<void>;
  /** Stops a resident helper, which would keep other UI automation out. */
  stopHelper?(access: DeviceAccess): Promise<void>;
}

/** Whether a listing needs the physical iPhones. A function is asked once the other devices are known. */
export type WantsIphones = boolean | ((others: FoundDevice[]) => Promise<boolean>);

/** The devices that a host can find for itself. */
export interface PlatformDriver extends Driver {
  list(probes?: DeviceProbes, iphones?: WantsIphones): Promise<FoundDevice[]>;
  checkTools(): Promise<Finding[]>;
}
