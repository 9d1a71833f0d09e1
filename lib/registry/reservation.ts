import type { DeviceInfo } from '../base/device.js';

/**
 * What a registry has told other registries about one leased device. It lasts from the grant until the device has been
 * cleaned up. `lib/lease/reservations/reserve.ts` explains the whole.
 */
export interface Reservation {
  /** The device's token in its lease. It never leaves the registry. */
  token: string;
  /** Names the reservation where others can read it. */
  id: string;
  /** Goes up with every change to its file, so that a late writer cannot bring back an older one. */
  revision: number;
  /** By this machine's clock. Absent until we have made sure that no other registry has the device. */
  takenAt?: number;
  onDevice?: CopyOnDevice;
  /** How many clean-ups have begun under it. */
  cleanups?: number;
  /** Set once it is over, until its copy has been removed from this device. */
  leftOn?: DeviceInfo;
}

/** The copy of a reservation that an Android device keeps. */
export interface CopyOnDevice {
  /** No renewal moves the lease past this. The copy lasts `UNSEEN_RUN_MS` longer. */
  until: number;
  /** The folder of reservations whose file overrules the copy. Absent once somebody has used the lease who cannot write there. */
  folderId?: string;
  /** The device could not be written to. It is tried again at `until`, which then limits nothing. */
  isRefused?: true;
  /** The ids of other copies that were over. They are removed with this one. */
  stale: string[];
}
