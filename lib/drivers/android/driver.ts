import { type Cleanup, type DeviceInfo, type FoundDevice, withoutInstance } from '../../base/device.js';
import { DeviceLeaseError, hasCode } from '../../base/errors.js';
import type { ProcessId } from '../../processes/table.js';
import type { Apps, System } from '../apps.js';
import type { Controls } from '../controls.js';
import type { Driver, Finding, Host } from '../driver.js';
import type { Fleet } from '../fleet.js';
import { complaintOf, runTool } from '../tool.js';
import type { Warrant } from '../warrant.js';
import { listAvds } from './avds.js';
import { removeForwards, removeReverses } from './forwards.js';
import { identify, mergeSightings } from './identity.js';
import { restoreKeyboard } from './keyboard.js';
import { isAtAddress, locateAmong } from './locate.js';
import { findAdb } from './sdk.js';
import { AdbServer } from './server.js';
import { DeviceShell, SCRATCH_PREFIX } from './shell.js';

export class AndroidDriver implements Driver {
  readonly platform = 'android';
  readonly #host: Host;

  constructor(host: Host) {
    this.#host = host;
  }

  async list(): Promise<FoundDevice[]> {
    // What runs can be lent even if the emulator's own program is broken.
    const listing = listAvds(this.#host).catch(() => []);
    const server = new AdbServer(this.#host);
    const entries = await server.devices();
    const sightings = await Promise.all(entries.map((entry) => identify(server, this.#host, entry, entries)));
    const attached = mergeSightings(sightings).map(({ device, status, problem }) => ({
      device,
      status,
      problem,
    }));
    const running = new Set(attached.map(({ device }) => withoutInstance(device.key)));
    return [...attached, ...(await listing).filter(({ device }) => !running.has(device.key))];
  }

  async locate(device: DeviceInfo): Promise<DeviceInfo> {
    const server = new AdbServer(this.#host, device.server);
    if (await isAtAddress(server, device)) return device;
    return (await locateAmong(server, this.#host, device, await server.devices())).device;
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
    if (cleanup.kind === 'remove') return (await this.fleet()).shutDown(device, launched, signal);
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
    const server = new AdbServer(this.#host, device.server);
    const transport = { serial: device.deviceId };
    // Both kinds go with a device that goes away. One that only hangs keeps them, and forwards need no answer.
    const fault = await this.checkAddress(device).catch((error: unknown) => error);
    const entries = await server.devices({ mayStart: false }).catch(() => []);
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
