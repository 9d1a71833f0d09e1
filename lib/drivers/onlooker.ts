/** A picture of a device for somebody who does not hold it. Nothing here can change the device, the lease or the registry. */
import { type DeviceInfo, describeDevice, isIphone } from '../base/device.js';
import { DeviceLeaseError, unsupported } from '../base/errors.js';
import { DeviceShell } from './android/adb/shell.js';
import { takeScreencap } from './android/screen/screencap.js';
import type { Uprightness } from './controls.js';
import type { Host } from './host.js';
import { Iphone } from './iphone/phone.js';
import { uprightScreenshot } from './simulator/screenshot.js';
import { Simulator, type SimulatorAccess } from './simulator/simulator.js';
import { runTool } from './tool.js';

/**
 * The picture is of this device and no other. An Android device proves who it is in the shell line that takes it, and a
 * UDID is never reused. None of the routes uses UI automation, which admits only one client.
 */
export async function takeOnlookersPicture(
  host: Host,
  device: DeviceInfo,
  signal: AbortSignal,
): Promise<{ png: Buffer; uprightness?: Uprightness }> {
  if (device.hosted)
    throw unsupported('a picture would keep a hosted session alive', "Use the provider's own live view.");
  const access: SimulatorAccess = {
    device,
    signal,
    confirm: () => Promise.reject(new Error('an onlooker must not act on a device')),
    runTool: (path, args, options) => runTool(path, args, host, { ...options, signal }),
  };
  if (isIphone(device)) return { png: await new Iphone(host, access).screenshot() };
  if (device.platform === 'ios') return uprightScreenshot(new Simulator(host, access));
  // Following a device to a new address takes a commit, so that is left to its holder.
  const relocate = async (): Promise<never> => {
    throw new DeviceLeaseError(
      'DEVICE_NOT_FOUND',
      `${describeDevice(device)} does not confirm who it is`,
      'Run device-lease list.',
    );
  };
  return { png: await takeScreencap(new DeviceShell(host, { ...access, relocate }), device.api) };
}
