/**
 * Runs the built commands with every flag that the reference lists for them, on virtual devices. Flags that go together
 * share a run, to keep this quick.
 */
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { release } from '../../lib/client/index.js';
import { liveRecords, stopRecorded } from '../../lib/metro/records.js';
import { freePort } from '../../lib/testing/listener.js';
import { zip } from '../support/archives.js';
import { makeCertificate } from '../support/certificate.js';
import { startGitHub } from '../support/github.js';
import { needs, ROOT, rig, TWO_PHONES } from '../support/rig.js';

const APP = 'com.example.app';
const BUILD = zip({ 'a.apk': 'package=a.b', 'c.apk': 'package=c.d' });

/** For a flag that a line does not spell as `--flag=value`. The capitals are variables of the shell. */
const VALUES = {
  ...{ var: 'TITLE=Welcome', 'yield-after': '10m', 'avd-prefix': 'mobile-agent', 'duration-minutes': 0.001 },
  ...{ 'keep-apps': 'com.example.app', shell: 'fish', socket: '$TMPDIR/lease.sock' },
  ...{ token: '$TOKEN', platform: 'android', as: 'one', owner: 'ann', device: 'Pixel_A', profile: 'plain' },
  ...{ count: 1, reason: 'demo', os: 14, api: 34, 'ios-family': 'iphone', label: 'work', priority: 'high' },
  ...{ ttl: '5m', 'ttl-minutes': 5, 'max-hold': '1h', wait: '30s', 'wait-seconds': 30, timeout: '60s' },
  ...{ provider: 'browserstack', url: '$BROWSERSTACK_HUB_URL', parallels: 2, 'other-apps': 'bs://1' },
  ...{ project: '.', build: 'b', name: 'n', orientation: 'portrait', geolocation: 'FR', language: 'fr' },
  ...{ timezone: 'New_York', locale: 'CA', 'network-profile': '4g-lte-good', 'custom-network': '1,2,3,4' },
  ...{
    capabilities: '{}',
    evidence: 'out',
    'test-results': 'reports',
    for: '1ms',
    'while-pid': '$$',
    since: '1h',
    limit: 5,
    size: 1,
  },
  ...{
    backend: 'uiautomator',
    dir: '.',
    'answer-within': '5s',
    shards: 1,
    from: 'dump.xml',
    'max-size': 200,
  },
  ...{ record: 'steps.flow', duration: '100ms', app: APP, activity: '.MainActivity', extras: '{}', tail: 5 },
  ...{ pick: 'a.apk', branch: 'main', sha256: createHash('sha256').update(BUILD).digest('hex'), 'max-mb': 5 },
  ...{
    level: 'info',
    link: 'example://{event}',
    finger: 1,
    quality: 'low',
    port: '$PORT',
    host: '127.0.0.1',
  },
  ...{
    kind: 'react-native',
    'public-url': 'http://127.0.0.1:$PORT',
    junit: 'junit.xml',
    jobs: 1,
    retries: 1,
  },
};

const HOSTED = [
  '--provider --device="$MODEL" --app=bs://1 --other-apps --project --build --name --orientation --geolocation --timezone --language --locale --network-profile --tunnel --capabilities',
  '--provider --device="iPhone 15" --app=bs://1 --custom-network --no-resign',
  '--provider=webdriver --os=14.0 --platform --url --parallels --app=bs://1 --device="$MODEL"',
];
const leasing = (end = '', more = []) =>
  [
    '--device=Pixel_B --os=15 --api=35 --owner=bob',
    '--ios-family --fresh --ttl-minutes',
    ...more,
    ...HOSTED,
  ].map((line, index) => `${line}${index > 0 ? ' --owner=bob' : ''} ${end}`);
const QUEUEING = ['--count --platform --wait-seconds'];

/**
 * By command, in the order in which they run. A flag that none of a command's lines has is added to its first, and a
 * command that is not here runs once, without arguments. A line may end with the status that is right for it.
 */
