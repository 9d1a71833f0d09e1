/**
 * The hook runs before every command of an agent, and nearly all of them concern no device. This answers for those, from
 * a script that is far smaller than the commands'. Wherever it does not exit, `device-lease hook` starts as usual.
 */
import { DEVICE_COMMAND, readHookInput, readHookText } from '../agents/hook-input.js';
import { isStillPrepared } from '../agents/shell/prepared.js';
import { findUnwrapped } from '../agents/unwrapped.js';

const MAX_LINE_LENGTH = 2 ** 16;

function isOrdinaryCommand(): boolean {
  const input = readHookInput(readHookText());
  const { line, cwd } = input;
  if (!line || !cwd || line.length > MAX_LINE_LENGTH || DEVICE_COMMAND.test(line)) return false;
  return isStillPrepared(input, process.env) && !findUnwrapped(line, cwd);
}

try {
  if (!process.env.MOBILE_DEVICE_DEBUG && isOrdinaryCommand()) process.exit(0);
} catch {
  // If the cause matters, the command meets it again and reports it.
}
