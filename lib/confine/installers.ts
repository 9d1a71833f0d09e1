/**
 * Which commands may install an app where the gate does not see it. Whatever arrives while one of them runs counts as
 * the worktree's. Any other command is spared the questions to the device, and excuses no build from outside.
 */
import type { DeviceInfo } from '../base/device.js';
import type { Recognised } from './pin/pin.js';

/** These say so when they install. */
const BY_VERB = ['adb', 'simctl', 'devicectl', 'idb', 'ideviceinstaller', 'mobilecli', 'agent-device'];
const NEVER = /^(axe|applesimutils|xctrace|idevice(syslog|screenshot)|scrcpy|pidcat|logkitty|killall|pkill)$/;
/** Gradle's test engine and Marathon dial the adb server by themselves. */
const PAST_THE_GATE = ['gradle', 'gradlew', 'marathon'];

/** It installs, and then ends. */
export function isPlainInstall({ program, args }: Recognised): boolean {
  return BY_VERB.includes(program) && args.some((word) => /(^|\s)(-i$|(--|re|un)?install)/.test(word));
}

export function mayInstall(found: Recognised): boolean {
  if (!found.touches || NEVER.test(found.program)) return false;
  return !BY_VERB.includes(found.program) || isPlainInstall(found);
}

/** For a wrapper's own command. On iOS, the shims answer for a script's calls. */
export function mayInstallUnseen(
  found: Recognised | undefined,
  device: DeviceInfo,
  usesGate: boolean,
): boolean {
  if (device.hosted) return false;
  if (!found) return device.platform === 'android' && !usesGate;
  if (device.platform === 'android' && usesGate && !PAST_THE_GATE.includes(found.program)) return false;
  return mayInstall(found) && [device.platform, 'either'].includes(found.touches as string);
}
