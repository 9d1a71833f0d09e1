import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import type { Duplex } from 'node:stream';
import { setTimeout as delay } from 'node:timers/promises';
import { quoteCommand } from '../../base/text.js';
import { type Listener, listen, somePort } from '../listener.js';
import { SAMPLE_APP_ID } from '../screen/sample-app.js';
import { VirtualScreen } from '../screen/screen.js';
import { type Adbd, type Dial, serveAdbd } from './adb/adbd.js';
import { featuresAt } from './adb/features.js';
import { PhonePorts } from './adb/ports.js';
import { DEVICE_FOLDERS, hostPath, type PhoneCommand, serveShell } from './adb/shell.js';
import { frame } from './adb/smart-socket.js';
import { serveSync } from './adb/sync.js';
import { systemCommands } from './commands.js';
import { VirtualConsole } from './console.js';
import { type Costs, MODELLED_COSTS, NO_COSTS, spend } from './costs.js';
import { type CrashKind, crashApp } from './crashes.js';
import { DeviceState, factorySettings } from './device-state.js';
import { Instrumentations } from './instrumentations.js';
import { Logd, type LogOptions } from './logcat.js';
import { Packages } from './packages.js';
import { Region } from './region.js';
import { Automation } from './screen/automation.js';
import { Display } from './screen/display.js';
import { VirtualHelper } from './screen/helper/helper.js';
import { Keyboards } from './screen/keyboards.js';

export interface PhoneOptions {
  /** The AVD's name, or a physical phone's model. */
  name: string;
  /** Makes it a physical phone with this `ro.serialno`, attached over the network. */
  serialNumber?: string;
  /** What its kernel calls this boot. Equal ones are one phone, and `''` gives none. Default: from its name and serial. */
  bootId?: string;
  os?: string;
  api?: number;
  /** An emulator's console port; adb uses the next one. Default: a free one. */
  port?: number;
  /** Nothing listens on the console port, as with an emulator that is not the SDK's. */
  withoutConsole?: boolean;
  properties?: Record<string, string>;
  unauthorized?: boolean;
  width?: number;
  height?: number;
  /** It takes as long over dumps and input as a real one is said to. */
  modelled?: boolean;
}

/** An Android device as adb sees one. */
export class VirtualPhone implements Adbd {
  readonly options: PhoneOptions;
  /** Stands for the phone's `/`. */
  readonly root: string;
  readonly properties: Record<string, string>;
  /** Android's commands. Replace one to make it misbehave. */
  readonly commands: Record<string, PhoneCommand>;
  /** Every service that was opened, such as `exec:getprop ro.serialno`. */
  readonly services: string[] = [];
  /** Every request of the `sync:` service, such as `SND2 /sdcard/a.txt brotli`. */
  readonly syncRequests: string[] = [];
  /** Every Android command that ran, as the shell split it. The helper's taps and keys are listed as `input`. */
  readonly log: { at: number; words: string[] }[] = [];
  readonly ports = new PhonePorts();
  readonly screen: VirtualScreen;
  readonly automation = new Automation(this);
  readonly console = new VirtualConsole(this);
  readonly display = new Display(this);
  readonly helper = new VirtualHelper(this);
  readonly costs: Costs;
  readonly keyboards = new Keyboards();
  readonly logd = new Logd(this);
  readonly packages: Packages;
  readonly settings: Record<string, string> = factorySettings();
  readonly state = new DeviceState(this);
  readonly region = new Region(this);
  readonly instrumentations = new Instrumentations(this);
  clipboard = '';
  /** Change it for a restart of Android that leaves the kernel running. */
  systemPid = 612;
  /** A hung phone accepts commands and never answers. */
  hung = false;
  /** When `screenrecord` ends by itself. */
  recordLimitMs = 180_000;
  /** How long it takes to begin each command, as a loaded emulator does. */
  latencyMs: number | (() => number) = 0;
  port = 0;
  /** Called when the console is told `kill`. */
  onKill: () => void = () => void this.stop();
  #bootedAt = performance.now() - 3_600_000;
  #listeners: Listener[] = [];
  readonly #streams = new Set<Duplex>();

