/** Finds the device commands in a line of shell that would run without a lease. */
import { type Command, parse, type Word } from 'unbash';
import type { Platform } from '../base/device.js';
import { quote } from '../base/text.js';
import { recognise } from './pin/pin.js';
import { findProgramWord, programName } from './pin/runners.js';

const SHELLS = ['sh', 'bash', 'zsh', 'dash'];
const MAX_SHELL_NESTING = 5;

export interface Unwrapped {
  /** The line, with each of them wrapped. */
  wrapped: string;
  /** Why some of them cannot run even so. */
  warnings: string[];
}

interface Fix {
  platform: Platform | 'either';
  words: string[];
  warning?: string;
}

export function findUnwrapped(line: string): Unwrapped | undefined {
  const warnings: string[] = [];
  const edits = commandsIn(parse(line)).flatMap((words) => {
    const fix = fixFor(words, 0);
    if (fix?.warning) warnings.push(fix.warning);
    return fix ? { fix, words } : [];
  });
  if (edits.length === 0) return undefined;
  let wrapped = line;
  let boundary = line.length;
  // From the end, so that earlier positions stay true.
  for (const { fix, words } of edits.sort((a, b) => (b.words[0] as Word).pos - (a.words[0] as Word).pos)) {
    const [start, end] = [(words[0] as Word).pos, (words.at(-1) as Word).end];
    const wrapper = `device-lease exec ${fix.platform === 'either' ? '' : `--platform ${fix.platform} `}-- `;
    const isPlain = end <= boundary && line.slice(start, end) === words.map(({ text }) => text).join(' ');
    wrapped =
      wrapped.slice(0, start) +
      wrapper +
      (isPlain ? fix.words.join(' ') + wrapped.slice(end) : wrapped.slice(start));
    boundary = start;
  }
  return { wrapped, warnings };
}

/** The words of every simple command, in chains, pipes, loops and substitutions alike. */
function commandsIn(script: object): Word[][] {
  const commands: Word[][] = [];
  // The parser computes nested parts on demand, and serialising is its way to visit them all.
  JSON.stringify(script, (_, node: Command | null) => {
    if (node?.type === 'Command' && node.name)
      commands.push([node.name, ...node.suffix.filter((each) => each.type === 'Word')]);
    return node;
  });
  return commands;
}

function fixFor(words: Word[], depth: number): Fix | undefined {
  const values = words.map(({ value }) => value);
  const asTyped = words.map(({ text }) => text);
  const at = findProgramWord(values);
  if (SHELLS.includes(programName(values[at] ?? ''))) {
    const flagAt = values.findIndex((word, index) => index > at && /^-\w*c$/.test(word));
    if (flagAt < 0 || depth >= MAX_SHELL_NESTING) return undefined;
    const [inner] = commandsIn(parse(values[flagAt + 1] ?? '')).flatMap(
      (each) => fixFor(each, depth + 1) ?? [],
    );
    // A launcher gets its flag only from a wrapper that stands directly before it.
    const script =
      inner?.platform === 'either' ? findUnwrapped(values[flagAt + 1] ?? '')?.wrapped : undefined;
    return (
      inner && { platform: inner.platform, words: script ? asTyped.with(flagAt + 1, quote(script)) : asTyped }
    );
  }
  const execAt =
    programName(values[at] ?? '') === 'find' ? values.findIndex((word) => /^-exec(dir)?$/.test(word)) : -1;
  const executed = execAt < 0 ? undefined : recognise(values.slice(execAt + 1))?.touches;
  if (executed) return { platform: executed, words: asTyped };
  const found = recognise(values);
  if (!found?.touches) return undefined;
  const platform = found.touches;
  const placeholder = {
    platform: platform === 'either' ? 'android' : platform,
    deviceId: 'MOBILE_DEVICE',
    name: '',
  } as const;
  const { refusal, args, advice } = found.rule.pin(found.args, placeholder, {});
  if (!refusal) return { platform, words: asTyped };
  const corrected =
    args && [...found.head, ...args].map((word) => asTyped[values.indexOf(word)] ?? quote(word));
  return { platform, words: corrected ?? asTyped, warning: `Note: ${refusal}.${args ? '' : ` ${advice}`}` };
}
