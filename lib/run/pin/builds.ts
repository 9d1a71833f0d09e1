/** The two build tools, which touch a device only for some of their tasks. */
import {
  endOfFlags,
  findFlags,
  isAddressOf,
  type Occurrence,
  type Rule,
  type Target,
  without,
} from './rule.js';

const DEVICE_TASK =
  /(^|:)(connected\w*|c[A-Z]?AT|cC|deviceCheck|(un)?install(?!\w*Dist$|GitHooks?$)[A-Z]\w*)$/;

export const gradleRule: Rule = {
  programs: ['gradle', 'gradlew'],
  touches: (args) =>
    args.some((word) => DEVICE_TASK.test(word) || /^--(stop$|serial\b)/.test(word)) ? 'android' : undefined,
  pin(args, target) {
    if (args.includes('--stop')) {
      return {
        refusal: "--stop ends everybody's Gradle daemons",
        advice: 'Leave it out, or build with --no-daemon.',
      };
    }
    // Without the flag, Gradle follows ANDROID_SERIAL.
    const others = findFlags(args, ['--serial']).filter(({ value }) => !isAddressOf(target, value));
    return {
      args: without(args, others),
      refusal: others[0] && `--serial ${others[0].value} names another device`,
    };
  },
};

function fieldsOf(destination = ''): Record<string, string | undefined> {
  return Object.fromEntries(
    destination.split(',').map((field) => field.split(/=(.*)/s, 2).map((part) => part.trim())),
  );
}

/** A generic destination only builds, and the Mac is nobody's leased device. */
function deviceDestinations(args: readonly string[]): Occurrence[] {
  return findFlags(args, ['-destination']).filter(
    ({ value = '' }) => !/^\s*generic\/|platform=(macOS|OS X)/.test(value),
  );
}

function describesTarget({ value }: Occurrence, target: Target): boolean {
  const { id, name, OS = 'latest' } = fieldsOf(value);
  // simctl's list leaves out a runtime's patch version.
  const version = OS.split('.', 2).join('.');
  return id ? isAddressOf(target, id) : name === target.name && [target.os, 'latest'].includes(version);
}

export const xcodebuildRule: Rule = {
  programs: ['xcodebuild'],
  touches(args) {
    const tests = args.some(
      (word, at) => /^test(-without-building)?$/.test(word) && !/^-(scheme|target)$/.test(args[at - 1] ?? ''),
    );
    return deviceDestinations(args).length > 0 || (tests && !args.includes('-destination'))
      ? 'ios'
      : undefined;
  },
  pin(args, target) {
    if (!this.touches(args)) return { args };
    const named = deviceDestinations(args);
    if (named.length > 0 && named.every(({ value }) => isAddressOf(target, fieldsOf(value).id)))
      return { args };
    const other = named.find((each) => !describesTarget(each, target));
    const rest = without(args, named);
    return {
      args: rest.toSpliced(
        named[0]?.index ?? endOfFlags(rest),
        0,
        '-destination',
        `platform=iOS Simulator,id=${target.deviceId}`,
      ),
      refusal: other && `the destination ${other.value} is another device`,
    };
  },
};
