/** Which device commands keep to the session's lease by the shell's variables alone, and so need no wrapper. */
import { forgetfulRunner, pinWithoutLease, recognise } from '../../confine/pin/pin.js';
import { programName, startsLoginShell } from '../../confine/pin/runners.js';
import type { Leaf } from '../../confine/pin/shell-line.js';
import { FOR_IOS, LAUNCHER_SHIMS } from '../../confine/shims/names.js';

/** A variable that confines or chooses a lease, wherever it is named other than to read it. */
const CHANGES_VARIABLES =
  /(?<!\$\{?|\w)(-u)?(ADB_SERVER_SOCKET|ANDROID_ADB_SERVER_\w+|MOBILE_DEVICE_(GATE|SHIMS|AS|OWNER|TOKEN|AGENT)|GRADLE_OPTS|JAVA_OPTS)\b|\benv +--off\b|\bexec +-\w*c/;
const CHANGES_PATH = /(?<!\$\{?|\w)(-u)?PATH\b|\bcommand +-p\b/;
/** A file that the shell reads itself, such as a version manager's, often puts other programs before our shims. */
const READS_FILE = /(^|[;&|({\n]) {0,8}(source|\.) /;

/** `line` is the whole line that the command stands in, since an earlier part of it may have changed the variables. */
export function isConfinedByVariables({ words, cwd, within }: Leaf, line: string): boolean {
  const found = recognise(words, cwd);
  if (!found?.touches) return true;
  const { rule, program, head, args, touches } = found;
  const around = [...within, head];
  const texts = [line, ...around.map((each) => each.join(' '))];
  const mentions = (pattern: RegExp): boolean => texts.some((text) => pattern.test(text));
  if (rule.replacement || mentions(CHANGES_VARIABLES) || around.some(forgetfulRunner)) return false;
  const keepsPath = !mentions(CHANGES_PATH) && !mentions(READS_FILE) && !around.some(startsLoginShell);
  const isShimmed = (names: string[]): boolean => keepsPath && head.some((word) => names.includes(word));
  if (program === 'adb') return isShimmed(['adb']) || !args.some((word) => /^(-[HPL]|emu$)|[$`]/.test(word));
  // A package runner would find a launcher in node_modules, before its shim.
  const isFromPackage = around.flat().some((word) => /^(p?np[mx]|yarn|bunx?)$/.test(programName(word)));
  if (isShimmed(FOR_IOS) || (isShimmed(LAUNCHER_SHIMS) && !isFromPackage)) return true;
  return touches === 'android' && rule.followsGate === true && !pinWithoutLease(found).refusal;
}
