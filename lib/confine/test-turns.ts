/**
 * Two test runs on one device give believable false failures, so the second waits for the first. A device's turns are
 * numbered links that name a process. The latest turn ends with its process, so a killed run leaves nothing locked.
 */
import { mkdirSync, readdirSync, readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../base/debug.js';
import { errnoOf } from '../base/errors.js';
import type { Environment } from '../base/programs.js';
import { sleep } from '../base/time.js';
import { registryFolder } from '../base/user-folders.js';
import { idOf, lookUp, ownScope, type ProcessId, processTable } from '../processes/table.js';
import { recognise } from './pin/pin.js';
import type { PinnedDevice } from './pin/rule.js';
import { innerLines } from './pin/scripts.js';
import { targetAmong } from './pin/several.js';
import { GUARDED } from './shims/names.js';

const POLL_MS = 200;
const ALWAYS = /(?:)/;
/** A call that touches a device is a test run if its arguments match. */
const TEST_RUNS: Record<string, RegExp> = {
  // The drivers of Appium and its kin are tests only in name, and stay for as long as their tool does.
  xcodebuild: /^(?!.*(WebDriverAgent|AgentDevice|maestro-driver|ios-device-runner))/s,
  adb: /\bam instrument\b/,
  gradle: /(^|[ :])(connected\w*|c\w*AT|deviceCheck)( |$)/,
  detox: /\btest\b/,
  flutter: /\b(drive|test)\b/,
  patrol: /\b(drive|test)\b/,
  maestro: /\b(test|record)\b/,
  'maestro-runner': /^(?!.*(^| )(hierarchy|screenshot)( |$))/s,
  marathon: ALWAYS,
  xcodebuildmcp: /^\S+ test\b/,
};

export interface TestRun {
  devices: PinnedDevice[];
  /** Tells the run's own children, which may be test runs too, that the turn is theirs. */
  env: Record<string, string>;
}

/** Undefined unless the command runs tests on a device whose turn it does not have yet. */
export async function testRunOf(
  words: string[],
  leased: PinnedDevice[],
  { env, cwd }: { env: Environment; cwd: string },
): Promise<TestRun | undefined> {
  // Inside a script, a program that has a shim takes its own turn.
  const calls =
    innerLines(words, cwd).length > 0
      ? (await import('./pin/shell-line.js'))
          .leavesOf({ values: words, cwd })
          .filter((leaf) => !recognise(leaf.words, leaf.cwd)?.head.some((word) => GUARDED.includes(word)))
      : [{ words, cwd }];
  const held = env.MOBILE_DEVICE_TESTING?.split(' ') ?? [];
  const tested = calls.flatMap((call) => {
    const found = recognise(call.words, call.cwd);
    if (
      !found?.touches ||
      !TEST_RUNS[found.program.replace(/^gradlew$/, 'gradle')]?.test(found.args.join(' '))
    )
      return [];
    const target = targetAmong(call.words, leased, { env, cwd: call.cwd, gated: true });
    return target.members ?? target;
  });
  const devices = leased.filter((each) => tested.includes(each) && !held.includes(each.deviceId));
  if (devices.length === 0) return undefined;
  return {
    devices,
    env: { MOBILE_DEVICE_TESTING: [...held, ...devices.map((each) => each.deviceId)].join(' ') },
  };
}

/** Resolves once process `pid` has the turn on each of the run's devices, or has ended. */
export async function waitForTurn(
  { devices }: TestRun,
  pid: number,
  { env, notify, signal }: { env: Environment; notify(message: string): void; signal?: AbortSignal },
): Promise<void> {
  const runner = processTable.get(pid);
  for (const { deviceId, name } of runner ? devices : []) {
    const folder = join(
      registryFolder(env),
      `test-turns-${process.getuid?.()}`,
      encodeURIComponent(deviceId),
    );
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const self = idOf(runner as ProcessId);
    let ahead = takeTurn(folder, self);
    if (ahead) notify(`another test run (pid ${ahead.pid}) is using ${name}, so this one waits for it`);
    while (ahead) {
      await sleep(POLL_MS, signal);
      if (!lookUp(self)) return;
      ahead = takeTurn(folder, self);
    }
  }
}

/** Returns the process that has the turn, unless `self` has now got it. */
function takeTurn(folder: string, self: ProcessId): ProcessId | undefined {
  const turns = (): number[] => readdirSync(folder).map(Number).filter(Number.isInteger);
  const pathOf = (turn: number): string => join(folder, String(turn));
  const last = Math.max(0, ...turns());
  const holder = last ? attempt('reading a turn', () => JSON.parse(readlinkSync(pathOf(last)))) : undefined;
  if (holder?.scope === ownScope() && lookUp(holder)) return holder.pid === self.pid ? undefined : holder;
  try {
    symlinkSync(JSON.stringify({ ...self, scope: ownScope() }), pathOf(last + 1));
  } catch (error) {
    if (errnoOf(error) !== 'EEXIST') throw error;
    return takeTurn(folder, self);
  }
  // A slow process may have made a number again that was long since used and removed.
  if (Math.max(...turns()) > last + 1) return takeTurn(folder, self);
  for (const turn of turns()) if (turn <= last) rmSync(pathOf(turn), { force: true });
  return undefined;
}
