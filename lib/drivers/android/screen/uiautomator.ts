/** Android's own dump, which needs nothing installed. It exits 0 on most of its failures. */
import type { DeviceLeaseError } from '../../../base/errors.js';
import { uniqueName } from '../../../base/text.js';
import { type Dump, dumpFailed } from '../../controls.js';
import { parseLiveDump } from '../../dumps/index.js';
import { type DeviceShell, SCRATCH_PREFIX, type ShellResult } from '../adb/shell.js';

export async function dumpWithUiautomator(shell: DeviceShell, timeoutMs: number): Promise<Dump> {
  let result = await shell.ask('uiautomator dump /dev/tty', timeoutMs);
  if (isOnlyTrailer(result)) {
    // Some builds give it no terminal. A failed dump leaves an old file as it is, so the name is never reused.
    const file = `${SCRATCH_PREFIX}${uniqueName()}.xml`;
    result = await shell.ask(`uiautomator dump ${file} && cat ${file} 2>/dev/null; rm -f ${file}`, timeoutMs);
  }
  if (!result.text.includes('<hierarchy')) throw explain(result);
  return { ...parseLiveDump(result.text, 'uiautomator'), isIdle: true };
}

export function noActiveWindow(): DeviceLeaseError {
  return dumpFailed(
    'no window is active',
    'The screen may be off, or an app still starting. Try device-tap --key wake, then look again.',
  );
}

function isOnlyTrailer({ text }: ShellResult): boolean {
  return !text.includes('<hierarchy') && /dumped to/.test(text);
}

function explain(result: ShellResult): DeviceLeaseError {
  const { text, status } = result;
  if (text.includes('could not get idle state')) {
    return dumpFailed(
      'the screen never came to rest, which uiautomator waits for',
      'Pause the video or animation, use device-ui screenshot --grid, or read with --backend helper (guides/screen.md).',
    );
  }
  if (text.includes('null root node')) return noActiveWindow();
  if (isOnlyTrailer(result)) {
    return dumpFailed(
      'uiautomator could not write its dump to /data/local/tmp',
      "The device's storage may be full. Free some space.",
      false,
    );
  }
  if (status === 127)
    return dumpFailed('this device has no uiautomator', 'Use device-ui screenshot --grid.', false);
  const words = text.trim().split('\n')[0]?.slice(0, 200);
  return dumpFailed(
    `uiautomator was killed${words && words !== 'Killed' ? `: ${words}` : ''}`,
    'A device admits one UI automation client. Stop Appium, Maestro or instrumented tests on it. If none runs, some text on this screen crashes the dump: use device-ui screenshot --grid.',
  );
}
