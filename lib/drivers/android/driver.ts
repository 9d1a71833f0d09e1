import { ignoring } from '../../base/debug.js';
import {
  type DeviceInfo,
  type FoundDevice,
  type FoundReservation,
  isForeign,
  type ReservationText,
} from '../../base/device.js';
import { DeviceLeaseError, hasCode, messageOf, throwIfAborted } from '../../base/errors.js';
import { avdPrefixIn } from '../../base/pool-prefix.js';
import { findSameDevice } from '../../base/same-device.js';
import type { DeviceAccess, UpkeepAccess } from '../access.js';
import type { Apps, CrashFeed, Since } from '../apps.js';
import type { ControlOptions, Controls } from '../controls.js';
import type { Boot, Finding, MetroRoute, PlatformDriver } from '../driver.js';
import type { Fleet } from '../fleet.js';
import type { Host } from '../host.js';
import { ANSWER_MS, type DeviceProbes, QUICK_ANSWER_MS, withProbes } from '../probes.js';
import type { Settings } from '../settings.js';
import type { System } from '../system.js';
import { complaintOf, runTool } from '../tool.js';
import type { UndoTable } from '../undo.js';
import { identifyWithProbes, type ListedAdbDevice, propertyIn } from './adb/identity.js';
import { ifIdentified, labSightings, unreachableDevices, withNetworkDevices } from './adb/lab.js';
import { askAtAddress, BOOT_FACTS, bootIn, deviceAwayError, locateAmong } from './adb/locate.js';
import { mergeSightings } from './adb/merge.js';
import { removingLine, reservationsIn, reservingLine, wasKept } from './adb/reservations.js';
import { AdbServer } from './adb/server.js';
import { DeviceShell } from './adb/shell.js';
import { listAvds } from './emulator/avds.js';
import { findAdb } from './emulator/sdk.js';
import { freeSlot } from './screen/helper/resident.js';

export class AndroidDriver implements PlatformDriver {
  readonly #host: Host;

  constructor(host: Host) {
    this.#host = host;
  }

  async list(probes?: DeviceProbes): Promise<FoundDevice[]> {
    if (!probes) return withProbes(QUICK_ANSWER_MS, (own) => this.list(own));
    const poolPrefix = avdPrefixIn(this.#host.env);
    const listing = listAvds(this.#host).catch((error: unknown) => {
      // What runs can be lent even if the emulator's own program is broken.
      this.#host.notify(`stopped emulators cannot be listed: ${messageOf(error)}`);
      return [];
    });
    const attached = await this.#attached(probes);
    const running = new Set(
      attached.flatMap(({ device }) => (device.kind === 'emulator' ? device.name : [])),
    );
    const found = [...attached, ...(await listing).filter(({ device }) => !running.has(device.name))];
    return found.map((each) =>
      poolPrefix && each.device.kind === 'emulator'
        ? { ...each, device: { ...each.device, poolPrefix } }
        : each,
    );
  }

  async locate(device: DeviceInfo, signal?: AbortSignal): Promise<DeviceInfo> {
    const host = this.#host;
    const server = new AdbServer(host, device.server);
    try {
      if (isForeign(device, host.name))
        throw deviceAwayError(device, `is attached to ${device.host}, and out of this host's reach`);
      const presence = await askAtAddress(server, device, signal);
      if (presence === 'there') return device;
      return (await locateAmong(server, host, device, await server.devices(), { presence, signal })).device;
    } catch (error) {
      throwIfAborted(signal);
      // A phone may be on another of the lab's servers by now, or need to be connected to again.
      const mayHaveMoved = device.kind === 'phone' && (host.config.lab || isForeign(device, host.name));
      const others = mayHaveMoved
        ? await withProbes(ANSWER_MS, (probes) => this.#attached(probes)).catch(
            ignoring('looking for a phone'),
          )
        : [];
      const found = findSameDevice(device, others ?? []);
      const moved = found && { ...found.device, key: device.key };
      if (moved && !(await host.isAnothersPhone?.(moved))) return moved;
      throw error;
    }
  }

