import { onBranch } from './support.js';

export const SCENE_LAB = {
  phones: [{ name: 'Pixel_8' }, { name: 'Pixel_9', api: 35 }],
  simulators: [{ name: 'iPhone 17', booted: true }],
};

/** Three worktrees at work, and two that wait. Resolves once all have got there. */
export async function stageScene(r) {
  const branches = { login: 'fix/remember-me', search: 'swipe-to-delete', camera: 'photo-notes' };
  for (const [name, branch] of Object.entries(branches)) onBranch(r.worktree(name), branch);
  const agent = { CLAUDECODE: '1', CLAUDE_PID: String(process.pid), CLAUDE_CODE_SESSION_ID: 'one' };
  const work = async (cwd, flags, lines, env = {}) => {
    r.write({ 'app.apk': 'package=com.example.app\n' }, cwd);
    await r.acquire(flags, { cwd, env });
    for (const line of lines) await r.ok(line, { cwd, env });
  };
  const signIn = ['device-tap Email --type ann@example.com', 'device-tap Password --type example --submit'];
  await Promise.all([
    work(
      'login',
      '--device Pixel_8 --label login-tests',
      [
        'device-app install app.apk',
        'device-app open com.example.app',
        signIn[0],
        'device-tap Password --type example',
        "device-tap 'Remember me'",
      ],
      agent,
    ),
    work('search', '--device Pixel_9 --label nightly', [...signIn, 'device-ui wait Inbox']),
    work('camera', "--device 'iPhone 17'", [
      ...signIn,
      "device-tap 'Item 2'",
      "device-tap Notes --type 'Bring a tripod'",
    ]),
  ]);
  r.write({ gradlew: '#!/bin/sh\necho started; exec sleep 600' }, 'search');
  await r
    .start('exec device-lease exec -- ./gradlew connectedAndroidTest', { cwd: 'search' })
    .prints(/started/);
  await r.run('device-lease acquire --platform android --wait 1s --label receipts', { cwd: 'checkout' });
  await r.start('exec device-session --platform ios --label smoke -- true', { cwd: 'release' }).says(/place/);
}
