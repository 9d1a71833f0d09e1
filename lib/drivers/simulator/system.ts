import { statSync } from 'node:fs';
import { DeviceLeaseError, unsupported } from '../../base/errors.js';
import { FOREVER_MS } from '../../base/time.js';
import type { DeviceAccess } from '../access.js';
import type { BeforeWriting, Place } from '../files.js';
import type { Host } from '../host.js';
import type { BiometricAction, Recording, Sensor, System } from '../system.js';
import { complaintOf } from '../tool.js';
import { useSensor } from './biometrics.js';
import { fetchSimulatorFile, putSimulatorFile } from './files.js';
import { findXcrun } from './simctl.js';
import { Simulator } from './simulator.js';

const CLIPBOARD_TIMEOUT_MS = 2 * 60_000;
/** The clipboard's tools take their encoding from the locale, which an agent or a CI job may lack. */
const UTF8 = { LC_ALL: 'en_US.UTF-8' };

export class SimulatorSystem implements System {
  readonly #host: Host;
  readonly #access: DeviceAccess;
  readonly #simulator: Simulator;

  constructor(host: Host, access: DeviceAccess) {
    this.#host = host;
    this.#access = access;
    this.#simulator = new Simulator(host, access);
  }

  async record(path: string, { stop, onStart, quality = 'high' }: Recording): Promise<void> {
    await this.#simulator.requireBooted();
    // An interrupt before the recording has started would leave no file.
    const interrupt = new AbortController();
    let said: string | undefined = '';
    const onOutput = (data: Buffer): void => {
      if (said === undefined) return;
      said += data;
      if (!said.includes('Recording started')) return;
      said = undefined;
      onStart();
      if (stop.aborted) interrupt.abort();
      stop.addEventListener('abort', () => interrupt.abort(), { once: true });
    };
    // simctl takes no bit rate. HEVC is its only way to a smaller file, though fewer browsers play it.
    const operands = ['recordVideo', `--codec=${quality === 'high' ? 'h264' : 'hevc'}`, '--force', path];
    await this.#simulator.act('io', operands, {
      timeoutMs: FOREVER_MS,
      interrupt: interrupt.signal,
      onOutput,
    });
    if (!statSync(path, { throwIfNoEntry: false })?.size)
      throw new DeviceLeaseError(
        'ACTION_FAILED',
        'simctl recorded nothing',
        'Check that the simulator is still running.',
      );
  }

  async readClipboard(): Promise<string> {
    return (await this.#simulator.ask('pbpaste', [], { env: UTF8 })).stdout;
  }

  async writeClipboard(text: string): Promise<void> {
    const options = { input: text, env: UTF8, timeoutMs: CLIPBOARD_TIMEOUT_MS };
    const isSet = async (): Promise<boolean> => (await this.readClipboard()).normalize() === text.normalize();
    await this.#simulator.act('pbcopy', [], options);
    if (await isSet()) return;
    // With Xcode 27, simctl reports success and sets nothing.
    await this.#access.confirm();
    const copy = ['devicectl', 'device', 'pasteboard', 'copy', '--device', this.#access.device.deviceId];
    const result = await this.#access.runTool(findXcrun(this.#host), copy, options);
    if (result.status === 0 && (await isSet())) return;
    throw new DeviceLeaseError(
      'ACTION_FAILED',
      `the clipboard did not take the text from simctl or devicectl${result.status === 0 ? '' : `: ${complaintOf(result)}`}`,
      'Try again. If it persists, run device-lease recover.',
    );
  }

  async isKeyboardShown(): Promise<boolean> {
    throw unsupported(
      "simctl knows nothing of a simulator's keyboard",
      'Press its return key with device-tap --key enter, or tap outside the field.',
    );
  }

  async hideKeyboard(): Promise<void> {
    await this.isKeyboardShown();
  }

  async shade(): Promise<void> {
    throw unsupported(
      'simctl cannot open or close Notification Centre',
      'Pull it down with device-tap 25%,0% --to 25%,70%, and close it with --key home.',
    );
  }

  biometric(sensor: Sensor, action: BiometricAction): Promise<void> {
    return useSensor(this.#simulator, sensor, action);
  }

  putFile(source: string, place: Partial<Place>, beforeWriting: BeforeWriting): Promise<string | null> {
    return putSimulatorFile(this.#simulator, this.#access, source, place, beforeWriting);
  }

  fetchFile(place: Place, write: (chunk: Uint8Array) => void): Promise<void> {
    return fetchSimulatorFile(this.#simulator, this.#access, place, write);
  }

  async reverse(devicePort: number, hostPort: number): Promise<void> {
    if (devicePort !== hostPort)
      throw unsupported(
        "a simulator shares the Mac's ports, so one cannot lead to another",
        `Have the app use localhost:${hostPort}.`,
      );
  }
}
