import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { LogRedactor } from '../../lib/apps/log-redaction.js';
import { readRequests } from '../../lib/apps/network/read.js';
import { redactCrash } from '../../lib/apps/redact-crash.js';
import { Secrets } from '../../lib/base/secrets.js';
import { leased } from '../screen/support.js';
import { needs } from '../support/rig.js';
import { logcatLine, unifiedLine } from './log-writers.js';

const APP = 'com.example.app';
const SECRET = 'Tr0ub4dor&3xyz';
const secrets = new Secrets({}, { pin: SECRET });

function redacted(lines) {
  const shown = [];
  const log = new LogRedactor({ secrets }, (line) => shown.push(line));
  for (const line of lines) log.add(line);
  log.flush();
  return shown;
}

const assertShown = (given, shown = given) =>
  assert.deepEqual(
    redacted(given.map((text) => logcatLine(text))),
    shown.map((text) => logcatLine(text)),
  );

test('a secret that is cut anywhere is hidden in both lines, whatever lies between them', () => {
  const spelt = SECRET.replace('&', '\\u0026');
  for (const write of [logcatLine, unifiedLine])
    for (let at = 1; at < spelt.length; at++) {
      const log = (first, second) => [
        write(`a ${first}`),
        logcatLine('noise', { thread: 9 }),
        write(`${second} b`),
      ];
      assert.deepEqual(redacted(log(spelt.slice(0, at), spelt.slice(at))), log('%pin%', '%pin%'));
    }
  assertShown(['║ Tr0ub', '║ 4dor&3xyz'], ['║ %pin%', '║ %pin%']);
  const long = '.'.repeat(4050);
  assertShown([`${long}Tr0ub4`, 'next'], [`${long}%pin%`, 'next']);
  assertShown(['Tr0ub', 'le']);
  const lines = (first, second) => Array.from({ length: 9001 }, (_, at) => ['.', first, second][at % 3]);
  assertShown(lines('Tr0ub', '4dor&3xyz'), lines('%pin%', '%pin%'));
});

test('a followed log shows no character of a secret whose second half is late', (t) => {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  const followed = (...texts) => {
    const shown = [];
    const log = new LogRedactor({ secrets }, (line) => shown.push(line), assert.ifError);
    for (const text of texts) {
      log.add(logcatLine(text));
      t.mock.timers.tick(1000);
    }
    return shown;
  };
  for (const before of ['', 'sent=', 'x'.repeat(4000)])
    for (let at = 1; at < SECRET.length; at++)
      assert.deepEqual(followed(before + SECRET.slice(0, at), `${SECRET.slice(at)} b`), [
        logcatLine(`${before}%pin%`),
        logcatLine('%pin% b'),
      ]);
  assert.deepEqual(followed('start', 'attr'), [logcatLine('start'), logcatLine('attr')]);
});

test("a log's credentials are hidden, also across lines, and its other text is kept", () => {
  for (const pattern of [
    'Authorization: Bearer @',
    '-> Cookie: @',
    'curl -H "x:Bearer @"',
    '{"url":"https:\\/\\/a.example\\/?n\\u003d1\\u0026token\\u003d@"}',
    '<password>@</password><string name="api_key">@</string>',
    'Login(user=ann, password=@, n=1)',
    '    password = @',
  ])
    assertShown([pattern.replaceAll('@', 'sk-live-1111')], [pattern.replaceAll('@', 'REDACTED')]);
  assertShown(['Set-Cookie: a=1; Expires=Mon, 1 Jan; b=2'], ['Set-Cookie: REDACTED']);
  const start = '{"password":'.padStart(3996);
  assertShown([`${start}"abc`, 'def","n":1}'], [`${start}"REDACTED"`, '"REDACTED","n":1}']);
  const part = ['form-data; name="password"', 'Content-Length: 1', ''];
  assertShown([...part, 'x', '--b'], [...part, 'REDACTED', '--b']);
  assertShown([
    'java.security.InvalidKeyException: too short',
    '\tat a.TokenStore.get(TokenStore.kt:12)',
    'Bearer expected',
  ]);
});

test('crashes and requests are redacted as the log is', () => {
  const details = ['a.AuthException: Tr0ub', '4dor&3xyz', 'Cookie: a=1'];
  const crash = redactCrash({ app: APP, kind: 'java', at: '', summary: details[0], details }, secrets);
  assert.deepEqual(
    [crash.summary, ...crash.details],
    ['a.AuthException: %pin%', 'a.AuthException: %pin%', '%pin%', 'Cookie: REDACTED'],
  );
  const lines = [
    '--> POST https://a.example/',
    'Cookie: '.padEnd(4000, 'c'),
    'rest',
    '',
    'Tr0ub',
    '4dor&3xyz',
    '--> END POST',
  ];
  const [request] = readRequests(
    lines.map((text) => logcatLine(text)),
    { headers: true, bodies: true, secrets },
  );
  assert.deepEqual([request.requestHeaders, request.requestBody], [{ Cookie: 'REDACTED' }, '%pin%\n%pin%']);
});

test('logs, a followed log and evidence hide the same', needs('adb'), async (t) => {
  const { ok, start, phone, worktree, device } = await leased(t);
  const env = { MOBILE_SECRET_PIN: SECRET };
  await ok(`device-app open ${APP}`);
  const log = (text) => phone.logcat(phone.packages.installed.get(APP).pid, 'Shop', text);
  const follower = start(['device-app', 'logs', '--follow'], { env });
  log('Authorization: Bearer AAAA1111\n{"password":"CCCC3333"}\nsent Tr0ub');
  await follower.prints(/sent/);
  log('4dor&3xyz done');
  await follower.prints(/done/);
  follower.child.kill('SIGINT');
  await follower.done;
  // Only the command has the secret here.
  await device.exec(['false', 'Authorization: Bearer AAAA1111'], { evidence: 'out', env });
  const kept = ['device.log', 'index.html'].map((name) =>
    readFileSync(join(worktree('main'), 'out', name), 'utf8'),
  );
  for (const text of [follower.stdout, (await ok('device-app logs', { env })).stdout, ...kept]) {
    assert.match(text, /Bearer REDACTED.*sent %pin%.*%pin% done/s);
    assert.doesNotMatch(text, /AAAA1111|CCCC3333|Tr0ub|4dor/);
  }
  assert.match((await ok('device-app logs --tail 1', { env })).stdout, /^[^\n]*: %pin% done\n$/);
  assert.match((await ok('device-app logs --reveal', { env })).stdout, /AAAA1111.*sent %pin%/s);
  const onLine = () => assert.fail('the listener broke');
  await assert.rejects(device.apps.logs({ follow: true, onLine }), /the listener broke/);
});

test("a long log's tail is the same whether or not the rest is searched, also if a secret begins before it", () => {
  for (const length of [3999, 4000, 4001, 7450, 9000]) {
    const lines = Array.from({ length }, (_, index) => logcatLine(`line ${index}`, { thread: 9 }));
    lines[length - 450] = logcatLine(`a ${SECRET.slice(0, 5)}`);
    lines[length - 50] = logcatLine(`${SECRET.slice(5)} b`);
    const shown = [];
    const log = new LogRedactor({ secrets }, (line) => shown.push(line));
    log.needOnlyLast(50);
    for (const line of lines) log.add(line);
    log.flush();
    assert.equal(shown.at(-50), logcatLine('%pin% b'));
    assert.deepEqual(shown, redacted(lines).slice(-shown.length));
  }
});