  async #attached(probes: DeviceProbes): Promise<FoundDevice[]> {
    const host = this.#host;
    const server = new AdbServer(host);
    const ownSightings = async (): Promise<ListedAdbDevice[]> => {
      const entries = await withNetworkDevices(server, host, probes).catch((error: unknown) => {
        // The lab's own servers need no adb here.
        if (hasCode(error, 'TOOL_NOT_FOUND') && host.config.lab?.servers?.length) return [];
        throw error;
      });
      return Promise.all(
        entries.map(async (entry) => {
          const sighting = await identifyWithProbes(entry, { server, host, entries }, probes);
          return host.config.lab?.devices?.includes(entry.serial) ? ifIdentified(sighting, host) : sighting;
        }),
      );
    };
    const [own, { sightings, faults }] = await Promise.all([ownSightings(), labSightings(host, probes)]);
    const merged = mergeSightings([...own, ...sightings]).map(({ entry: _, ...found }) => found);
    return [...merged, ...faults, ...unreachableDevices(host, own, probes)];
  }

  async checkAddress(device: DeviceInfo, signal?: AbortSignal, onBoot?: (boot: Boot) => void): Promise<void> {
    const server = new AdbServer(this.#host, device.server);
    const presence = await askAtAddress(server, device, signal, undefined, onBoot);
    if (presence === 'there') return;
    const entries = (await server.devices({ mayStart: false })).filter(
      ({ serial }) => serial === device.deviceId,
    );
    await locateAmong(server, this.#host, device, entries, { presence, signal });
  }

  async followCrashes(access: DeviceAccess, since: Since): Promise<CrashFeed> {
    const { followCrashes } = await import('./apps/crashes.js');
    return followCrashes(new DeviceShell(this.#host, access), since, access.device.api);
  }

  /** A restart of Android alone keeps the kernel's id, and starts another system_server. */
  async bootMark(access: DeviceAccess): Promise<string> {
    await this.locate(access.device, access.signal);
    const line = `${BOOT_FACTS}; echo "[system]: [$(pidof system_server 2>/dev/null)]"`;
    const { text } = await new DeviceShell(this.#host, access).ask(line);
    // A child has its parent's name for a moment after the fork.
    const pids = propertyIn(text, 'system')
      .match(/^[\d ]+$/)?.[0]
      .trim()
      .split(/ +/)
      .map(Number);
    return `${bootIn(text).id} ${pids ? Math.min(...pids) : ''}`.trim();
  }

  async reserve(
    device: DeviceInfo,
    text: ReservationText,
    signal: AbortSignal = new AbortController().signal,
  ): Promise<{ found: FoundReservation[]; wasKept: boolean }> {
    const relocate = async (): Promise<void> => {
      access.device = await this.locate(access.device, signal);
    };
    const access = { device, signal, confirm: async (): Promise<void> => {}, relocate };
    const answer = (await new DeviceShell(this.#host, access).ask(reservingLine(text), ANSWER_MS)).text;
    return { found: reservationsIn(answer, device), wasKept: wasKept(answer) };
  }

  async unreserve(device: DeviceInfo, ids: string[], signal: AbortSignal): Promise<void> {
    // No other device has files of these names, so the device need not prove who it is.
    const server = new AdbServer(this.#host, device.server);
    await server.run({ serial: device.deviceId }, removingLine(ids), { timeoutMs: ANSWER_MS, signal });
  }

  async undoTable(): Promise<UndoTable> {
    return (await import('./undo.js')).androidUndoTable(this.#host, this);
  }

  async keepUp(access: UpkeepAccess): Promise<void> {
    return (await import('./upkeep.js')).keepUp(this.#host, access);
  }

  stopHelper(access: DeviceAccess): Promise<void> {
    return freeSlot(access, new DeviceShell(this.#host, access));
  }

  async fleet(): Promise<Fleet> {
    return new (await import('./emulator/fleet.js')).AndroidFleet(this.#host, this);
  }

  async apps(access: DeviceAccess): Promise<Apps> {
    return new (await import('./apps/apps.js')).AndroidApps(this.#host, access);
  }

  async pointAtMetro(access: DeviceAccess, port: number, host?: string): Promise<MetroRoute> {
    return (await import('./apps/metro.js')).reverseToMetro(this.#host, access, port, host);
  }

  async system(access: DeviceAccess): Promise<System> {
    return new (await import('./system.js')).AndroidSystem(this.#host, access);
  }

  async settings(access: DeviceAccess): Promise<Settings> {
    return new (await import('./settings/settings.js')).AndroidSettings(
      new DeviceShell(this.#host, access),
      access.device,
    );
  }

  async controls(access: DeviceAccess, options: ControlOptions = {}): Promise<Controls> {
    return new (await import('./screen/controls.js')).AndroidControls(this.#host, access, options);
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
