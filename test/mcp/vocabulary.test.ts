import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { RULE, SKILL } from '../../lib/agents/texts.js';
import { refusalOf } from '../../lib/mcp/answers.js';
import { chooseOffer, givenTo } from '../../lib/mcp/arguments.js';
import { describeTool, loadOffers } from '../../lib/mcp/offers.js';
import { FLOW_LINES, INSTRUCTIONS, MEANINGS } from '../../lib/mcp/texts.js';
import { inToolTerms } from '../../lib/mcp/wording.js';
import { connect } from '../support/mcp.js';
import { ONE_PHONE, ROOT, rig } from '../support/rig.js';

const offers = await loadOffers([]);
const [tap] = offers.get('tap');

test('all that an agent is told beforehand is under 15,000 bytes, and teaches switches, a clean start and Metro', () => {
  const tools = JSON.stringify({ tools: [...offers].map(([name, each]) => describeTool(name, each)) });
  const bytes = Buffer.byteLength(tools + INSTRUCTIONS + RULE + SKILL);
  assert.ok(bytes < 15_000, `${bytes} bytes`);
  for (const lesson of [/--set on/, /open \S+ --clear/, /device-app metro start/])
    for (const text of [tools, SKILL]) assert.match(text, lesson);
  for (const line of RULE.split('\n').filter(Boolean)) assert.ok(!SKILL.includes(line), line);
  for (const [tool, meanings] of Object.entries(MEANINGS))
    for (const key of Object.keys(meanings))
      assert.ok(
        offers.get(tool).some(({ fields }) => key in fields),
        key,
      );
});

test('an app is app in every action that takes one', () => {
  const given = (args) => givenTo(chooseOffer(offers.get('app'), args), args);
  for (const action of ['uninstall', 'stop', 'clear'])
    for (const key of ['app', 'id']) assert.deepEqual(given({ do: action, [key]: 'a.b' }), { app: 'a.b' });
  assert.deepEqual(given({ do: 'open', app: 'a.b', clear: true }), { target: 'a.b', clear: true });
  assert.deepEqual(given({ do: 'open', app: 'a.b', target: 'a://c' }), { app: 'a.b', target: 'a://c' });
  assert.deepEqual(given({ do: 'install', app: 'a.apk' }), { source: 'a.apk' });
  assert.throws(() => given({ do: 'install', app: 'a.b', source: 'a.apk' }), /app is not an option/);
  assert.throws(() => given({ do: 'open' }), /app is missing/);
  assert.throws(() => given({ do: 'clear', app: 'a.b', id: 'c.d' }), /id is not an option/);
  for (const { name, fields } of [...offers.values()].flat()) assert.ok(!('id' in fields), name);
});

test('a hint gives the call that does what its command does', () => {
  for (const [hint, expected] of [
    [
      String.raw`Try: device-tap --scroll down --until 'Ann'\''s --key device-ui'`,
      `Try: the scroll tool {"direction":"down","until":"Ann's --key device-ui"}`,
    ],
    [
      'Use device-tap 5%,0% --to 5%,70%, and close it with --key home.',
      'Use the swipe tool {"target":"5%,0%","to":"5%,70%"}, and close it with the key tool {"key":"home"}.',
    ],
    ['See device-app crashes and device-app logs.', 'See the logs tool {"do":"crashes"} and the logs tool.'],
    ['With: device-app open com.a.b', 'With: the app tool {"do":"open","app":"com.a.b"}'],
    [
      'Use device-app keyboard hide, or wait.',
      'Use the state tool {"do":"keyboard","action":"hide"}, or wait.',
    ],
    ['Answer it with device-tap --alert.', 'Answer it with the alert tool.'],
    ['Give it longer with --timeout.', 'Give it longer with `timeout`.'],
    ['device-lease acquire --platform ios --as b', 'the acquire tool {"platform":"ios","as":"b"}'],
    ['Use --api. device-ui shows it.', "Use the acquire tool's `api`. The look tool shows it."],
    ['text "Run device-ui --all" is there'],
    ['Run device-lease release --force --device a, or device-lease recover. Upgrade device-lease.'],
  ])
    assert.equal(inToolTerms(hint, tap), expected ?? hint);
  const hint = 'Correct the selector. --fuzzy accepts a single near spelling.';
  assert.equal(refusalOf({ message: 'no', hint }, tap).texts[1], 'Correct the selector.');
  const { texts } = refusalOf({ message: 'no', hint: 'Name it. --no-focus-check types regardless.' }, tap);
  assert.match(texts[2], /in a step of the flow tool/);
});

