import assert from 'node:assert/strict';
import { test } from 'node:test';
import { findUnwrapped } from '../../lib/agents/unwrapped.js';
import { ONE_PHONE, rig } from '../support/rig.js';

const ANDROID = 'device-lease exec --platform android --';
const IOS = 'device-lease exec --platform ios --';

for (const [line, wrapped] of [
  ['cd app && ./gradlew :app:installDebug', `cd app && ${ANDROID} ./gradlew :app:installDebug`],
  [
    'adb logcat -d | grep x; A=1 adb shell "echo $B" > f',
    `${ANDROID} adb logcat -d | grep x; A=1 ${ANDROID} adb shell "echo $B" > f`,
  ],
  ['for i in 1; do echo "$(adb shell id)"; done', `for i in 1; do echo "$(${ANDROID} adb shell id)"; done`],
  ['adb shell kill $(adb shell pidof x)', `${ANDROID} adb shell kill $(${ANDROID} adb shell pidof x)`],
  [
    '"$ANDROID_HOME/platform-tools/adb" -s emulator-5554 install "$APK"',
    `${ANDROID} "$ANDROID_HOME/platform-tools/adb" install "$APK"`,
  ],
  ['xcrun simctl io booted screenshot a.png', `${IOS} xcrun simctl io MOBILE_DEVICE screenshot a.png`],
  ["bash -lc 'npx expo run:ios'", `bash -lc '${IOS} npx expo run:ios'`],
  ["bash -euo pipefail -c 'adb reboot'", `${ANDROID} bash -euo pipefail -c 'adb reboot'`],
  ["bash -lc 'cd x; flutter run'", "bash -lc 'cd x; device-lease exec -- flutter run'"],
  ['sh -c "flutter run -t $MAIN"', 'sh -c "device-lease exec -- flutter run -t $MAIN"'],
  [
    'eval "adb shell kill $(adb shell pidof x)"',
    `eval "${ANDROID} adb shell kill $(${ANDROID} adb shell pidof x)"`,
  ],
  ['eval adb reboot', `eval '${ANDROID} adb reboot'`],
  ['exec adb -s x logcat', `exec ${ANDROID} adb logcat`],
  ['time command adb reboot', `time command ${ANDROID} adb reboot`],
  ["bash <<'EOF'\ncd x\nadb reboot\nEOF", `bash <<'EOF'\ncd x\n${ANDROID} adb reboot\nEOF`],
  ['cat <<-EOF | sh -s a\n\tadb reboot\n\tEOF', `cat <<-EOF | sh -s a\n\t${ANDROID} adb reboot\n\tEOF`],
  ["zsh <<< 'adb reboot'", `zsh <<< '${ANDROID} adb reboot'`],
  ["echo 'adb reboot' | sh", `echo '${ANDROID} adb reboot' | sh`],
  ["printf '%s\\n' ls 'adb reboot' | sh", `printf '%s\\n' ls 'adb reboot' | ${ANDROID} sh`],
  ['timeout 60 maestro test f', 'device-lease exec -- timeout 60 maestro test f'],
  [`${ANDROID} adb shell id && adb reboot`, `${ANDROID} adb shell id && ${ANDROID} adb reboot`],
]) {
  test(`the hook wraps: ${line}`, () => {
    assert.equal(findUnwrapped(line).wrapped, wrapped);
    assert.equal(findUnwrapped(wrapped), undefined);
  });
}

test('listings, builds and mentions pass the hook', () => {
  const lines = [
    'adb devices -l | tail -1',
    'adb --version; command -v adb; which adb; xcrun --find simctl',
    'xcrun simctl list devices booted',
    './gradlew assembleDebug installDist',
    'flutter test && flutter devices',
    'git commit -m "adb shell && adb install" # adb reboot',
    "cat <<'EOF'\nadb shell ls\nEOF",
    "device-session -- sh -c 'adb shell ls'",
    'echo "unclosed',
    "echo 'adb reboot' | sh log.sh; echo 'adb reboot' | sh -n; echo 'adb reboot' | sh -c cat; echo adb reboot; sh",
    'device-session -- sh <<EOF\nadb reboot\nEOF',
  ];
  assert.deepEqual(
    lines.filter((line) => findUnwrapped(line)),
    [],
  );
});

