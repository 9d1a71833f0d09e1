// The blocks marked `sh` are the ones that a virtual device can serve. Each page runs in one shell, as a reader's would.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { needs, ROOT, rig } from '../support/rig.js';

const PAGES = ['README.md', ...readdirSync(join(ROOT, 'guides')).map((name) => `guides/${name}`)].filter(
  (page) => page.endsWith('.md'),
);
const read = (page) => readFileSync(join(ROOT, page), 'utf8');
const blocks = (page, language) =>
  [...read(page).matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, 'gms'))].map(([, code]) => code);
const LAB = { phones: [{ name: 'Pixel_8' }], simulators: [{ name: 'iPhone 17' }], avds: [] };
const TWO_PIXELS = { phones: [{ name: 'Pixel_8' }, { name: 'Pixel_9' }] };

const FIRST_GUIDE = 'guides/getting-started.md';
const notShown = (page, output) =>
  blocks(page, 'text')
    .flatMap((code) => code.split('\n'))
    .filter((line) => !output.includes(line));

test(
  `${FIRST_GUIDE} gives two worktrees an emulator each, in the shell of npm run lab`,
  needs('bash', 'git'),
  async () => {
    const lab = spawn(process.execPath, ['--import', 'tsx', 'test/lab-shell.ts'], {
      cwd: ROOT,
      detached: true,
    });
    lab.stdin.end(['set -e', ...blocks(FIRST_GUIDE, 'sh')].join('\n'));
    const [stdout, stderr, [status]] = await Promise.all([
      text(lab.stdout),
      text(lab.stderr),
      once(lab, 'exit'),
    ]);
    assert.equal(status, 0, stdout + stderr);
    assert.deepEqual(notShown(FIRST_GUIDE, stdout), []);
    const seenByAdb = [...stdout.matchAll(/^List of devices attached\n(emulator-\d+)\tdevice\n\n/gm)];
    assert.equal(new Set(seenByAdb.map(([, serial]) => serial)).size, 2, stdout);
    for (const row of [/leased +\S+\/login /, /leased +\S+\/search /, /free +physical phone/])
      assert.match(stdout, row);
    assert.equal(existsSync(/run (\S+)\/enter/.exec(stdout)[1]), false);
  },
);

for (const page of PAGES.filter((page) => page !== FIRST_GUIDE)) {
  const script = blocks(page, 'sh').filter((code) => !code.startsWith('npm '));
  if (script.length === 0) continue;
  test(`the commands of ${page} work`, needs('adb'), async (t) => {
    const { ok, worktree } = await rig(t, /\/(leasing|ci)\.md$/.test(page) ? TWO_PIXELS : LAB);
    writeFileSync(join(worktree('main'), 'gradlew'), '#!/bin/sh\nexec adb shell true', { mode: 0o755 });
    writeFileSync(join(worktree('main'), 'app.apk'), 'package=com.example.app\n');
    const { stdout } = await ok(['sh', '-ec', script.join('\n')]);
    assert.deepEqual(notShown(page, stdout), []);
  });
}

test('the JavaScript in the guides runs', async (t) => {
  // A lab that the code starts must not take this one's adb for the real one.
  const { ok } = await rig(t, { adb: 'stand-in' });
  const dump = '<hierarchy><node text="Item 3" bounds="[0,0][9,9]"/></hierarchy>';
  for (const code of PAGES.flatMap((page) => blocks(page, 'js'))) {
    const script = code.replace(/'device-lease(?:\/(\w+))?'/g, (_, name = 'index') =>
      JSON.stringify(join(ROOT, `dist/${name}.js`)),
    );
    await ok([
      'sh',
      '-ec',
      'echo "$1" > window_dump.xml; node --input-type=module -e "$2"',
      'sh',
      dump,
      script,
    ]);
  }
});

test('the messages that the troubleshooting guide quotes are in the source', () => {
  const source = readdirSync(join(ROOT, 'lib'), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.ts'))
    .map((name) => read(`lib/${name}`))
    .join('\n');
  const quoted = [...read('guides/troubleshooting.md').matchAll(/^\| ([^|]*)/gm)]
    .flatMap(([, symptom]) => [...symptom.matchAll(/`(.*?)`/g)])
    .flatMap(([, message]) => message.split('…').map((part) => part.trim()));
  assert.ok(quoted.length > 20);
  assert.deepEqual(
    quoted.filter((part) => !source.includes(part)),
    [],
  );
});

test('every link between the pages leads to a heading', () => {
  const anchors = (page) =>
    [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  for (const page of PAGES) {
    for (const [link, file, anchor] of read(page).matchAll(/\]\((?!http)([^)#]*)(?:#([^)]*))?\)/g)) {
      const target = file ? join(dirname(page), file) : page;
      assert.ok(
        existsSync(join(ROOT, target)) && (!anchor || anchors(target).includes(anchor)),
        `${page}: ${link}`,
      );
    }
  }
});
