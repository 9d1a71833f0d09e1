/** Launchers that ignore ANDROID_SERIAL. To add one, add a row, and its case to test/run/pin.test.ts. */
import type { Platform } from '../../base/device.js';
import { endOfFlags, findFlags, isAddressOf, type Rule, without } from './rule.js';

interface Launcher {
  program: string;
  /** It uses a device when one of its words matches. */
  when: RegExp;
  /** Unless one matches this. */
  unless?: RegExp;
  platform?: Platform;
  /** The flag that takes the serial or UDID. */
  flag: string | Record<Platform, string>;
  /** Other spellings of that flag. */
  synonyms?: string[];
  /** Flags that choose by name, which may repeat or fall back to a default. They are replaced by `flag`. */
  byName?: string[];
  /** Flags that prompt for a device, or use several. */
  forbidden?: string[];
  /** The flag goes before the subcommand. */
  flagFirst?: boolean;
  /** The device's name is left alone, for versions that take nothing else. */
  keepsName?: boolean;
}

/** What Flutter runs on besides devices. */
const HOST_TARGETS = ['chrome', 'edge', 'web-server', 'macos', 'linux', 'windows', 'flutter-tester'];
const PROMPTS = ['--list-devices', '--interactive', '-i'];

const LAUNCHERS: Launcher[] = [
  {
    program: 'react-native',
    when: /^run-android$/,
    platform: 'android',
    flag: '--device',
    synonyms: ['--deviceId'],
    forbidden: PROMPTS,
  },
  {
    program: 'react-native',
    when: /^run-ios$/,
    platform: 'ios',
    flag: '--udid',
    byName: ['--simulator', '--device'],
    forbidden: PROMPTS,
  },
  {
    program: 'expo',
    when: /^run:android$/,
    platform: 'android',
    flag: '--device',
    synonyms: ['-d'],
    keepsName: true,
  },
  { program: 'expo', when: /^run:ios$/, platform: 'ios', flag: '--device', synonyms: ['-d'] },
  {
    program: 'flutter',
    when: /^(run|drive|install|attach|logs|screenshot|(.*\/)?integration_test(\/.*)?)$/,
    unless: /^(pub|packages|build|analyze|create)$/,
    flag: '-d',
    synonyms: ['--device-id'],
  },
  {
    program: 'maestro',
    when: /^(test|record|hierarchy|query|studio)$/,
    flag: '--device',
    synonyms: ['--udid'],
    forbidden: ['--shard-all', '--shard-split', '--shards', '-s'],
    flagFirst: true,
  },
  {
    program: 'agent-device',
    when: /^[a-z]/,
    unless: /^(devices|help)$/,
    flag: { android: '--serial', ios: '--udid' },
    byName: ['--device', '--serial', '--udid'],
  },
];

function ruleFor(launcher: Launcher): Rule {
  const { program, when, unless, platform, synonyms = [], byName = [], forbidden = [] } = launcher;
  return {
    programs: [program],
    touches(args) {
      const [verb = ''] = args.filter((word) => !word.startsWith('-'));
      const isHost = findFlags(args, [...synonyms, '-d']).some(({ value = '' }) =>
        HOST_TARGETS.includes(value),
      );
      const isIdle =
        isHost || unless?.test(verb) || args.includes('--help') || !args.some((word) => when.test(word));
      return isIdle ? undefined : (platform ?? 'either');
    },
    pin(args, target) {
      if (!this.touches(args)) return { args };
      const flag = typeof launcher.flag === 'string' ? launcher.flag : launcher.flag[target.platform];
      const choices = findFlags(args, [flag, ...synonyms, ...byName]);
      const banned = findFlags(args, forbidden).map((each) =>
        PROMPTS.includes(each.flag) ? { ...each, length: 1 } : each,
      );
      // adb writes a phone's model with underscores.
      const names: unknown[] = [target.name, target.name.replace(/\W/g, '_')];
      const isExact = choices.every(
        (each) =>
          [flag, ...synonyms].includes(each.flag) &&
          (isAddressOf(target, each.value) || (launcher.keepsName && names.includes(each.value))),
      );
      if (choices.length > 0 && isExact && banned.length === 0) return { args };
      const other = choices.find(
        ({ value }) => value !== undefined && value !== target.name && !isAddressOf(target, value),
      );
      const rest = without(args, [...choices, ...banned]);
      return {
        args: rest.toSpliced(launcher.flagFirst ? 0 : endOfFlags(rest), 0, flag, target.deviceId),
        refusal: other
          ? `${other.flag} ${other.value} is not the leased device`
          : banned[0] && `${banned[0].flag} may choose other devices`,
      };
    },
  };
}

/** Detox takes no serial. For an `android.attached` configuration its device name is an unanchored pattern. */
const detoxRule: Rule = {
  programs: ['detox'],
  touches: (args) => (args.includes('test') && !args.includes('--help') ? 'either' : undefined),
  pin(args, target, env) {
    if (!this.touches(args)) return { args };
    const named = findFlags(args, ['--device-name', '-n']);
    const pattern = `^${target.deviceId.replace(/[.*+?^${}()|[\]\\]/g, '\\$&')}$`;
    const other = [...named.map(({ value }) => value), env.DETOX_DEVICE_NAME].find(
      (name) => name && name !== pattern && name !== target.name && !isAddressOf(target, name),
    );
    const refusal =
      other && `the device name ${other} (--device-name or DETOX_DEVICE_NAME) is not the leased device`;
    // That is how an `android.emulator` configuration names its AVD.
    const isAvdNamed = (named[0]?.value ?? env.DETOX_DEVICE_NAME) === target.name;
    if (target.platform === 'android' && isAvdNamed && !refusal) return { args };
    if (target.platform === 'android')
      return { args: without(args, named), refusal, env: { DETOX_DEVICE_NAME: pattern } };
    const advice =
      'Detox picks its own simulator unless its configuration has device: { id: process.env.MOBILE_DEVICE_ID }';
    return { args: without(args, named), refusal, advice };
  },
};

/** It takes no device, and opens the first that adb or simctl shows it. */
const expoStartRule: Rule = {
  programs: ['expo'],
  touches(args) {
    const flag = args.includes('start') && args.find((word) => /^(--android|-a|--ios|-i)$/.test(word));
    return flag ? (flag.includes('a') ? 'android' : 'ios') : undefined;
  },
  pin: (args) => ({ args }),
};

export const launcherRules: Rule[] = [...LAUNCHERS.map(ruleFor), detoxRule, expoStartRule];
