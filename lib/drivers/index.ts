import { type DeviceInfo, describeDevice, isForeign, type Platform } from '../base/device.js';
import { DeviceLeaseError } from '../base/errors.js';
import { AndroidDriver } from './android/driver.js';
import type { Driver, Host, PlatformDriver } from './driver.js';
import { IosDriver } from './ios/driver.js';
import { WebDriverDriver } from './webdriver/driver.js';

export function platformDriver(platform: Platform, host: Host): PlatformDriver {
  return platform === 'android' ? new AndroidDriver(host) : new IosDriver(host);
}

export function driverFor(device: DeviceInfo, host: Host): Driver {
  if (device.hosted) return new WebDriverDriver(host);
  // A phone proves who it is from anywhere. An emulator's name and serial mean another one on every host.
  if (device.kind === 'phone' || !isForeign(device, host.name)) return platformDriver(device.platform, host);
  throw new DeviceLeaseError(
    'REFUSED',
    `${describeDevice(device)} is on the host ${device.host}, and this is ${host.name}`,
    'Run the command there.',
  );
}
