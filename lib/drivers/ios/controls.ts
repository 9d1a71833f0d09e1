import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DeviceLeaseError, unsupported } from '../../base/errors.js';
import { inScratchFolder } from '../../base/files.js';
import { isSameRect, type Point, type Size } from '../../base/geometry.js';
import { findProgram } from '../../base/programs.js';
import { sleep } from '../../base/time.js';
import {
  type AlertChoice,
  type Controls,
  type Dump,
  type DumpNode,
  dumpFailed,
  type Key,
  LONG_PRESS_MS,
} from '../controls.js';
import type { Host } from '../host.js';
import { pngIn } from '../png.js';
import { complaintOf, requireTool, type ToolResult } from '../tool.js';
import type { Warrant } from '../warrant.js';
import { iosAlertButtons } from './alerts.js';
import { AXE, IDB, type InputTool } from './input-tools.js';
import { notBooted, Simulator } from './simulator.js';

const TIMEOUT_MS = 60_000;
const SECOND_TAP_MS = 120;
const USAGES: Partial<Record<Key, number>> = {
  enter: 40,
  escape: 41,
  delete: 42,
  tab: 43,
  space: 44,
  'forward-delete': 76,
  right: 79,
  left: 80,
  down: 81,
  up: 82,
};

export class IosControls implements Controls {
  readonly #host: Host;
  readonly #warrant: Warrant;
  readonly #tool: InputTool;

  constructor(host: Host, warrant: Warrant) {
    this.#host = host;
    this.#warrant = warrant;
    this.#tool = !findProgram('axe', host).path && findProgram('idb', host).path ? IDB : AXE;
  }

  dump(timeoutMs: number): Promise<Dump> {
    return this.#describe(this.#tool.tree, timeoutMs);
  }

  /** Nothing tells which window has the focus. Asking what is at the point is as quick, and says more. */
  async stillShows(_: Dump, node: DumpNode, point: Point): Promise<boolean> {
    const there = await this.#describe(this.#tool.elementAt(point), TIMEOUT_MS).catch(() => undefined);
    const [top] = there?.nodes ?? [];
    return (
      top !== undefined && top.id === node.id && top.desc === node.desc && isSameRect(top.rect, node.rect)
    );
  }

  async size(): Promise<Size> {
    const { size } = await this.dump(TIMEOUT_MS);
    if (size) return size;
    throw dumpFailed(`${this.#tool.name} does not report the screen's size`, 'Open an app, and try again.');
  }

  async screenshot(): Promise<Buffer> {
    const simulator = new Simulator(this.#host, this.#warrant);
    await simulator.requireBooted();
    // Xcode 26 takes `-` for a file's name.
    return inScratchFolder(async (folder) => {
      const file = join(folder, 'screen.png');
      await simulator.ask('io', ['screenshot', '--type', 'png', '--mask', 'ignored', file]);
      return pngIn(readFileSync(file));
    });
  }

  async tap(point: Point, style: 'single' | 'double' | 'long'): Promise<void> {
    if (style === 'long') return this.#input(this.#tool.hold(point, LONG_PRESS_MS / 1000));
    const tap = (): Promise<void> => this.#input(this.#tool.tap(point));
    if (style === 'single') return tap();
    // The tool takes longer to start than a double tap may last, so the second starts before the first ends.
    await Promise.all([tap(), sleep(SECOND_TAP_MS).then(tap)]);
  }

  swipe(from: Point, to: Point, durationMs: number): Promise<void> {
    return this.#input(this.#tool.swipe(from, to, durationMs / 1000));
  }

  async drag(): Promise<void> {
    throw unsupported(
      `${this.#tool.name} cannot hold a touch and then move it`,
      'Leave out --long for a swipe.',
    );
  }

  async press(key: Key): Promise<void> {
    const usage = USAGES[key];
    if (usage) return this.#input(this.#tool.key(usage));
    if (key === 'home' || key === 'power')
      return this.#input(this.#tool.button(key === 'home' ? key : 'lock'));
    throw unsupported(
      `an iOS simulator has no ${key} key`,
      key === 'back'
        ? "Tap the screen's own back button."
        : `It has home, power, ${Object.keys(USAGES).join(', ')}.`,
    );
  }

  async prepareToType(text: string, isSecret: boolean): Promise<void> {
    if (/[^\n -~]/.test(text)) {
      throw unsupported(
        `${this.#tool.name} types only printable ASCII and newlines, and this text has more; nothing was typed`,
        'Put it on the clipboard with device-app clipboard TEXT, and paste it.',
      );
    }
    if (isSecret && this.#tool === IDB) {
      throw unsupported(
        'idb takes text only as an argument, where a secret would show in the process list; nothing was typed',
        'Install AXe: brew install cameroncooke/axe/axe',
      );
    }
  }

  async type(text: string): Promise<void> {
    // AXe drops a newline at the end.
    const body = text.replace(/\n+$/, '');
    const { args, input } = this.#tool.type(body);
    if (body !== '') await this.#input(args, input);
    for (let left = text.length - body.length; left > 0; left--) await this.press('enter');
  }

  async clear(): Promise<void> {
    await this.#input(this.#tool.selectAll);
    await this.press('delete');
  }

  alertButtons(choice: AlertChoice, dump: Dump): string[] {
    return iosAlertButtons(choice, dump);
  }

  async #describe(args: string[], timeoutMs: number): Promise<Dump> {
    const { name } = this.#tool;
    const result = await this.#run(args, timeoutMs);
    if (result.status === 0) return (await import('../dumps/index.js')).parseLiveDump(result.stdout, name);
    throw dumpFailed(
      `${name} could not read the screen: ${complaintOf(result)}`,
      'Try again once the app is up.',
    );
  }

  async #input(args: string[], input?: string): Promise<void> {
    await this.#warrant.confirm();
    const result = await this.#run(args, TIMEOUT_MS + 100 * (input ?? args.join()).length, input);
    if (result.status === 0) return;
    throw new DeviceLeaseError(
      'ACTION_FAILED',
      `${this.#tool.name} refused the input: ${complaintOf(result)}`,
      'Look at the screen before you try again.',
    );
  }

  async #run(args: string[], timeoutMs: number, input?: string): Promise<ToolResult> {
    const { device } = this.#warrant;
    const path = requireTool(
      this.#tool.name,
      this.#host,
      "A simulator's elements and input need AXe (brew install cameroncooke/axe/axe) or idb.",
    );
    const end = args.includes('--') ? args.indexOf('--') : args.length;
    const pinned = args.toSpliced(end, 0, '--udid', device.deviceId);
    const result = await this.#warrant.runTool(path, pinned, { timeoutMs, input });
    if (result.status !== 0 && /is not booted/.test(result.stderr)) throw notBooted(device);
    return result;
  }
}