test('the hook does not claim to know which device is leased', () => {
  for (const [line, note] of [
    ['adb -s emulator-5554 reboot', /the lease chooses the device, so emulator-5554 is left out/],
    ["sh -c 'flutter run -d Pixel'", /so Pixel is left out/],
    ['emulator @Pixel', /refused unless Pixel is the leased device/],
    ['xcrun simctl erase all', /erase all affects other simulators/],
  ])
    assert.match(findUnwrapped(line).warnings.join(), note);
});

test('the hook exits 2 only to block', async (t) => {
  const r = await rig(t, ONE_PHONE);
  const asking = (command) => ({ input: JSON.stringify({ tool_name: 'Bash', tool_input: { command } }) });
  await r.fails(
    2,
    /exec --platform android -- adb install a\.apk/,
    'device-lease hook',
    asking('adb install a.apk'),
  );
  await r.ok('device-lease hook', asking('ls'));
  for (const input of ['', '{broken', 'null', '{"tool_input": {"file_path": "x"}}'])
    await r.ok('device-lease hook', { input });
  await r.ok('device-lease hook --nonsense', asking('adb reboot'));
  for (const opening of ['$(', '"$(', '$( (', '<(', '$\u007ba:-'])
    assert.match((await r.ok('device-lease hook', asking(opening.repeat(5000)))).stderr, /more than 16 deep/);
  await r.fails(
    2,
    /adb reboot/,
    'device-lease hook',
    asking(`${'$( '.repeat(16)}adb reboot${' )'.repeat(16)}`),
  );
  await r.ok('device-session -- device-lease hook', asking('adb reboot'));
});

test('instructions come plain or as a skill', async (t) => {
  const r = await rig(t);
  const { stdout } = await r.ok('device-lease instructions');
  assert.match(stdout, /acquire.*exec.*renew.*keep-alive.*release/s);
  const skill = (await r.ok('device-lease instructions --skill')).stdout;
  assert.ok(/^---\nname: device-lease\ndescription: .+\n---\n/.test(skill));
});

const PROJECT = {
  'package.json': `\ufeff${JSON.stringify(
    {
      workspaces: ['apps/*'],
      scripts: {
        android: 'react-native run-android',
        pretest: 'adb reverse tcp:1 tcp:1',
        test: 'jest',
        lint: 'eslint .',
        start: 'expo start',
        e2e: 'run-s lint e2e:*',
        'e2e:ios': 'detox test -c ios',
        loop: 'npm run loop',
        safe: 'device-session -- npm run android',
      },
    },
    null,
    2,
  ).replaceAll('\n', '\r\n')}`,
  'apps/phone/package.json': { name: '@shop/phone', scripts: { lint: 'maestro test lint.yaml' } },
  'fastlane/Fastfile': `default_platform(:ios)
platform :ios do\r
  lane :ci do\r
    checks\r
  end
  private_lane :checks do
    run_tests(scheme: "App")
  end
  lane :beta do
    # scan
    build_app
  end
end
platform :android do
  lane :test do
    gradle(task: "test")
  end
  lane :ci do
    gradle(task: "connectedDebugAndroidTest")
  end
end`,
};

