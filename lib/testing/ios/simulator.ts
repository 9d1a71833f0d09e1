import { randomUUID } from 'node:crypto';

export interface SimulatorOptions {
  name: string;
  os?: string;
  udid?: string;
  booted?: boolean;
  bootMs?: number;
  /** What simctl says instead of booting it. */
  bootError?: string;
}

export class VirtualSimulator {
  readonly options: SimulatorOptions;
  readonly udid: string;
  state: 'Creating' | 'Shutdown' | 'Booting' | 'Booted';
  /** Every command that was aimed at it, without the device's name. */
  readonly log: { at: number; words: string[] }[] = [];

  constructor(options: SimulatorOptions) {
    this.options = options;
    this.udid = options.udid ?? randomUUID().toUpperCase();
    this.state = options.booted ? 'Booted' : 'Shutdown';
  }

  get runtime(): string {
    return `com.apple.CoreSimulator.SimRuntime.iOS-${(this.options.os ?? '18.2').replaceAll('.', '-')}`;
  }
}
