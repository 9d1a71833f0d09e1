import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { getStaticTOMLValue, parseTOML } from 'toml-eslint-parser';
import { codexObstacle } from '../../lib/agents/shell/codex.js';
import { codexShellPart } from '../../lib/agents/shell/codex-part.js';
import { isConfinedByVariables } from '../../lib/agents/shell/confined.js';
import { LINE_THAT_READS_SHELL_FILE, OUR_BASH_ENV } from '../../lib/agents/shell/shell-file.js';
import { findUnwrapped } from '../../lib/agents/unwrapped.js';
import { scratch } from '../support/scratch.js';

const blocks = (line) =>
  findUnwrapped(line, undefined, (leaf) => isConfinedByVariables(leaf, line)) !== undefined;

test('what the gate or a shim confines needs no wrapper', () => {
  for (const line of [
    'cd app && adb install a.apk',
    'adb -s "$SERIAL" shell ls | grep $PATH',
    'timeout 5 adb -P 5037 emu kill',
    '/sdk/platform-tools/adb shell true',
    'source .envrc && adb shell true',
    './gradlew installDebug',
    'npx react-native run-android',
    'npx expo run:android',
    "sh -c 'xcrun simctl install booted a.app'",
    'xcodebuild test -scheme App',
    'maestro test flows',
  ]) {
    assert.ok(findUnwrapped(line), line);
    assert.ok(!blocks(line), line);
  }
});

test('what would go round them is still blocked', () => {
  for (const line of [
    '/sdk/platform-tools/adb -P 5037 shell true',
    '/sdk/platform-tools/adb emu kill',
    'ADB_SERVER_SOCKET=tcp:5037 adb shell true',
    'unset ANDROID_ADB_SERVER_PORT; ./gradlew installDebug',
    'MOBILE_DEVICE_AS=second adb shell true',
    'eval "$(device-lease env --off)"; adb shell true',
    'env -i adb shell true',
    'env -uADB_SERVER_SOCKET adb shell true',
    "sudo sh -c 'adb shell true'",
    '/usr/bin/xcrun simctl erase all',
    'PATH=/usr/bin xcrun simctl erase all',
    '. ./setup.sh; xcrun simctl erase all',
    "bash -lc 'xcrun simctl erase all'",
    'npx xcodebuildmcp simulator build-and-run',
    'npx expo run:android --device Other',
    'npx react-native run-ios',
    'flutter run',
    'detox test',
    'killall Simulator',
    'emulator -avd Pixel',
    'emulator $(cat flags)',
  ])
    assert.ok(blocks(line), line);
});

test("BASH_ENV joins the user's table in each of TOML's forms, and leaves it byte for byte", () => {
  const part = codexShellPart('');
  const settingsIn = (text) => structuredClone(getStaticTOMLValue(parseTOML(text, { tomlVersion: '1.0' })));
  for (const form of [
    '',
    'model = "x"',
    '[shell_environment_policy]\ninherit = "core"\n',
    '[shell_environment_policy.set] # mine\nA = "1"\n[other]\n',
    '[shell_environment_policy.set]',
    '["shell_environment_policy" . set]\nSHLVL = "3"\n',
    '[shell_environment_policy]\nset = { A = "1" }\n',
    '[shell_environment_policy]\nset = {}\n',
    '[shell_environment_policy]\nset.A = "1"\n',
    'shell_environment_policy.set.A = "1"\n',
    'shell_environment_policy.set = { A = "1" }\n',
    'shell_environment_policy = { inherit = "all" }\n',
    'shell_environment_policy = { set = { A = "1" } }\n',
  ])
    for (const text of [form, form.replaceAll('\n', '\r\n')]) {
      const added = part.add(text, {});
      const { shell_environment_policy: policy = {}, ...rest } = settingsIn(text);
      const set = { BASH_ENV: OUR_BASH_ENV, SHLVL: '1', ...policy.set };
      assert.deepEqual(settingsIn(added), { ...rest, shell_environment_policy: { ...policy, set } }, text);
      assert.deepEqual([part.isIn(added), part.add(added, {}), part.remove(added, {})], [true, added, text]);
    }
  const own = '[shell_environment_policy.set]\nBASH_ENV = "mine.sh"\n';
  assert.equal(part.add(own, {}), own);
  assert.deepEqual(settingsIn(part.remove(`${part.add('', {})}A = "1"\n`, {})), {
    shell_environment_policy: { set: { A: '1' } },
  });
  assert.throws(() => part.add('shell_environment_policy = 1', {}), /other than a table/);
});

test("Codex's shell is judged by all its settings, and by the login shell", (t) => {
  const home = scratch(t);
  const app = join(home, 'app');
  for (const folder of [home, app]) mkdirSync(join(folder, '.codex'), { recursive: true });
  const write = (name, text) => writeFileSync(join(home, name), text);
  const obstacle = (shell = '/bin/bash') => codexObstacle(app, { HOME: home }, shell);
  assert.match(obstacle().message, /no BASH_ENV/);
  write('.codex/config.toml', codexShellPart('').add('', {}));
  assert.equal(obstacle(), undefined);
  assert.match(obstacle('/usr/bin/fish').message, /fish/);
  const [, line] = /\.zshenv and .*\.zlogin with: (.*)/.exec(obstacle('/bin/zsh').fix);
  for (const name of ['.zshenv', '.zlogin']) write(name, line);
  assert.equal(obstacle('/bin/zsh'), undefined);
  write('app/.codex/config.toml', '[shell_environment_policy]\ninclude_only = ["PATH", "HOME"]');
  assert.match(obstacle().message, /leaves out BASH_ENV and SHLVL/);
  write('app/.codex/config.toml', '[shell_environment_policy.set]\nBASH_ENV = "$HOME/own.sh"');
  write('own.sh', `# ${LINE_THAT_READS_SHELL_FILE}`);
  assert.match(obstacle().message, /of your own/);
  write('own.sh', LINE_THAT_READS_SHELL_FILE);
  assert.equal(obstacle(), undefined);
});
