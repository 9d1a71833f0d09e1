import { randomUUID } from 'node:crypto';
import { VirtualScreen } from '../screen/screen.js';

export interface SimulatorOptions {
  name: string;
  os?: string;
  udid?: string;
  booted?: boolean;
  bootMs?: number;
  /** What simctl says instead of booting it. */
  bootError?: string;
  /** In points, of which each is three pixels. */
  width?: number;
  height?: number;
}

export class VirtualSimulator {
  readonly options: SimulatorOptions;
  readonly udid: string;
  readonly screen: VirtualScreen;
  state: 'Creating' | 'Shutdown' | 'Booting' | 'Booted';
  /** Every command that was aimed at it, without the device's name. */
  readonly log: { at: number; words: string[] }[] = [];

  constructor(options: SimulatorOptions) {
    this.options = options;
    this.screen = new VirtualScreen('ios', { width: options.width ?? 402, height: options.height ?? 874 });
    this.udid = options.udid ?? randomUUID().toUpperCase();
    this.state = options.booted ? 'Booted' : 'Shutdown';
  }

  get runtime(): string {
    return `com.apple.CoreSimulator.SimRuntime.iOS-${(this.options.os ?? '18.2').replaceAll('.', '-')}`;
  }
}
