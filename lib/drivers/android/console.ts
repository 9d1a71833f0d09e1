/** An emulator's console, which answers even while Android does not. */
import type { DeviceInfo } from '../../base/device.js';
import type { Host } from '../host.js';
import { runTool } from '../tool.js';
import { findAdb } from './sdk.js';
import { AdbServer } from './server.js';

export const CONSOLE_MS = 5000;
/** The request has no reply. */
const ANNOUNCE_MS = 250;

/** An emulator's serial names the port of its console. Any other serial has none. */
export function consolePort(serial: string): number | undefined {
  return Number(/^emulator-(\d+)$/.exec(serial)?.[1]) || undefined;
}

/** Older images have no property for their name. `adb emu` exits 0 whatever the console says. */
export async function askConsole(
  server: AdbServer,
  host: Host,
  serial: string,
  deadline: number,
): Promise<string | undefined> {
  try {
    const args = ['-L', server.address, '-s', serial, 'emu', 'avd', 'name'];
    const { stdout } = await runTool(findAdb(host), args, host, {
      timeoutMs: Math.max(1, deadline - Date.now()),
    });
    return /^([\w.-]+)\r?\nOK\b/m.exec(stdout)?.[1];
  } catch {
    return undefined;
  }
}

/** Whether the console at the device's serial is its own. */
export async function ownsConsole(host: Host, { deviceId, name }: DeviceInfo): Promise<boolean> {
  return (
    consolePort(deviceId) !== undefined &&
    (await askConsole(new AdbServer(host), host, deviceId, Date.now() + CONSOLE_MS)) === name
  );
}

/** Tells the server of an emulator, as that does once when it starts. A server that restarts looks only on the lowest ports. */
export async function announce(server: AdbServer, serial: string): Promise<void> {
  const port = consolePort(serial);
  if (port) await server.query(`host:emulator:${port + 1}`, ANNOUNCE_MS).catch(() => {});
}
