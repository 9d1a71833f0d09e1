import { usageError } from '../../base/errors.js';
import type { Environment } from '../../base/programs.js';
import { boolean, exactText, listOf, oneOf, type Reader } from '../../base/readers.js';
import { platformOf } from '../../confine/pin/pin.js';
import { runCommand } from '../../sessions/run-command.js';
import { option, required, UNCOMMON } from '../fields.js';
import { milliseconds, name, texts } from '../values.js';
import { leaseVerb } from '../verb.js';
import { LABEL, TTL } from './lease-terms.js';
import { METRO } from './metro-option.js';

export const WRAPPING = {
  command: required(
    listOf(exactText) as Reader<string[], readonly string[]>,
    'The program and its arguments',
    { operand: '<command...>' },
  ),
  gate: option(
    boolean,
    "--no-gate lets the command see every adb device, and the other platform's",
    UNCOMMON,
  ),
  gateNode: option(
    boolean,
    '--no-gate-node keeps the preload that confines adbkit and its kin out of Node and Bun',
    UNCOMMON,
  ),
  allowRefusals: option(boolean, 'Exit 0 with the command, even if one of its calls was refused'),
  pin: option(boolean, '--no-pin neither adds nor refuses device flags', UNCOMMON),
  metro: { ...METRO, ...UNCOMMON },
  timeout: option(milliseconds, 'Stop the command after this long, and exit 124'),
  evidence: option(
    name,
    'Keep a receipt, the output, the failed tests, the screen and the log in this folder',
  ),
  video: option(boolean, 'Also record the screen there'),
  testResults: option(name, "A folder or file of JUnit reports for the evidence, besides Gradle's"),
  /** Hand this process's signals on to the command while it runs, as a wrapper does. */
  forwardSignals: option(boolean),
};

export function validateTestResults({
  testResults,
  evidence,
}: {
  testResults?: string;
  evidence?: string;
}): void {
  if (testResults !== undefined && evidence === undefined)
    throw usageError('test results are read for the evidence', 'Add --evidence DIR.');
}

export const exec = leaseVerb({
  summary: 'Run a command on the leased device, and stop it if the lease is lost',
  examples: [
    'device-lease exec -- ./gradlew connectedAndroidTest',
    'device-lease exec -- adb exec-out screencap -p > device.png',
    'device-lease exec --platform ios -- xcrun simctl io MOBILE_DEVICE screenshot ios.png',
  ],
  input: {
    ...WRAPPING,
    ...TTL,
    ...LABEL,
    cwd: option(exactText),
    /** Added to the environment. */
    env: option(texts<Environment>()),
    /** `pipe` collects the output into the result. Default: `inherit`. */
    stdio: option(oneOf(['inherit', 'pipe'])),
    /** Stop background processes when the command ends, instead of when the lease does. */
    stopLeftovers: option(boolean),
  },
  presets: { forwardSignals: true },
  isWrapper: true,
  acts: true,
  takesGroup: true,
  check: validateTestResults,
  platformFor: ({ command }, { cwd }) => platformOf(command, cwd),
  async run({ command, ttl, label, ...options }, call) {
    if (ttl !== undefined || label !== undefined)
      await (await import('../../access/keep-alive.js')).renewHandle(call, { ttl, label });
    return runCommand(command, options, call.leaseHandle, call);
  },
});
