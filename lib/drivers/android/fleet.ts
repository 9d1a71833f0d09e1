import { type DeviceInfo, describeDevice } from '../../base/device.js';
import { DeviceLeaseError, hasCode } from '../../base/errors.js';
import { quote } from '../../base/text.js';
import { formatDuration, holdsWithin, parseDuration, sleep } from '../../base/time.js';
import type { PoolConfig } from '../../config/config.js';
import { lookUp, type ProcessId } from '../../processes/table.js';
import type { Driver } from '../driver.js';
import type { BootWarrant, Fleet, Recovery } from '../fleet.js';
import type { Host } from '../host.js';
import { avdStamp, createAvd, deleteAvd } from './avds.js';
import { announce, ownsConsole } from './console.js';
import { complaintIn, killEmulator, launchEmulator, logFile, stopEmulator } from './emulator.js';
import { identify, isLeasedDevice } from './identity.js';
import { AdbServer, hostRequest, send } from './server.js';
import { DeviceShell } from './shell.js';
import { readToEnd } from './wire.js';

const POLL_MS = 250;
const PROGRESS_MS = 15_000;
const RECONNECT_MS = 5000;
const GOING_DOWN_MS = 30_000;
const READY_QUERY =
  "echo anim=$(getprop init.svc.bootanim); service list | grep -E '[[:space:]](activity|package|window):'";

export class AndroidFleet implements Fleet {
  readonly #host: Host;
  readonly #driver: Driver;

  constructor(host: Host, driver: Driver) {
    this.#host = host;
    this.#driver = driver;
  }