  constructor(options: PhoneOptions, root: string) {
    const { name, serialNumber, api = 34, os = String(Math.max(api - (api < 32 ? 19 : 20), 5)) } = options;
    this.screen = new VirtualScreen('android', {
      width: options.width ?? 1080,
      height: options.height ?? 2400,
    });
    this.options = options;
    this.costs = { ...(options.modelled ? MODELLED_COSTS : NO_COSTS) };
    this.root = root;
    this.packages = new Packages(this);
    this.properties = {
      'ro.serialno': serialNumber ?? 'EMULATOR35X1X4X0',
      'ro.product.model': serialNumber ? name : 'sdk_gphone64_x86_64',
      'ro.build.version.release': os,
      'ro.build.version.sdk': String(api),
      'ro.product.cpu.abilist': serialNumber ? 'arm64-v8a' : 'x86_64,arm64-v8a',
      'ro.product.locale': 'en-US',
      'persist.sys.timezone': 'GMT',
      'sys.boot_completed': '1',
      'dev.bootcomplete': '1',
      ...(!serialNumber && { 'ro.boot.qemu.avd_name': name }),
      ...options.properties,
    };
    this.commands = systemCommands(this);
    for (const folder of DEVICE_FOLDERS) mkdirSync(hostPath(root, folder), { recursive: true });
    this.#setBootId(options.bootId ?? firstBootId(options));
    this.logcat(1, 'init', 'booted');
  }

