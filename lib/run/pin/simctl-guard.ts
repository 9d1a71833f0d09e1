/** The program that the xcrun shim asks about a simctl call. It prints the arguments to run with, quoted. */

import { Secrets } from '../../base/secrets.js';
import { printable, quoteCommand } from '../../base/text.js';
import { refusal } from './pin.js';
import type { Target, Verdict } from './rule.js';
import { findProgramWord } from './runners.js';
import { pinSimctl, simctlRule } from './simctl.js';

const words = ['xcrun', ...process.argv.slice(2)];
const at = findProgramWord(words);
const [head, args] = [words.slice(0, at + 1), words.slice(at + 1)];
const target = JSON.parse(process.env.MOBILE_DEVICE_SIMULATOR ?? '') as Target;
const verdict = words[at] === 'simctl' ? judge() : { args };

function judge(): Verdict {
  if (target.kind === 'simulator' || !simctlRule.touches(args))
    return pinSimctl(args, target, { resolvesBooted: true });
  return {
    refusal: 'it needs a simulator',
    advice: `Wrap that step: device-session --platform ios -- ${quoteCommand(words)}`,
  };
}

if (verdict.refusal) {
  const { message, hint, exitStatus } = new Secrets(process.env).redactError(
    refusal('simctl', target, verdict, head),
  );
  process.stderr.write(`device-lease: ${printable(message)}\n${printable(hint)}\n`);
  process.exitCode = exitStatus;
} else process.stdout.write(quoteCommand([...head.slice(1), ...(verdict.args ?? [])]));