/** The folders whose errors and notices can reach a tool's caller. */
const REACHED = ['access', 'acquire', 'apps', 'drivers', 'flows', 'lease', 'listing', 'metro', 'screen'];
const COMMAND = /(?<![\w./-])device-(ui|tap|app \w|flow |lease (acquire|release|list|status)).*/g;
/** What no tool does. */
const SHELL_ONLY = new RegExp(
  '^device-(lease (release --(force|all|owner)|acquire .*--as-is)|app (metro|record|put)' +
    '|flow (test|--(allow-crash|timeout))|tap --record|ui find --json)',
);

test('no hint names a shell command where a tool does the same', () => {
  const lines = REACHED.flatMap((folder) =>
    readdirSync(join(ROOT, 'lib', folder), { recursive: true })
      .filter((name) => name.endsWith('.ts'))
      .flatMap((name) =>
        readFileSync(join(ROOT, 'lib', folder, name), 'utf8')
          .replace(/^\s*(\/\*.*?\*\/|\/\/[^\n]*)/gms, '')
          .split('\n'),
      ),
  ).filter((line) => line.match(COMMAND));
  assert.ok(lines.length > 60);
  const left = [];
  for (const line of lines) {
    // The string's own quotes go, and a value stands in for what is put into it.
    const hint = line
      .replace(/\$\{sensor\}/g, 'face')
      .replace(/\$\{[^{}]*\}/g, ' VALUE')
      .replace(/['"`]/g, '\n')
      .replace(/ +/g, ' ');
    const said = inToolTerms(hint, tap);
    left.push(...(said.match(COMMAND) ?? []).filter((each) => !SHELL_ONLY.test(each)));
    for (const [, tool, json = '{}'] of said.matchAll(/[Tt]he (\w+) tool( \{.*?\})?/g)) {
      const { do: choice, ...args } = JSON.parse(json);
      const { fields } = chooseOffer(offers.get(tool), { do: choice });
      for (const key of Object.keys(args)) assert.ok(key in fields, said);
    }
  }
  assert.deepEqual(left, []);
});

test("the flow tool's lessons are steps that it runs, and answers speak of tools alone", async (t) => {
  const r = await rig(t, ONE_PHONE);
  const { call, yes, no, close } = await connect(r);
  try {
    await yes('acquire');
    // Every line is checked before the first is run.
    await no('flow', { text: ['ui wait Never --timeout 0', ...FLOW_LINES].join('\n') }, /line 1: .*Never/);
    const answers = [
      await yes('app', { do: 'open', app: 'com.example.app', clear: true }),
      await yes('app', { do: 'clear', app: 'com.example.app' }, /^cleared/),
      await yes('app', { do: 'open', app: 'com.example.app' }),
      await yes('look'),
      await yes('look', { do: 'find', selector: 'Email' }),
      await yes('screenshot', { marks: true }),
      await yes('toggle', { target: 'Remember me', state: 'on' }),
      await no('tap', { target: 'Sing in', timeout: '0' }),
      await no('tap', { target: '@e999' }, /the look tool/),
      await no('flow', { text: 'tap @e999' }, /the look tool/),
    ];
    r.lab.phones[0].crashOnTap('Remember me', 'java', 'boom');
    answers.push(await call('tap', { target: 'Remember me' }), await call('look'));
    for (const { text } of answers) assert.doesNotMatch(text, /device-(ui|tap|app)|--\w|elements? from/);
  } finally {
    await close();
  }
});