  #setBootId(id: string = crypto.randomUUID()): void {
    writeFileSync(hostPath(this.root, '/proc/sys/kernel/random/boot_id'), `${id}\n`);
  }

  get uptimeMs(): number {
    return performance.now() - this.#bootedAt;
  }

  #writeProc(): void {
    for (const id of this.packages.installed.keys()) {
      const running = this.packages.process(id);
      if (!running) continue;
      mkdirSync(hostPath(this.root, `/proc/${running.pid}`), { recursive: true });
      writeFileSync(hostPath(this.root, `/proc/${running.pid}/stat`), running.stat(id));
    }
    const seconds = (this.uptimeMs / 1000).toFixed(2);
    writeFileSync(hostPath(this.root, '/proc/uptime'), `${seconds} ${seconds}\n`);
  }

  /** Adds a line to the device's log. */
  logcat(pid: number, tag: string, text: string, options?: LogOptions): void {
    this.logd.write(pid, tag, text, options);
  }

  /** A running app dies, or with `anr` hangs, with the logs and dialogs of a real one. */
  crash(id: string, kind: CrashKind = 'java', message?: string): void {
    crashApp(this, id, kind, message);
  }

  /** The sample app crashes at the next tap on the view with this text. */
  crashOnTap(text: string, kind?: CrashKind, message?: string): void {
    this.screen.traps.set(text, () => this.crash(SAMPLE_APP_ID, kind, message));
  }

  /** adb reaches a phone long before it can be used, and it says that it has booted a little before that too. */
  async finishBoot(ms: number): Promise<void> {
    this.helper.kill();
    this.#bootedAt = performance.now();
    this.instrumentations.running = [];
    this.state.battery = undefined;
    if (this.options.bootId !== '') this.#setBootId();
    Object.assign(this.properties, {
      'sys.boot_completed': '',
      'dev.bootcomplete': '',
      'init.svc.bootanim': 'running',
    });
    this.settings.booting = 'yes';
    for (const [name, value] of [
      ['sys.boot_completed', '1'],
      ['init.svc.bootanim', 'stopped'],
    ] as const) {
      await delay(ms / 3, undefined, { ref: false });
      this.properties[name] = value;
      this.properties['dev.bootcomplete'] = '1';
    }
    await delay(ms / 3, undefined, { ref: false });
    this.settings.booting = '';
  }

  get serial(): string {
    return this.options.serialNumber ? `127.0.0.1:${this.port + 1}` : `emulator-${this.port}`;
  }

  /** How many times the host has called on it: shell lines, and connections to its ports. */
  get deviceCalls(): number {
    return this.services.length;
  }

  get api(): number {
    return Number(this.properties['ro.build.version.sdk']);
  }

  get isRunning(): boolean {
    return this.#listeners.length > 0;
  }

  async start(port: number | undefined = this.options.port): Promise<void> {
    this.port = port ?? somePort();
    try {
      if (!this.options.withoutConsole)
        this.#listeners.push(await listen(this.port, (socket) => this.console.serve(socket)));
      this.#listeners.push(await listen(this.port + 1, (socket) => serveAdbd(socket, this)));
    } catch (error) {
      await this.stop();
      if (port !== undefined) throw error;
      await this.start(undefined);
    }
  }

  async stop(): Promise<void> {
    for (const stream of this.#streams) stream.destroy();
    this.helper.kill();
    this.ports.dropReversed();
    await Promise.all(this.#listeners.splice(0).map((listener) => listener.close()));
  }

  banner(): string | undefined {
    if (this.options.unauthorized) return undefined;
    const {
      'ro.product.model': model,
      'ro.product.name': product = 'virtual',
      'ro.product.device': device = 'virtual',
    } = this.properties;
    return `device::ro.product.name=${product};ro.product.model=${model};ro.product.device=${device};features=${featuresAt(this.api).join()}`;
  }

  open(service: string, dial: Dial): ((stream: Duplex) => void) | undefined {
    this.services.push(service);
    if (service.includes('/proc/uptime')) this.#writeProc();
    const serve = this.hung ? (stream: Duplex): unknown => stream.resume() : this.#serverFor(service, dial);
    return (
      serve &&
      ((stream) => {
        this.#streams.add(stream.on('close', () => this.#streams.delete(stream)));
        const delayMs = typeof this.latencyMs === 'number' ? this.latencyMs : this.latencyMs();
        if (delayMs === 0) return void serve(stream);
        // However slow, a device takes messages in order, so what the host has given up does not start later.
        const drop = (): unknown => stream.destroy();
        setTimeout(() => stream.destroyed || serve(stream.off('hangup', drop)), delayMs).unref();
        stream.on('hangup', drop);
      })
    );
  }

  async onCommand(words: string[]): Promise<void> {
    if (words[0] === 'input') await spend(this.costs.inputMs);
    this.log.push({ at: Date.now(), words });
  }

  #serverFor(service: string, dial: Dial): ((stream: Duplex) => unknown) | undefined {
    const [, kind = '', rest = ''] = /^([^:]*):(.*)$/s.exec(service) ?? [];
    if (/^(exec|shell)\b/.test(kind)) return (stream) => serveShell(this, rest, stream, kind.includes(',v2'));
    const features = featuresAt(this.api);
    // These reach a system service as `cmd` does, but take words between NULs, which no shell reads.
    if (/^abb(_exec)?$/.test(kind) && features.includes(kind))
      return (stream) => serveShell(this, quoteCommand(['cmd', ...rest.split('\0')]), stream, kind === 'abb');
    // No virtual app can be debugged or profiled, so the list stays empty.
    if (service === 'track-app' && features.includes('track_app'))
      return (stream) =>
        stream
          .on('end', () => stream.end())
          .resume()
          .write(frame(''));
    if (kind === 'sync') return (stream) => serveSync(this, stream).catch(() => stream.destroy());
    if (kind === 'reboot') return (stream) => Promise.all([this.finishBoot(600), stream.end()]);
    if (kind === 'reverse') return (stream) => this.ports.serveReverse(rest, dial, stream);
    return this.ports.servers.get(service);
  }
}

/** Two that are made alike are one phone, as seen at two addresses. */
function firstBootId({ name, serialNumber }: PhoneOptions): string {
  const digest = createHash('md5').update(`${name} ${serialNumber}`).digest('hex');
  return digest.replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}
