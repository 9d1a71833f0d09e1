import type { Environment } from '../base/programs.js';
import type { Lease } from '../registry/state.js';

/** What points a shell or a command at the leased device. */
export function leaseVariables({ device, owner, token, port }: Lease): Record<string, string> {
  return {
    MOBILE_DEVICE_ID: device.deviceId,
    MOBILE_DEVICE_NAME: device.name,
    MOBILE_DEVICE_PLATFORM: device.platform,
    MOBILE_DEVICE_OWNER: owner,
    MOBILE_DEVICE_TOKEN: token,
    MOBILE_DEVICE_PORT: String(port),
    ...(device.hosted
      ? { MOBILE_DEVICE_HUB_URL: device.hosted.hub, MOBILE_DEVICE_SESSION_ID: device.deviceId }
      : device.platform === 'android' && { ANDROID_SERIAL: device.deviceId }),
  };
}

/** Those that only some kinds of device have. One inherited from another lease would point at that one's device. */
export function staleVariables(current: Environment, inherited: Environment): string[] {
  // A simulator keeps the serial, which is for the Android lease of the same owner.
  const foreign = current.MOBILE_DEVICE_HUB_URL
    ? ['ANDROID_SERIAL']
    : ['MOBILE_DEVICE_HUB_URL', 'MOBILE_DEVICE_SESSION_ID'];
  return foreign.filter((name) => name in inherited);
}

/** `$MOBILE_DEVICE` is left for the shell, which has it as a variable. */
export function substituteDevice(word: string, deviceId: string): string {
  return word.replace(/(?<!\$\{?)\bMOBILE_DEVICE\b/g, () => deviceId);
}
