/** How simctl reads and writes each setting of a simulator. */
import { hasCode, unsupported } from '../../base/errors.js';
import { oneOf, type ValueReader } from '../../base/readers.js';
import type { Host } from '../host.js';
import * as kinds from '../setting-values.js';
import type { AppWork, Reading, Readings, Settings, StateAtGrant } from '../settings.js';
import { UNSET } from './defaults.js';
import { SimulatorLeftovers } from './hand-over/leftovers.js';
import { Simulator, type SimulatorAccess } from './simulator.js';

interface Entry {
  /** Calls of simctl whose outputs `read` gets. */
  queries: string[][];
  read(...outputs: string[]): Reading | undefined;
  values: ValueReader<string>;
  write(wanted: Reading): string[][];
}

const LARGE = ['medium', 'large', 'extra-large', 'extra-extra-large', 'extra-extra-extra-large'];
const TEXT_SIZES = ['extra-small', 'small', ...LARGE, ...LARGE.map((size) => `accessibility-${size}`)];
const CLEAN_BAR =
  '--time 9:41 --dataNetwork wifi --wifiMode active --wifiBars 3 --batteryState charged --batteryLevel 100';
/** An older Xcode lacks some options, and a key may be unset. */
const NO_SUCH_THING = new RegExp(`usage:|unrecognized|unknown|${UNSET.source}`, 'i');

/** `simctl ui` may answer `unknown` or `unsupported`, which are no values. */
function ui(option: string, values: ValueReader<string>, words: Record<string, string> = {}): Entry {
  return {
    queries: [['ui', option]],
    read(text) {
      const value = values.parse(text);
      return value ? { value } : undefined;
    },
    values,
    write: ({ value }) => [['ui', option, words[value] ?? value]],
  };
}

const TABLE: Partial<Record<kinds.SettingName, Entry>> = {
  position: {
    queries: [],
    read: () => undefined,
    values: kinds.POSITION,
    write: ({ value }) => [value === 'off' ? ['location', 'clear'] : ['location', 'set', value]],
  },
  'font-scale': ui('content_size', oneOf(TEXT_SIZES)),
  locale: {
    queries: ['AppleLocale', 'AppleLanguages'].map((key) => ['spawn', 'defaults', 'read', '-g', key]),
    read(locale, list) {
      const languages = list.match(/[\w-]+/g);
      if (!locale || !languages) return undefined;
      return {
        value: locale.replace(/@.*/, '').replaceAll('_', '-'),
        saved: [locale, ...languages].join(' '),
      };
    },
    values: kinds.LOCALE,
    write({ value, saved = `${value.replace(/-([A-Z\d]+)$/, '_$1')} ${value}` }) {
      const [locale = '', ...languages] = saved.split(' ');
      const write = ['spawn', 'defaults', 'write', '-g'];
      return [
        [...write, 'AppleLocale', '-string', locale],
        [...write, 'AppleLanguages', '-array', ...languages],
      ];
    },
  },
  'status-bar': {
    queries: [['status_bar', 'list']],
    read: (text) =>
      text.includes('Overrides') ? { value: /=\n+\S/.test(text) ? 'clean' : 'off' } : undefined,
    values: kinds.orElse('off', oneOf(['clean'])),
    write: ({ value }) => [
      ['status_bar', ...(value === 'off' ? ['clear'] : ['override', ...CLEAN_BAR.split(' ')])],
    ],
  },
  contrast: ui('increase_contrast', kinds.SWITCH, { on: 'enabled', off: 'disabled' }),
  appearance: ui('appearance', oneOf(['light', 'dark'])),
};

const MACS = "A simulator uses the Mac's own.";
const HINTS: Partial<Record<kinds.SettingName, string>> = {
  'airplane-mode': MACS,
  wifi: MACS,
  'mobile-data': MACS,
  proxy: MACS,
  'time-zone': MACS,
  location: 'Give it a position, or use device-app permission.',
  orientation: 'Rotate it in Device Hub (Simulator.app before Xcode 27), or with XCUIDevice in a UI test.',
};

const entryFor = (name: string): Entry | undefined => TABLE[name as kinds.SettingName];

export class SimulatorSettings implements Settings {
  readonly #simulator: Simulator;
  readonly #leftovers: SimulatorLeftovers;

  constructor(host: Host, access: SimulatorAccess) {
    this.#simulator = new Simulator(host, access);
    this.#leftovers = new SimulatorLeftovers(host, access);
  }

  async read(names: string[] = Object.keys(TABLE)): Promise<Readings> {
    const readings = await this.#ask(names);
    // A simulator that is shut down answers `unknown`.
    if (names.some((name) => !readings[name] && entryFor(name)?.queries.length))
      await this.#simulator.requireBooted();
    return readings;
  }

  async readAtGrant(isWhole: boolean, appWork?: AppWork): Promise<StateAtGrant> {
    const [readings, apps] = await Promise.all([
      appWork?.isRunning === false ? {} : isWhole ? this.read() : this.#ask(['appearance']),
      appWork && this.#leftovers.atGrant(appWork),
    ]);
    return { readings, apps };
  }

  requireWritable(name: string): void {
    if (entryFor(name)) return;
    const hint = HINTS[name as kinds.SettingName] ?? `It can set ${Object.keys(TABLE).join(', ')}.`;
    throw unsupported(
      `simctl cannot set ${name.includes(':') ? "one app's locale" : `a simulator's ${name}`}`,
      hint,
    );
  }

  accept(name: string, word: string): string {
    return (entryFor(name) as Entry).values(word, name);
  }

  async write(name: string, wanted: Reading): Promise<void> {
    for (const [verb = '', ...operands] of entryFor(name)?.write(wanted) ?? [])
      await this.#simulator.act(verb, operands).catch((error: unknown) => {
        if (!hasCode(error, 'ACTION_FAILED')) throw error;
        throw unsupported(`${name} was not set: ${error.message}`, 'It may take a newer Xcode or iOS.');
      });
  }

  /** Each query is a process of its own, and takes a good part of a second, so they run side by side. */
  async #ask(names: string[]): Promise<Readings> {
    const outputOf = async ([verb = '', ...operands]: string[]): Promise<string> => {
      const { status, stdout } = await this.#simulator.ask(verb, operands, { tolerate: NO_SUCH_THING });
      return status === 0 ? stdout.trim() : '';
    };
    const entries = names.map(async (name) => {
      const entry = entryFor(name);
      const reading = entry?.read(...(await Promise.all(entry.queries.map(outputOf))));
      return reading ? [[name, reading] as const] : [];
    });
    return Object.fromEntries((await Promise.all(entries)).flat());
  }
}
