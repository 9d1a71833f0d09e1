import type { DeviceInfo } from '../base/device.js';
import { AndroidDriver } from './android/driver.js';
import type { Driver, Host } from './driver.js';
import { IosDriver } from './ios/driver.js';

export function driverFor({ platform }: Pick<DeviceInfo, 'platform'>, host: Host): Driver {
  return platform === 'android' ? new AndroidDriver(host) : new IosDriver(host);
}
