import { type DeviceInfo, describeDevice, type FoundDevice } from '../../base/device.js';
import { DeviceLeaseError, messageOf, throwIfAborted } from '../../base/errors.js';
import { findProgram } from '../../base/programs.js';
import type { DeviceAccess } from '../access.js';
import type { Apps } from '../apps.js';
import type { Controls } from '../controls.js';
import type { Finding, MetroRoute, PlatformDriver, WantsIphones } from '../driver.js';
import type { Fleet } from '../fleet.js';
import type { Host } from '../host.js';
import type { DeviceProbes } from '../probes.js';
import type { Settings } from '../settings.js';
import type { System } from '../system.js';
import { runTool } from '../tool.js';
import { tellOfDoubt, tellOfRemoval, type UndoTable, type UndoTarget } from '../undo.js';
import {
  axeVersion,
  isOlder,
  OLDEST_FOR_XCODE_27,
  type RunTool,
  UPDATE_AXE,
  WANTED_AXE,
} from './axe-version.js';
import { findXcrun, listSimulators } from './simctl.js';
import type { SimulatorAccess } from './simulator.js';

const VERSION_TIMEOUT_MS = 60_000;

export class IosDriver implements PlatformDriver {
  readonly #host: Host;

  constructor(host: Host) {
    this.#host = host;
  }

  async list(probes?: DeviceProbes, wanted: WantsIphones = true): Promise<FoundDevice[]> {
    findXcrun(this.#host);
    const simulators = listSimulators(this.#host, probes?.signal);
    const iphones = async (): Promise<FoundDevice[]> =>
      (typeof wanted === 'boolean' ? wanted : await wanted(await simulators))
        ? (await import('../iphone/device-list.js')).listIphonesOrNone(this.#host, probes?.signal)
        : [];
    return (await Promise.all([simulators, iphones()])).flat();
  }

  /** A UDID is never reused, so it is both the address and the identity. */
  async locate(device: DeviceInfo): Promise<DeviceInfo> {
    return device;
  }

  async checkAddress(): Promise<void> {}

  async bootMark({ device, signal }: DeviceAccess): Promise<string> {
    const all = await listSimulators(this.#host, signal);
    const found = all.find((each) => each.device.deviceId === device.deviceId);
    if (found?.status === 'running') return found.bootedAt ?? '';
    throw new DeviceLeaseError(
      'DEVICE_NOT_FOUND',
      `the leased ${describeDevice(device)} is not running`,
      'Start it with: device-lease boot',
      { retryable: true },
    );
  }

  async undoTable(): Promise<UndoTable> {
    const host = this.#host;
    const accessFor = ({ device, signal }: UndoTarget): SimulatorAccess => ({
      ...{ device, signal, confirm: async () => {} },
      runTool: (path, args, options) => runTool(path, args, host, { ...options, signal }),
    });
    let listing: Promise<FoundDevice[]> | undefined;
    const isRunning = async ({ device, signal }: UndoTarget): Promise<boolean> => {
      listing ??= listSimulators(host, signal);
      return (await listing).some((each) => each.device.key === device.key && each.status === 'running');
    };
    const leftoversOn = async (target: UndoTarget) =>
      new (await import('./hand-over/leftovers.js')).SimulatorLeftovers(host, accessFor(target));
    return {
      metro: async (_, { device, signal }) =>
        (await import('./metro.js')).clearMetroLocation(host, device, signal),
      // A throw-away simulator is found by its key, since a crash may have come before its UDID was known.
      async remove(_, { device: { key }, signal }) {
        const { discard } = await import('./fleet.js');
        for (const { device } of await listSimulators(host))
          if (device.key === key && device.isFresh) await discard(host, device, signal);
      },
      async leftovers(brought, target) {
        if (!(await isRunning(target))) return 'after-boot';
        tellOfRemoval(host, target.device, await (await leftoversOn(target)).remove(brought));
        return undefined;
      },
      async apps({ baseline }, target) {
        const survey = (await leftoversOn(target)).atEnd(baseline, await isRunning(target));
        return survey.catch((error: unknown) => {
          throwIfAborted(target.signal);
          return tellOfDoubt(host, target.device, messageOf(error));
        });
      },
      settings: async ({ before }, target) => {
        if (!(await isRunning(target))) return 'after-boot';
        const settings = await this.settings(accessFor(target));
        await (await import('../settings.js')).putBack(settings, before, target.signal);
        return undefined;
      },
    };
  }

  async settings(access: SimulatorAccess): Promise<Settings> {
    return new (await import('./settings.js')).SimulatorSettings(this.#host, access);
  }

  async fleet(): Promise<Fleet> {
    return new (await import('./fleet.js')).SimulatorFleet(this.#host);
  }

  async apps(access: DeviceAccess): Promise<Apps> {
    return new (await import('./apps.js')).SimulatorApps(this.#host, access);
  }

  async pointAtMetro(access: DeviceAccess, port: number): Promise<MetroRoute> {
    await (await import('./metro.js')).setMetroLocation(this.#host, access, port);
    return {};
  }

  async system(access: DeviceAccess): Promise<System> {
    return new (await import('./system.js')).SimulatorSystem(this.#host, access);
  }

  async controls(access: DeviceAccess): Promise<Controls> {
    return new (await import('./controls.js')).SimulatorControls(this.#host, access);
  }

  async checkTools(): Promise<Finding[]> {
    return [{ check: 'xcrun', status: 'ok', message: findXcrun(this.#host) }, await this.#checkInput()];
  }

  async #checkInput(): Promise<Finding> {
    const check = 'ios input';
    const axe = findProgram('axe', this.#host).path;
    const path = axe ?? findProgram('idb', this.#host).path;
    if (!path) {
      const message = 'neither AXe nor idb was found, which device-ui and device-tap need';
      return { check, status: 'warning', message, fix: 'brew install cameroncooke/axe/axe' };
    }
    const { outdatedAxe, outdatedIdb } = await import('./outdated-tools.js');
    const run: RunTool = (program, args) =>
      runTool(program, args, this.#host, { timeoutMs: VERSION_TIMEOUT_MS });
    const version = axe && (await axeVersion(axe, run));
    let outdated = await (axe ? outdatedAxe(version, this.#host, run) : outdatedIdb(this.#host, run));
    if (version && isOlder(version, WANTED_AXE))
      outdated ??= { tool: `AXe ${version}`, lack: "does not list a tab bar's tabs", fix: UPDATE_AXE };
    if (outdated) {
      const { tool, lack, fix } = outdated;
      return {
        check,
        status: 'warning',
        message: `${path} ${axe ? 'is' : 'uses'} ${tool}, which ${lack}`,
        fix,
      };
    }
    const told = version ?? `no version given; ${OLDEST_FOR_XCODE_27} is needed`;
    return { check, status: 'ok', message: axe ? `${axe} (${told})` : path };
  }
}