  async boot(warrant: BootWarrant): Promise<DeviceInfo> {
    const launched = await warrant.launched();
    if (launched) return this.#awaitReady(warrant, launched);
    const { kind, isFresh } = warrant.device;
    const isThere =
      !isFresh &&
      ((await this.#follow(warrant, kind === 'phone')) || (await ownsConsole(this.#host, warrant.device)));
    return isThere ? this.#awaitReady(warrant, undefined) : this.#launch(warrant, false);
  }

  async recover(warrant: BootWarrant, reboot: boolean): Promise<{ device: DeviceInfo; how: Recovery }> {
    const answers = (): Promise<boolean> => this.#follow(warrant, false);
    const launched = await warrant.launched();
    let how: Recovery | undefined = (await answers()) ? 'nothing' : undefined;
    if (
      !how &&
      (await this.#reconnect(warrant)) &&
      (await holdsWithin(RECONNECT_MS, answers, warrant.signal))
    )
      how = 'reconnected';
    if (how && reboot) {
      await warrant.confirm();
      await new DeviceShell(this.#host, warrant)
        .open('reboot:', { timeoutMs: GOING_DOWN_MS }, readToEnd)
        .catch(() => {});
      await holdsWithin(
        GOING_DOWN_MS,
        async () => typeof (await this.#readiness(warrant.device)) === 'string',
        warrant.signal,
      );
    }
    if (how) return { device: await this.#awaitReady(warrant, launched), how: reboot ? 'rebooted' : how };
    if (warrant.device.kind === 'phone') {
      const hint = 'Plug it in again, or hold its power button. The lease is kept.';
      throw new DeviceLeaseError(
        'DEVICE_NOT_FOUND',
        `${describeDevice(warrant.device)} takes no commands, so not a reboot either`,
        hint,
      );
    }
    await warrant.confirm();
    await stopEmulator(this.#host, warrant.device, launched, warrant.signal);
    // Its snapshot may be of the wedged state.
    return { device: await this.#launch(warrant, true), how: 'restarted' };
  }

  async shutDown(warrant: BootWarrant): Promise<void> {
    // It takes a while to exit. If we are cut off meanwhile, the next holder must not get it half gone.
    await warrant.addCleanup({ kind: 'remove' });
    await stopEmulator(this.#host, warrant.device, await warrant.launched(), warrant.signal);
  }

  create(name: string, pool: PoolConfig, signal?: AbortSignal): Promise<void> {
    return createAvd(this.#host, name, pool, signal);
  }

  stampOf({ name }: DeviceInfo): string {
    return avdStamp(this.#host, name);
  }

  delete(warrant: BootWarrant): Promise<void> {
    return deleteAvd(this.#host, warrant);
  }

  /** Whether the device answers anywhere. If so, the warrant has its address. */
  async #follow(warrant: BootWarrant, mustAnswer: boolean): Promise<boolean> {
    try {
      if ((await this.#driver.locate(warrant.device)).deviceId !== warrant.device.deviceId)
        await warrant.relocate();
      return true;
    } catch (error) {
      if (mustAnswer || !hasCode(error, 'DEVICE_NOT_FOUND', 'REFUSED')) throw error;
      return false;
    }
  }

  /** For this one connection, and only if nothing says that it is another device's by now. */
  async #reconnect(warrant: BootWarrant): Promise<boolean> {
    const { device } = warrant;
    const isOurs =
      device.kind === 'emulator'
        ? await ownsConsole(this.#host, device)
        : !hasCode(await this.#driver.checkAddress(device).catch((error: unknown) => error), 'REFUSED');
    if (!isOurs) return false;
    await warrant.confirm();
    const request = hostRequest({ serial: device.deviceId }, 'reconnect');
    const server = new AdbServer(this.#host, device.server);
    // It is refused for a device that the server does not list, which may be on its way back.
    await server.exchange({ timeoutMs: RECONNECT_MS }, (socket) => send(socket, request)).catch(() => {});
    return true;
  }

  async #launch(warrant: BootWarrant, isCold: boolean): Promise<DeviceInfo> {
    const launched = await launchEmulator(this.#host, warrant, isCold);
    this.#host.notify(`booting ${describeDevice(warrant.device)}`);
    const device = await this.#awaitReady(warrant, launched);
    // The menu key dismisses a lock screen that has no PIN.
    await new DeviceShell(this.#host, { ...warrant, device }).act('input keyevent 82');
    return device;
  }

  async #awaitReady(warrant: BootWarrant, launched: ProcessId | undefined): Promise<DeviceInfo> {
    const limitMs = parseDuration(warrant.pool.bootTimeout ?? '5m', 'pool.bootTimeout');
    const startedAt = Date.now();
    const failure = (what: string): DeviceLeaseError =>
      new DeviceLeaseError(
        'BOOT_FAILED',
        `${warrant.device.name} ${what}${launched ? `: ${complaintIn(logFile(warrant))}` : ''}`,
        launched ? `The emulator's log is ${quote(logFile(warrant))}.` : 'Try device-lease recover --reboot.',
      );
    for (let reports = 1; ; await sleep(POLL_MS, warrant.signal)) {
      const readiness = await this.#readiness(warrant.device);
      if (typeof readiness !== 'string') return readiness;
      if (launched && !lookUp(launched)) throw failure('did not boot');
      const elapsedMs = Date.now() - startedAt;
      if (elapsedMs > limitMs) {
        if (launched) await killEmulator(launched);
        throw failure(`was not ready in ${formatDuration(limitMs)} (${readiness})`);
      }
      if (elapsedMs > reports * PROGRESS_MS)
        this.#host.notify(
          `${warrant.device.name} after ${formatDuration(PROGRESS_MS * reports++)}: ${readiness}`,
        );
    }
  }

  /** The device once it can be used, and until then what it is waiting for. `wait-for-device` returns far earlier. */
  async #readiness(device: DeviceInfo): Promise<DeviceInfo | string> {
    const server = new AdbServer(this.#host, device.server);
    const entries = await server.devices().catch(() => []);
    const entry = entries.find(({ serial }) => serial === device.deviceId);
    if (!entry) await announce(server, device.deviceId);
    const seen = entry && (await identify(server, this.#host, entry, entries));
    if (!seen || !isLeasedDevice(device, seen.device)) return 'adb does not see it yet';
    if (seen.status !== 'running') return 'Android is starting';
    const answer = String(await server.run(seen.entry, READY_QUERY, { timeoutMs: 5000 }).catch(() => ''));
    if (!/^anim=(stopped)?\s*$/m.test(answer)) return 'the boot animation is running';
    const isServing = ['activity', 'package', 'window'].every((name) => answer.includes(`${name}:`));
    return isServing ? { ...device, ...seen.device, key: device.key } : 'its services are starting';
  }
}