const LINES = {
  'device-lease acquire': leasing('', QUEUEING),
  'device-session': leasing('-- true', [...QUEUEING, '--shards --platform --ttl-minutes --wait-seconds']),
  'device-lease mcp': leasing(),
  'device-flow test': leasing('flows', ['--platform --wait-seconds']).concat(
    '--token flows',
    'flows --check',
  ),
  'device-lease artifacts': ['$SESSION'],
  'device-lease exec': ['-- true', '--ttl-minutes --token -- true'],
  'device-lease keep-alive': ['', '--duration-minutes --ttl-minutes --token'],
  'device-lease renew': ['', '--ttl-minutes --token'],
  'device-lease list': ['', '--watch'],
  'device-lease doctor': ['--device=Pixel_B'],
  'device-lease pool': ['--size', '--prune --delete'],
  'device-lease init': ['', 'claude --user --remove'],
  'device-lease shell': ['zsh'],
  'device-flow': ['flows/a.flow', 'flows/a.flow --check'],
  'device-ui': ['', '--all --token', '-i --from'],
  'device-ui find': ['Welcome', 'Saved --from'],
  'device-ui wait': ['Absent'],
  'device-ui get': ['Welcome'],
  'device-ui is': ['Welcome hidden'],
  'device-ui count': ['Welcome'],
  'device-ui screenshot': ['a.png', 'a.png -i --grid --token'],
  'device-tap': [
    'Welcome --long --duration --optional',
    ...['Welcome --double', '10,300 --to=10,400', '--swipe=up', '--pinch=2', '--rotate=90', '--key=tab'],
    ...[
      'id=remember --set=on',
      'Email --type=a --clear --submit --focus-check',
      '--scroll=down --until=Welcome',
    ],
    ...['--replay=steps.jsonl', 'Welcome --slide=50% => 1', '--alert=accept --timeout=0 => 1'],
  ].map((line) => `--token ${line}`),
  'device-app install': ['github:acme/shop/app'],
  'device-app uninstall': ['a.b'],
  'device-app clear': [APP],
  'device-app stop': [APP],
  'device-app open': [APP, 'example://inbox --app --token'],
  'device-app logs': [APP, '--all --token', '--follow --token', '-f --token'],
  'device-app network': ['--url=shop'],
  'device-app permission': [`grant camera ${APP}`],
  'device-app push': [`${APP} push.json`],
  'device-app event': ['ping'],
  'device-app put': ['push.json files/a.json'],
  'device-app fetch': ['files/a.json fetched.json'],
  'device-app shade': ['close'],
  'device-app face': ['enroll --platform=ios --device=$SIMULATOR --token=$IOS_TOKEN'],
  'device-app clipboard': ['text --platform=ios --device=$SIMULATOR --token=$IOS_TOKEN'],
  'device-app record': ['a.mp4 --duration=1s'],
  'device-app keyboard': ['hide'],
  'device-app set': ['locale fr-FR'],
  'device-app get': ['locale'],
  'device-app rotate': ['portrait'],
  'device-app appearance': ['dark'],
  'device-app reverse': ['3000 $PORT'],
  'device-app metro': ['start', 'start --public-url --port --token'],
  'device-app reload': [''],
  'device-lease recover': ['', '--token --platform'],
  'device-lease release': ['', '--force --device=$SIMULATOR', '--all --owner'],
};

const METRO = `#!/usr/bin/env node
require('node:http').createServer((request, response) => {
  response.setHeader('X-React-Native-Project-Root', encodeURI(process.cwd()));
  response.end('packager-status:running');
}).listen(process.argv[4], '127.0.0.1');`;

