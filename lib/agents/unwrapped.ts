/** Finds the device commands in a line of shell that would run without a lease. */
import type { Word } from 'unbash';
import type { Platform } from '../base/device.js';
import { quote } from '../base/text.js';
import { pinWithoutLease, recognise } from '../confine/pin/pin.js';
import type { PinVerdict } from '../confine/pin/rule.js';
import { findChain, startsLoginShell } from '../confine/pin/runners.js';
import { innerLines } from '../confine/pin/scripts.js';
import {
  commandsIn,
  type Leaf,
  leavesOf,
  type Script,
  type SimpleCommand,
  spelledBy,
} from '../confine/pin/shell-line.js';

export interface Unwrapped {
  /** The line, with each of them wrapped. */
  wrapped: string;
  /** Why some of them cannot run even so. */
  warnings: string[];
}

/** Replaces a stretch of the line. */
interface Fix {
  pos: number;
  end: number;
  text: string;
  warnings?: string[];
}

/** Only a shell can run these, so the wrapper goes after them. */
const BUILTINS = ['exec', 'command', 'noglob'];

/** Whether a command keeps to the lease with no wrapper. */
type IsConfined = (leaf: Leaf) => boolean;

/** Package scripts and lanes are read from `cwd`, and nothing there is run. */
export function findUnwrapped(
  line: string,
  cwd?: string,
  isConfined: IsConfined = () => false,
): Unwrapped | undefined {
  const fixes = commandsIn(line, cwd).flatMap((command) => fixFor(command, line, isConfined) ?? []);
  if (fixes.length === 0) return undefined;
  let wrapped = '';
  let done = 0;
  for (const { pos, end, text } of fixes.sort((a, b) => a.pos - b.pos)) {
    // A script that was rewritten as a whole has its substitutions wrapped already.
    if (pos < done) continue;
    wrapped += line.slice(done, pos) + text;
    done = end;
  }
  return {
    wrapped: wrapped + line.slice(done),
    warnings: [...new Set(fixes.flatMap(({ warnings = [] }) => warnings))],
  };
}

function fixFor(command: SimpleCommand, line: string, isConfined: IsConfined): Fix | undefined {
  const { words, values, cwd } = command;
  const leaves = leavesOf(command);
  const [platform] = leaves.flatMap((leaf) => recognise(leaf.words, leaf.cwd)?.touches ?? []);
  if (!platform || leaves.every(isConfined)) return undefined;
  const start = findChain(values).find((at) => !BUILTINS.includes(values[at] as string)) ?? 0;
  const { pos, end } = spanOf(words.slice(start));
  const outside = { pos, end: pos, text: wrapperFor(platform) };
  const found = leaves[0]?.words === values && recognise(values.slice(start), cwd);
  if (!found) return fixInside(command, start, platform) ?? outside;

  const verdict = pinWithoutLease(found);
  if (!verdict.refusal) return outside;
  const { replacement } = found.rule;
  if (replacement) return { pos, end, text: replacement, warnings: [noteOn(verdict, false)] };
  const asTyped = words.map(({ text }) => text);
  const typed = line.slice(pos, end);
  // Redirections among the words would be lost, and substitutions need a fix of their own.
  const args = typed === asTyped.slice(start).join(' ') && !/\$\(|`/.test(typed) ? verdict.args : undefined;
  const warnings = [noteOn(verdict, args !== undefined)];
  if (!args) return { ...outside, warnings };
  const corrected = [...found.head, ...args].map((word) => asTyped[values.indexOf(word)] ?? quote(word));
  return { pos, end, text: outside.text + corrected.join(' '), warnings };
}

function wrapperFor(platform: Platform | 'either'): string {
  return `device-lease exec ${platform === 'either' ? '' : `--platform ${platform} `}-- `;
}

function spanOf(words: Word[]): { pos: number; end: number } {
  return { pos: (words[0] as Word).pos, end: (words.at(-1) as Word).end };
}

/** Wraps the commands in a script, where a wrapper around its shell would not do. */
function fixInside(command: SimpleCommand, start: number, platform: Platform | 'either'): Fix | undefined {
  const { words, values, cwd, input } = command;
  const isEval = values[start] === 'eval';
  const at = innerLines(values, cwd)[0]?.at ?? words.length;
  const { line, source }: Script =
    input ?? spelledBy(isEval ? words.slice(start + 1) : words.slice(at, at + 1));
  const inner = source && findUnwrapped(line, cwd);
  if (!inner) return undefined;
  const { wrapped, warnings } = inner;
  // A launcher gets its flag only from a wrapper that stands directly before it, and a login shell drops the shims.
  const isNeeded =
    isEval || input || platform === 'either' || startsLoginShell(values) || warnings.length > 0;
  if (!isNeeded) return undefined;
  if (!Array.isArray(source)) return { pos: source.pos, end: source.end, text: wrapped, warnings };
  const [{ text: typed = '' } = {}] = source;
  // The outer shell's variables must stay its own, so a script with escapes or mixed quotes cannot be quoted anew.
  const isLiteral = !/[$`]/.test(line) || /^'[^']*'$/.test(typed);
  const isInDoubles = typed === `"${line}"`;
  if (!isEval && !isLiteral && !isInDoubles) return undefined;
  const text = isInDoubles ? `"${wrapped}"` : quote(wrapped);
  return { ...spanOf(source), text, warnings };
}

/** The hook does not know which device is leased, or whether one is. */
function noteOn({ refusal, aimsAt = '', args, advice }: PinVerdict, isCorrected: boolean): string {
  const next = args ? '' : ` ${advice}`;
  if (/^(all|booted|unavailable|)$/.test(aimsAt)) return `Note: ${refusal}.${next}`;
  return isCorrected
    ? `Note: the lease chooses the device, so ${aimsAt} is left out. To get a certain one, give --device to acquire.`
    : `Note: it is refused unless ${aimsAt} is the leased device.${next}`;
}
