/** Looks at a command before it starts: adds what points it at the leased device, and refuses what points elsewhere. */
import { describeDevice, type Platform } from '../../base/device.js';
import { DeviceLeaseError } from '../../base/errors.js';
import type { Environment } from '../../base/programs.js';
import { quoteCommand } from '../../base/text.js';
import { adbRule } from './adb.js';
import { gradleRule, xcodebuildRule } from './builds.js';
import { launcherRules } from './launchers.js';
import { isAddressOf, type Rule, type Target, type Verdict } from './rule.js';
import { findProgramWord, programName } from './runners.js';
import { simctlRule } from './simctl.js';

/** The variables that point a command at the leased device. */
const POINTERS = ['ANDROID_SERIAL', 'ADB_SERVER_SOCKET'];

const RULES = [adbRule, simctlRule, gradleRule, xcodebuildRule, ...launcherRules];

export interface Recognised {
  rule: Rule;
  /** The runners and the program. */
  head: string[];
  args: string[];
  touches: ReturnType<Rule['touches']>;
}

export function recognise(words: readonly string[]): Recognised | undefined {
  const at = findProgramWord(words);
  const [head, args] = [words.slice(0, at + 1), words.slice(at + 1)];
  const rules = RULES.filter(({ programs }) => programs.includes(programName(words[at] ?? '')));
  const rule = rules.find((each) => each.touches(args)) ?? rules[0];
  return rule && { rule, head, args, touches: rule.touches(args) };
}

/** The platform that a command is evidently for. */
export function platformOf(words: readonly string[]): Platform | undefined {
  const touches = recognise(words)?.touches;
  return touches === 'either' ? undefined : touches;
}

export interface Pinned {
  command: string[];
  env: Record<string, string>;
  notes: string[];
}

/** `enclosing` are the devices of the wrappers around this one. */
export function pinCommand(
  words: string[],
  target: Target,
  env: Environment,
  enclosing: Target[] = [],
): Pinned {
  const found = recognise(words);
  const untouched = { command: words, env: {}, notes: [] };
  if (!found) return untouched;
  const { rule, head, args, touches } = found;
  const program = programName(head.at(-1) as string);
  if (target.kind === 'hosted' && !touches) return untouched;
  if (touches && (target.kind === 'hosted' || (touches !== 'either' && touches !== target.platform))) {
    const outer = enclosing.find(
      ({ platform, kind }) => kind !== 'hosted' && (touches === 'either' || platform === touches),
    );
    if (outer) return pinCommand(words, outer, env);
    if (target.kind === 'hosted')
      throw refusal(
        program,
        target,
        {
          refusal: 'it reaches only local devices',
          advice: 'Use device-ui, device-tap and device-app, or an Appium client.',
        },
        head,
      );
    const advice = `Lease one for it: device-session --platform ${touches} -- ${quoteCommand(words)}`;
    throw refusal(program, target, { refusal: `it needs an ${touches} device`, advice }, head);
  }

  const strays = head.flatMap((word, at) =>
    /^(-u|--unset)$/.test(word) && POINTERS.includes(head[at + 1] ?? '')
      ? head.slice(at, at + 2)
      : isStraySetting(word, target)
        ? word
        : [],
  );
  const verdict = rule.pin(args, target, env);
  if (strays.length > 0 || verdict.refusal) {
    const reason = verdict.refusal ?? `${strays.join(' ')} points it elsewhere`;
    throw refusal(
      program,
      target,
      { ...verdict, refusal: reason },
      head.filter((word) => !strays.includes(word)),
    );
  }
  const isChanged = verdict.args !== undefined && verdict.args.join('\0') !== args.join('\0');
  const command = isChanged ? [...shielded(head), ...(verdict.args ?? [])] : words;
  const forgetful = touches && target.platform === 'android' && forgetfulRunner(head);
  if (forgetful && !command.some((word) => isAddressOf(target, word.split('=').at(-1)))) {
    const advice = 'Keep the environment, or set it again before the program: ANDROID_SERIAL=MOBILE_DEVICE';
    throw refusal(
      program,
      target,
      { refusal: `${forgetful} drops the variables that point it at the device`, advice },
      head,
    );
  }
  // The rest of the line is the user's own, and may hold a password.
  const added = command.filter((word) => word === target.deviceId || !words.includes(word));
  const notes = [
    ...(isChanged ? [`pinned to the leased device: ${quoteCommand([program, ...added])}`] : []),
    ...Object.entries(verdict.env ?? {}).map(
      ([name, value]) => `pinned to the leased device: ${name}=${value}`,
    ),
    ...(verdict.advice ? [verdict.advice] : []),
  ];
  return { command, env: verdict.env ?? {}, notes };
}

function isStraySetting(word: string, target: Target): boolean {
  const [name = '', value] = word.replace(/^(-u|--unset=)/, '').split(/=(.*)/s);
  return word !== name && POINTERS.includes(name) && !isAddressOf(target, value);
}

/** The runner that starts its program without our variables, if there is one. */
function forgetfulRunner(head: string[]): string | undefined {
  const follows = (program: string, flag: RegExp): boolean =>
    head.some((word, at) => programName(word) === program && flag.test(head[at + 1] ?? ''));
  if (follows('env', /^(-i?|--ignore-environment)$/)) return 'env -i';
  const keeps = head.some((word) => /^(-\w*E\w*|--preserve-env.*)$/.test(word));
  return head.map(programName).includes('sudo') && !keeps ? 'sudo without -E' : undefined;
}

/** `npm exec` keeps every flag for itself, unless `--` comes first. */
function shielded(head: string[]): string[] {
  return programName(head[0] as string) === 'npm' && !head.includes('--')
    ? head.toSpliced(-1, 0, '--')
    : head;
}

export function refusal(program: string, target: Target, verdict: Verdict, head: string[]): DeviceLeaseError {
  return new DeviceLeaseError(
    'REFUSED',
    `${program} refused: ${verdict.refusal}; the lease is on ${describeDevice(target)}`,
    verdict.args ? `Run instead: ${quoteCommand([...head, ...verdict.args])}` : (verdict.advice ?? ''),
  );
}
