/** No flag of ours could point `emulator` at the leased device. */
import { findFlags, type PinRule } from './rule.js';

const STARTS_NOTHING = /^-(help.*|version|list-avds|accel-check)$/;

/** In a line of shell, a variable or a substitution may hold the `-avd`. */
const isUnexpanded = (word: string): boolean => /[$`]/.test(word);

function avdIn(args: string[]): string | undefined {
  return findFlags(args, ['-avd'])[0]?.value ?? args.find((word) => word.startsWith('@'))?.slice(1);
}

export const emulatorRule: PinRule = {
  programs: ['emulator'],
  touches: (args) =>
    (avdIn(args) || args.some(isUnexpanded)) && !args.some((word) => STARTS_NOTHING.test(word))
      ? 'android'
      : undefined,
  pin(args, target) {
    if (avdIn(args) === target.name) return { args };
    return {
      refusal: avdIn(args)
        ? `${avdIn(args)} is not the leased device`
        : 'it would start an emulator outside any lease',
      aimsAt: avdIn(args),
      advice: 'A lease starts its own emulator: device-lease acquire --device NAME',
    };
  },
};
