import { type DeviceInfo, describeDevice, type FoundDevice } from '../../base/device.js';
import { DeviceLeaseError } from '../../base/errors.js';
import { findProgram } from '../../base/programs.js';
import type { Controls } from '../controls.js';
import type { Driver, Finding, Host } from '../driver.js';
import { complaintOf, type ToolResult } from '../tool.js';
import type { Warrant } from '../warrant.js';
import { findXcrun, listSimulators, simctl } from './simctl.js';

const BOOT_TIMEOUT_MS = 10 * 60_000;

export class IosDriver implements Driver {
  readonly platform = 'ios';
  readonly #host: Host;

  constructor(host: Host) {
    this.#host = host;
  }

  list(): Promise<FoundDevice[]> {
    return listSimulators(this.#host);
  }

  /** A UDID is never reused, so it is both the address and the identity. */
  async locate(device: DeviceInfo): Promise<DeviceInfo> {
    return device;
  }

  async checkAddress(): Promise<void> {}

  async boot(device: DeviceInfo, signal: AbortSignal): Promise<DeviceInfo> {
    const attempt = (): Promise<ToolResult> =>
      simctl(this.#host, ['bootstatus', device.deviceId, '-b'], { timeoutMs: BOOT_TIMEOUT_MS, signal });
    let result = await attempt();
    // Somebody else's boot won the race. The second call only waits for it.
    if (/current state: Boot/.test(result.stderr)) result = await attempt();
    if (result.status === 0) return device;
    throw new DeviceLeaseError(
      'BOOT_FAILED',
      `${describeDevice(device)} did not boot: ${complaintOf(result)}`,
      'Try again, or choose another simulator with --device.',
    );
  }

  async cleanUp(): Promise<void> {}

  async controls(warrant: Warrant): Promise<Controls> {
    return new (await import('./controls.js')).IosControls(this.#host, warrant);
  }

  async checkTools(): Promise<Finding[]> {
    const input = findProgram('axe', this.#host).path ?? findProgram('idb', this.#host).path;
    const check = 'ios input';
    return [
      { check: 'xcrun', status: 'ok', message: findXcrun(this.#host) },
      input
        ? { check, status: 'ok', message: input }
        : {
            check,
            status: 'warning',
            message: 'neither AXe nor idb was found, which device-ui and device-tap need',
            fix: 'brew install cameroncooke/axe/axe',
          },
    ];
  }
}
