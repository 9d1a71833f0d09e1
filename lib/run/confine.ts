/** Keeps a command's children, which nobody can look at beforehand, to the leased device. */
import { delimiter } from 'node:path';
import type { Platform } from '../base/device.js';
import { builtFile, type Environment, findProgram } from '../base/programs.js';
import { addReverse } from '../drivers/android/forwards.js';
import { AdbServer, clientAddress } from '../drivers/android/server.js';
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
  lease: Lease,
  options: { gate: boolean; metro: boolean },
): Promise<Confinement> {
  const metro = options.metro ? { RCT_METRO_PORT: String(lease.port) } : {};
  if (lease.device.platform === 'ios')
    return { env: { ...metro, ...xcrunShim(site, lease) }, begin: async () => {}, end() {} };

  const server = new AdbServer(site, lease.device.server);
  const gate = options.gate ? await createGate(site) : undefined;
  const address = gate?.address ?? server.address;
  return {
    env: {
      ...metro,
      // ANDROID_ADB_SERVER_PORT is left alone: a long-lived daemon could keep it after the gate has gone.
      ...(address !== clientAddress(site.env) && { ADB_SERVER_SOCKET: address }),
      MOBILE_DEVICE_GATE: gate && `${gate.address} ${server.address}`,
    },
    async begin(hold) {
      gate?.open(hold);
      if (!options.metro) return;
      await addReverse(server, { serial: lease.device.deviceId }, lease.port, lease.port).catch(
        (error: unknown) => {
          throw server.explain(error);
        },
      );
    },
    end: () => gate?.close(),
  };
}

function xcrunShim({ env, cwd }: Site, { device }: Lease): Record<string, string> {
  const real = env.MOBILE_DEVICE_XCRUN ?? findProgram('xcrun', { env, cwd }).path;
  if (!real) return {};
  const { platform, deviceId, name } = device;
  return {
    PATH: [builtFile('shims'), env.PATH].join(delimiter),
    MOBILE_DEVICE_XCRUN: real,
    MOBILE_DEVICE_NODE: process.execPath,
    // Apart from MOBILE_DEVICE_ID, which a nested Android wrapper replaces.
    MOBILE_DEVICE_SIMULATOR: JSON.stringify({ platform, deviceId, name }),
  };
}

/** The platforms that an enclosing wrapper already confines. */
export function confinedPlatforms(env: Environment): Platform[] {
  return [
    ...(env.MOBILE_DEVICE_GATE ? ['android' as const] : []),
    ...(env.MOBILE_DEVICE_SIMULATOR ? ['ios' as const] : []),
  ];
}
