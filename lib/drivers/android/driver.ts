import {
  type Cleanup,
  type DeviceInfo,
  type FoundDevice,
  isForeign,
  withoutInstance,
} from '../../base/device.js';
import { DeviceLeaseError, errnoOf, hasCode } from '../../base/errors.js';
import type { Limit } from '../../base/time.js';
import type { ProcessId } from '../../processes/table.js';
import type { Apps } from '../apps.js';
import type { Controls } from '../controls.js';
import type { Finding, PlatformDriver } from '../driver.js';
import type { Fleet } from '../fleet.js';
import type { Host } from '../host.js';
import type { System } from '../system.js';
import { complaintOf, runTool } from '../tool.js';
import type { Warrant } from '../warrant.js';
import { listAvds } from './avds.js';
import { removeForwards, removeReverses } from './forwards.js';
import { identify, mergeSightings } from './identity.js';
import { restoreKeyboard } from './keyboard.js';
import { ifIdentified, labSightings, unreachableDevices, withNetworkDevices } from './lab.js';
import { absence, isAtAddress, locateAmong } from './locate.js';
import { findAdb } from './sdk.js';
import { AdbServer } from './server.js';
import { DeviceShell, SCRATCH_PREFIX } from './shell.js';

export class AndroidDriver implements PlatformDriver {
  readonly #host: Host;

  constructor(host: Host) {
    this.#host = host;
  }

  async list(): Promise<FoundDevice[]> {
    // What runs can be lent even if the emulator's own program is broken.
    const listing = listAvds(this.#host).catch(() => []);
    const attached = await this.#attached();
    const running = new Set(attached.map(({ device }) => withoutInstance(device.key)));
    return [...attached, ...(await listing).filter(({ device }) => !running.has(device.key))];
  }

  async locate(device: DeviceInfo, patience?: Limit): Promise<DeviceInfo> {
    const host = this.#host;
    const server = new AdbServer(host, device.server);
    try {
      if (isForeign(device, host.name))
        throw absence(device, `is attached to ${device.host}, and out of this host's reach`);
      if (await isAtAddress(server, device, undefined, patience)) return device;
      return (await locateAmong(server, host, device, await server.devices())).device;
    } catch (error) {
      // A phone may be on another of the lab's servers by now, or need to be connected to again.
      const mayHaveMoved = device.kind === 'phone' && (host.config.lab || isForeign(device, host.name));
      const others = mayHaveMoved ? await this.#attached().catch(() => []) : [];
      const moved = others.find((each) => each.device.key === device.key);
      if (moved) return moved.device;
      throw error;
    }
  }

  async #attached(): Promise<FoundDevice[]> {
    const host = this.#host;
    const server = new AdbServer(host);
    const lab = labSightings(host);
    const entries = await withNetworkDevices(server, host).catch((error: unknown) => {
      // The lab's own servers need no adb here.
      if (hasCode(error, 'TOOL_NOT_FOUND') && host.config.lab?.servers?.length) return [];
      throw error;
    });
    const own = await Promise.all(
      entries.map(async (entry) => {
        const sighting = await identify(server, host, entry, entries);
        return host.config.lab?.devices?.includes(entry.serial) ? ifIdentified(sighting, host) : sighting;
      }),
    );
    const { sightings, faults } = await lab;
    const merged = mergeSightings([...own, ...sightings]).map(({ device, status, problem }) => ({
      device,
      status,
      problem,
    }));
    return [...merged, ...faults, ...unreachableDevices(host, own)];
  }

  async checkAddress(device: DeviceInfo): Promise<void> {
    const server = new AdbServer(this.#host, device.server);
    if (await isAtAddress(server, device)) return;
    const entries = await server.devices({ mayStart: false });
    await locateAmong(
      server,
      this.#host,
      device,
      entries.filter(({ serial }) => serial === device.deviceId),
    );
  }

  async cleanUp(
    device: DeviceInfo,
    cleanup: Cleanup,
    signal: AbortSignal,
    launched?: ProcessId,
  ): Promise<void> {
    if (cleanup.kind === 'remove')
      return (await import('./emulator.js')).stopEmulator(this.#host, device, launched, signal);
    if (cleanup.kind === 'keyboard' || cleanup.kind === 'files') {
      const access = {
        device: await this.locate(device),
        signal,
        confirm: async () => {},
        relocate: async () => {},
      };
      const shell = new DeviceShell(this.#host, access);
      return cleanup.kind === 'keyboard'
        ? restoreKeyboard(shell, cleanup)
        : void (await shell.act(`rm -f ${SCRATCH_PREFIX}*`));
    }
    // Forwards are in one host's server, where no other reaches.
    if (isForeign(device, this.#host.name)) {
      if (cleanup.kind === 'reverses') await this.cleanUp(await this.locate(device), cleanup, signal);
      return;
    }
    const server = new AdbServer(this.#host, device.server);
    const transport = { serial: device.deviceId };
    // Both kinds go with a device that goes away. One that only hangs keeps them, and forwards need no answer.
    const fault = await this.checkAddress(device).catch((error: unknown) => error);
    const entries = await server.devices({ mayStart: false }).catch((error: Error) => {
      if (errnoOf(error.cause) === 'ECONNREFUSED') return [];
      throw error;
    });
    if (
      hasCode(fault, 'REFUSED') ||
      !entries.some(({ serial, state }) => serial === device.deviceId && state === 'device')
    )
      return;
    if (cleanup.kind === 'forwards') return removeForwards(server, transport);
    if (fault) throw fault;
    await removeReverses(server, transport);
  }

  async fleet(): Promise<Fleet> {
    return new (await import('./fleet.js')).AndroidFleet(this.#host, this);
  }

  async apps(warrant: Warrant): Promise<Apps> {
    return new (await import('./apps.js')).AndroidApps(this.#host, warrant);
  }

  async system(warrant: Warrant): Promise<System> {
    return new (await import('./system.js')).AndroidSystem(this.#host, warrant);
  }

  async controls(warrant: Warrant): Promise<Controls> {
    return new (await import('./controls.js')).AndroidControls(this.#host, warrant);
  }

  async checkTools(): Promise<Finding[]> {
    const adb = findAdb(this.#host);
    const result = await runTool(adb, ['version'], this.#host, { timeoutMs: 5000 });
    const protocol = /version 1\.0\.(\d+)/.exec(result.stdout)?.[1];
    if (!protocol) {
      throw new DeviceLeaseError(
        'TOOL_FAILED',
        `${adb} does not run: ${complaintOf(result)}`,
        'Install it again.',
      );
    }
    const version = /^Version (\S+)/m.exec(result.stdout)?.[1] ?? `1.0.${protocol}`;
    return [
      { check: 'adb', status: 'ok', message: `${adb}, version ${version}` },
      await this.#checkServer(protocol),
    ];
  }

  async #checkServer(clientProtocol: string): Promise<Finding> {
    const server = new AdbServer(this.#host);
    const check = 'adb server';
    try {
      const protocol = Number.parseInt(await server.query('host:version'), 16);
      if (protocol === Number(clientProtocol))
        return { check, status: 'ok', message: `answers at ${server.address}` };
      return {
        check,
        status: 'warning',
        message: `speaks protocol ${protocol} and this adb ${clientProtocol}, so each keeps killing the other's server`,
        fix: 'Use one version of the platform tools everywhere on this machine.',
      };
    } catch (error) {
      const { message, hint } = server.explain(error);
      return { check, status: 'problem', message, fix: hint };
    }
  }
}