/** By command: its flags, each with whether it takes a value. */
function readReference() {
  const page = readFileSync(join(ROOT, 'guides/reference.md'), 'utf8');
  const sections = page.split(/^##+ /m).map((section) => [section.split('\n', 1)[0], section]);
  const inTable = (section) =>
    [...section.matchAll(/^\| `(--[\w-]+)( VALUE)?`(?:, `(-\w)`)?/gm)].flatMap(([, flag, value, alias]) =>
      [flag, alias].filter(Boolean).map((name) => [name, Boolean(value)]),
    );
  const shared = new Map(inTable(sections.find(([title]) => title === 'Shared flags')[1]));
  const inList = (section) =>
    (/^Shared flags:.*/m.exec(section)?.[0].match(/--[\w-]+/g) ?? []).map((flag) => [flag, shared.get(flag)]);
  return new Map(
    sections
      .filter(([title]) => title.startsWith('device-'))
      .map(([title, section]) => [
        title,
        new Map([...inTable(section), ...inList(section), ['--json', false]]),
      ]),
  );
}

function runsOf(title, flags) {
  const lines = (LINES[title] ?? ['']).map((line) => line.split(' => '));
  const named = lines
    .flatMap(([line]) => line.split(' '))
    .map((word) => word.replace(/^--no-/, '--').split('=')[0]);
  const others = [...flags.keys()].filter((flag) => !named.includes(flag));
  const withValue = (word) => {
    if (!flags.get(word)) return word;
    assert.ok(word.slice(2) in VALUES, `add a value for ${word} to this test`);
    return `${word} ${VALUES[word.slice(2)]}`;
  };
  return lines.map(([line, status = 0], index) => ({
    line: [title, ...[...(index === 0 ? others : []), ...line.split(' ')].map(withValue)].join(' '),
    status: Number(status),
  }));
}

test(
  'every flag in the reference works on every command that lists it',
  needs('adb', 'openssl'),
  async (t) => {
    let r;
    t.after(() => Promise.all(liveRecords(r.lab.env).map(stopRecorded)));
    const simulators = [{ name: 'iPhone 17', booted: true }];
    r = await rig(t, { ...TWO_PHONES, simulators, avds: [] });
    const service = await r.lab.addBrowserStack();
    service.uploads.push({ app_url: 'bs://1' });
    const certificate = makeCertificate(r.lab.folder, 'IP:127.0.0.1');
    const hub = await startGitHub(t, certificate);
    hub.add('app', BUILD);
    r.write({
      'device-lease.json': { profiles: { plain: {} } },
      'package.json': { dependencies: { 'react-native': '*' } },
      'node_modules/.bin/react-native': METRO,
      'flows/a.flow': 'var TITLE Welcome\nui count ${TITLE}',
      'steps.jsonl': { version: 1, action: 'key', key: 'tab' },
      'push.json': { action: 'a.PING' },
      'dump.xml':
        '<hierarchy><node text="Saved" class="android.widget.TextView" bounds="[0,0][99,99]"/></hierarchy>',
    });
    const android = await r.acquire('--owner ann --as one --device Pixel_A');
    const ios = await r.acquire('--owner ann --as one --platform ios');
    const env = {
      ...hub.env,
      ...{ NODE_EXTRA_CA_CERTS: certificate.certFile, PORT: String(await freePort()) },
      ...{ TOKEN: android.token, IOS_TOKEN: ios.token, SIMULATOR: ios.deviceId, MODEL: 'Google Pixel 8' },
      ...{ WEBDRIVER_USERNAME: service.credentials.user, WEBDRIVER_ACCESS_KEY: service.credentials.key },
    };

    const reference = readReference();
    assert.ok(reference.size > 50 && reference.get('device-session').get('--ttl-minutes'));
    const unlisted = [...reference.keys()].filter((title) => !(title in LINES));
    const faults = [];
    for (const title of [...unlisted, ...Object.keys(LINES)])
      for (const { line, status } of runsOf(title, reference.get(title))) {
        const SESSION = [...service.sessions.keys()][0];
        const job = r.start(`exec ${line}`, { env: { ...env, SESSION } });
        if (/ (watch|--watch|--follow|-f)\b/.test(line)) {
          await job.says(/./);
          job.child.kill('SIGINT');
        }
        await job.done;
        const said = job.stdout + job.stderr;
        if (job.status !== status || /INTERNAL|\n +at /.test(said))
          faults.push(`${line}\n  ${job.status}: ${said.slice(-400)}`);
        if (title === 'device-lease acquire')
          await release({ ...r.client(), env: { ...r.lab.env, ...env }, owner: 'bob', all: true });
      }
    assert.ok(faults.length === 0, faults.join('\n'));
  },
);