test('the hook knows the tools that drive a device, and what touches none', async (t) => {
  const r = await rig(t);
  r.write(PROJECT);
  const isBlocked = (line) => findUnwrapped(line, r.worktree('main')) !== undefined;
  const lines = (text) => text.trim().split(/\s*\n\s*/);
  const blocked = lines(`
    axe tap -x 1 -y 2 --udid X
    idb ui tap 1 2
    xcrun devicectl device install app --device X App.app
    bundle exec fastlane scan --scheme App
    fastlane run capture_android_screenshots
    fastlane ci
    fastlane android ci
    npx cap run android
    ionic capacitor run ios -l
    patrol test -t integration_test/a.dart
    $ANDROID_HOME/emulator/emulator @Pixel_8 -no-window &
    npx react-native log-android
    pidcat com.example.app
    idevicesyslog
    ./gradlew :app:generateReleaseBaselineProfile
    ./gradlew :benchmark:connectedBenchmarkAndroidTest
    ./gradlew installProdDebug -x lint
    ./gradlew uninstallAll
    mise exec -- gtimeout 5m stdbuf -oL adb logcat
    eval "adb shell ls"
    npx concurrently "expo start" "adb logcat"
    npm run android
    yarn android --variant x
    pnpm e2e
    bun run android
    node --run android
    npm test
    npm start -- --ios
    cd apps/phone && npm run lint
    npm --prefix apps/phone run lint
    npm run lint -w apps/phone
    yarn workspace @shop/phone lint`);
  const passed = lines(`
    axe list-simulators; axe --help; idb list-targets
    xcrun devicectl list devices
    fastlane beta; fastlane android test; fastlane lanes; fastlane snapshot init; fastlane action scan
    npx cap sync android; npx cap run android --list; patrol build android
    emulator -list-avds; emulator -version
    xcodebuild -scheme App -destination 'name=iPhone 17' build
    xcodebuild build-for-testing -destination id=X; xcodebuild test -showdestinations; xcodebuild -help
    ./gradlew installGitHooks installKotlinterPrePushHook installDist installNode
    ./gradlew build -x connectedCheck --exclude-task=installDebug
    ./gradlew connectedCheck --dry-run; ./gradlew help --task installDebug; ./gradlew test --tests connectedFoo
    maestro cloud --app-file a.apk test; maestro test --help; flutter run -h; flutter help run
    detox build -c android; cordova run browser
    npm run lint; npm start; npm run loop; npm run safe; npm run missing; npm install adb logcat
    npm run android -- --help
    (cd apps/phone && ls) && npm run lint`);
  assert.deepEqual([blocked.filter((line) => !isBlocked(line)), passed.filter(isBlocked)], [[], []]);
  assert.equal(findUnwrapped('npm run android', r.worktree('main')).wrapped, `${ANDROID} npm run android`);
});

test("the hook reads each agent's input, and says when it cannot", async (t) => {
  const r = await rig(t);
  r.write(PROJECT, 'project');
  const cwd = r.worktree('project');
  const hook = (input) => r.run('device-lease hook', { input: JSON.stringify(input) });
  const cursor = {
    hook_event_name: 'beforeShellExecution',
    conversation_id: 'c',
    cwd: '',
    workspace_roots: [cwd],
  };
  for (const input of [
    { hook_event_name: 'PreToolUse', tool_name: 'Monitor', cwd, tool_input: { command: 'npm run android' } },
    { tool_name: 'Bash', tool_input: { command: ['bash', '-lc', 'adb shell ls'] } },
    {
      hook_event_name: 'BeforeTool',
      tool_name: 'run_shell_command',
      cwd,
      tool_input: { command: 'npm run lint', dir_path: 'apps/phone' },
    },
  ]) {
    const { status, stdout } = await hook(input);
    assert.deepEqual([status, stdout], [2, '']);
  }
  const denied = await hook({ ...cursor, command: 'yarn android' });
  assert.deepEqual([denied.status, denied.json.permission], [2, 'deny']);
  assert.match(denied.json.agent_message, /exec --platform android -- yarn android/);
  for (const [input, stdout, stderr] of [
    [{ ...cursor, command: 'ls' }, '{}\n', /^$/],
    [{ ...cursor, hook_event_name: 'beforeMCPExecution', command: 'adb shell server' }, '{}\n', /^$/],
    [{ tool_name: 'Monitor', tool_input: { ws: {} } }, '', /^$/],
    [{ tool_name: 'Bash', tool_input: { command: 7 } }, '', /no command, so the command is let through/],
    [null, '', /let through/],
    [{ tool_input: { command: `adb shell ${'x'.repeat(2 ** 20)}` } }, '', /over 1 MB/],
  ]) {
    const result = await hook(input);
    assert.deepEqual([result.status, result.stdout], [0, stdout]);
    assert.match(result.stderr, stderr);
  }
});
