import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describeDevice } from '../../base/device.js';
import { DeviceLeaseError } from '../../base/errors.js';
import { inScratchFolder } from '../../base/files.js';
import type { DeviceAccess } from '../access.js';
import type { Host } from '../host.js';
import { pngIn } from '../png.js';
import { findXcrun } from '../simulator/simctl.js';
import { listIphones } from './device-list.js';
import { type DevicectlCall, devicectl } from './devicectl.js';
import { explainFailure } from './failures.js';

const TIMEOUT_MS = 2 * 60_000;

interface Options extends Partial<Omit<DevicectlCall, 'command'>> {
  /** A reason that is no failure to the caller. */
  tolerate?: RegExp;
}

type IphoneAccess = Pick<DeviceAccess, 'device' | 'signal' | 'confirm' | 'runTool'>;

/** `devicectl device`, for the leased phone only. */
export class Iphone {
  readonly #host: Host;
  readonly #access: IphoneAccess;

  constructor(host: Host, access: IphoneAccess) {
    this.#host = host;
    this.#access = access;
  }

  /** Runs a devicectl command that only reads. */
  async ask<T>(command: string, { flags = [], tolerate, ...options }: Options = {}): Promise<Partial<T>> {
    const { device } = this.#access;
    const answer = await devicectl<T>(
      (args, timeoutMs) => this.#access.runTool(findXcrun(this.#host), args, { timeoutMs }),
      {
        command: `device ${command}`,
        flags: ['--device', device.deviceId, ...flags],
        timeoutMs: TIMEOUT_MS,
        ...options,
      },
    );
    if (!('reasons' in answer)) return answer.result;
    if (answer.reasons.some((reason) => tolerate?.test(reason))) return {};
    throw explainFailure(device, command, answer.reasons);
  }

  /** For one that changes the phone: the lease is confirmed just before. */
  async act<T>(command: string, options?: Options): Promise<Partial<T>> {
    await this.#access.confirm();
    return this.ask<T>(command, options);
  }

  async requireConnected(): Promise<void> {
    const { device, signal } = this.#access;
    const found = (await listIphones(this.#host, signal)).find((each) => each.device.key === device.key);
    if (found?.status === 'running') return;
    throw new DeviceLeaseError(
      'DEVICE_NOT_FOUND',
      `the leased ${describeDevice(device)} ${found?.problem ?? 'is no longer known to this Mac'}`,
      'Bring it back, or device-lease release lets you acquire another.',
      { retryable: true },
    );
  }

  /** Throws `UNSUPPORTED_CAPABILITY` before Xcode 27. */
  screenshot(): Promise<Buffer> {
    return inScratchFolder(async (folder) => {
      const path = join(folder, 'screen.png');
      await this.ask('capture screenshot', { flags: ['--destination', path] });
      return pngIn(readFileSync(path));
    });
  }
}
