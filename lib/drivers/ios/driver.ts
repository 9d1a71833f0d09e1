import { type DeviceInfo, describeDevice, type FoundDevice } from '../../base/device.js';
import { DeviceLeaseError } from '../../base/errors.js';
import type { Driver, Finding, Host } from '../driver.js';
import { complaintOf, type ToolResult } from '../tool.js';
import { parseSimulatorList } from './device-list.js';
import { findXcrun, simctl } from './simctl.js';

/** The first call after a login starts the simulator service, which is slow. */
const LIST_TIMEOUT_MS = 30_000;
const BOOT_TIMEOUT_MS = 10 * 60_000;

export class IosDriver implements Driver {
  readonly platform = 'ios';
  readonly #host: Host;

  constructor(host: Host) {
    this.#host = host;
  }

  async list(): Promise<FoundDevice[]> {
    const result = await simctl(this.#host, ['list', 'devices', '--json'], { timeoutMs: LIST_TIMEOUT_MS });
    if (result.status === 0) return parseSimulatorList(result.stdout);
    throw new DeviceLeaseError(
      'TOOL_FAILED',
      `simctl could not list the simulators: ${complaintOf(result)}`,
      'Open Xcode once, so that it finishes installing, and try again.',
      { retryable: true },
    );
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

  async checkTools(): Promise<Finding[]> {
    return [{ check: 'xcrun', status: 'ok', message: findXcrun(this.#host) }];
  }
}
