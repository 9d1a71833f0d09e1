/**
 * Keeps a command's children, which nobody can look at beforehand, to the leased device. On the other platform
 * they get no device at all, unless an enclosing wrapper holds one.
 */
import { delimiter } from 'node:path';
import type { DeviceInfo, Platform } from '../base/device.js';
import { builtFile, findProgram } from '../base/programs.js';
import { addReverse } from '../drivers/android/forwards.js';
import { AdbServer, clientAddress } from '../drivers/android/server.js';
import { driverFor } from '../drivers/index.js';
import type { Hold } from '../lease/hold.js';
import type { Site } from '../lease/site.js';
import type { Lease } from '../registry/state.js';
import { createGate } from './gate/gate.js';

export interface Confinement {
  env: Record<string, string | undefined>;
  /** Called under the verified lease, before the command starts. */
  begin(hold: Hold): Promise<void>;
  end(): void;
}

export async function confine(
  site: Site,
  { device, port }: Lease,
  options: { gate: boolean; metro: boolean; enclosing: DeviceInfo[] },
): Promise<Confinement> {
  const isAdb = device.platform === 'android' && !device.hosted;
  const lacks = (platform: Platform): boolean =>
    options.gate && options.enclosing.every((outer) => outer.hosted || outer.platform !== platform);
  const server = new AdbServer(site, device.server);
  // A sandbox without loopback ports has no way to an adb server either.
  const opening = (isAdb ? options.gate : lacks('android')) ? createGate(site) : undefined;
  const gate = await (isAdb ? opening : opening?.catch(() => undefined));
  const address = gate?.address ?? server.address;
  const adbVariables = {
    // ANDROID_ADB_SERVER_PORT is left alone: a long-lived daemon could keep it after the gate has gone.
    ...(address !== clientAddress(site.env) && { ADB_SERVER_SOCKET: address }),
    MOBILE_DEVICE_GATE: gate ? `${gate.address} ${server.address}` : undefined,
  };
  return {
    env: {
      ...(options.metro && { RCT_METRO_PORT: String(port) }),
      ...((isAdb || gate) && adbVariables),
      ...((device.kind === 'simulator' || lacks('ios')) && xcrunShim(site, device)),
    },
    async begin(hold) {
      gate?.open(hold);
      if (!options.metro || !isAdb) return;
      await driverFor(device, site).checkAddress(device);
      await hold.addCleanup({ kind: 'reverses' });
      await addReverse(server, { serial: device.deviceId }, port, port).catch((error: unknown) => {
        throw server.explain(error);
      });
    },
    end: () => gate?.close(),
  };
}

function xcrunShim(
  { env, cwd }: Site,
  { platform, kind, deviceId, name }: DeviceInfo,
): Record<string, string> {
  const real = env.MOBILE_DEVICE_XCRUN ?? findProgram('xcrun', { env, cwd }).path;
  if (!real) return {};
  return {
    PATH: [builtFile('shims'), env.PATH].join(delimiter),
    MOBILE_DEVICE_XCRUN: real,
    MOBILE_DEVICE_NODE: process.execPath,
    // Apart from MOBILE_DEVICE_ID, which a nested Android wrapper replaces.
    MOBILE_DEVICE_SIMULATOR: JSON.stringify({ platform, kind, deviceId, name }),
  };
}
