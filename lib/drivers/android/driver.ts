import type { Cleanup, DeviceInfo, FoundDevice } from '../../base/device.js';
import { DeviceLeaseError, hasCode } from '../../base/errors.js';
import type { Controls } from '../controls.js';
import type { Driver, Finding, Host } from '../driver.js';
import { complaintOf, runTool } from '../tool.js';
import type { Warrant } from '../warrant.js';
import { removeForwards, removeReverses } from './forwards.js';
import { identify, mergeSightings } from './identity.js';
import { restoreKeyboard } from './keyboard.js';
import { isAtAddress, locateAmong } from './locate.js';
import { findAdb } from './sdk.js';
import { AdbServer } from './server.js';
import { DeviceShell } from './shell.js';

export class AndroidDriver implements Driver {
  readonly platform = 'android';
  readonly #host: Host;

  constructor(host: Host) {
    this.#host = host;
  }

  async list(): Promise<FoundDevice[]> {
    const server = new AdbServer(this.#host);
    const entries = await server.devices();
    const sightings = await Promise.all(entries.map((entry) => identify(server, this.#host, entry, entries)));
    return mergeSightings(sightings).map(({ device, status, problem }) => ({ device, status, problem }));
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

  boot(device: DeviceInfo): Promise<DeviceInfo> {
    return this.locate(device);
  }

  async cleanUp(device: DeviceInfo, cleanup: Cleanup, signal: AbortSignal): Promise<void> {
    if (cleanup.kind === 'keyboard') {
      const access = {
        device: await this.locate(device),
        signal,
        confirm: async () => {},
        relocate: async () => {},
      };
      return restoreKeyboard(new DeviceShell(this.#host, access), cleanup);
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
