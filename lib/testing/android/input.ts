import { KEY_CODES } from '../../drivers/android/keys.js';
import type { VirtualScreen } from '../screen/screen.js';
import type { PhoneCommand, Reply } from './shell.js';

export const KEY_NAMES = new Map([
  ...Object.entries(KEY_CODES).map(([name, code]) => [String(code), name] as const),
  ['123', 'end'],
]);

const UNMAPPED: Reply = {
  err: "\nException occurred while executing 'text':\njava.lang.NullPointerException: Attempt to get length of null array\n",
  status: 255,
};

export function inputCommand(screen: VirtualScreen): PhoneCommand {
  return ([verb, ...operands]) => {
    const [x = 0, y = 0, toX = 0, toY = 0, durationMs = 300] = operands.map(Number);
    if (verb === 'tap') screen.tap({ x, y });
    else if (verb === 'swipe' || verb === 'draganddrop')
      screen.swipe({ x, y }, { x: toX, y: toY }, durationMs);
    else if (verb === 'keyevent') for (const key of operands) screen.press(KEY_NAMES.get(key) ?? key);
    else if (verb === 'text') {
      // Only the first argument is read.
      const [text = ''] = operands;
      if (/[^\t\n -~]/.test(text)) return UNMAPPED;
      screen.insert(text.replaceAll('%s', ' '));
    } else return { out: `Unknown command: ${verb}\n` };
    return {};
  };
}
