import type { DeviceAccess } from '../access.js';
import type { Host } from '../host.js';
import type { System } from '../system.js';
import { appsThrough, requireSession } from './appium.js';
import { unavailable } from './unavailable.js';

export function iphoneSystem(host: Host, access: DeviceAccess): System {
  const appium = async (): Promise<System> => appsThrough(host, await requireSession(host, access));
  return {
    isKeyboardShown: async () => (await appium()).isKeyboardShown(),
    hideKeyboard: async () => (await appium()).hideKeyboard(),
    putFile: unavailable('copying a file', 'Use: device-lease exec -- xcrun devicectl device copy to'),
    fetchFile: unavailable('copying a file', 'Use: device-lease exec -- xcrun devicectl device copy from'),
    biometric: unavailable('a simulated fingerprint or face'),
    shade: unavailable(
      'a command for Notification Centre',
      'Pull it down with device-tap 25%,0% --to 25%,70%.',
    ),
    record: unavailable('recording the screen', 'Use QuickTime Player.'),
    readClipboard: unavailable('reading the clipboard'),
    writeClipboard: unavailable('writing the clipboard', 'Type the text with device-tap --type TEXT.'),
    reverse: unavailable(
      "reaching this Mac's ports as localhost",
      "Give the app this Mac's address on the network.",
    ),
  };
}
