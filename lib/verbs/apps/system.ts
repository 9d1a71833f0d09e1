/** What concerns the whole device. */

import { checkMetroOf } from '../../acquire/metro/lead.js';
import { changeSetting, readSetting } from '../../apps/settings.js';
import { recordVideo } from '../../apps/video.js';
import { readUserFile } from '../../base/files.js';
import { exactText, oneOf, reader } from '../../base/readers.js';
import { formatDuration } from '../../base/time.js';
import { ORIENTATIONS, QUALITIES } from '../../drivers/system.js';
import { option, required } from '../fields.js';
import { callback, milliseconds, name, port } from '../values.js';
import { deviceVerb } from '../verb.js';

export const record = deviceVerb({
  summary: 'Record the screen until interrupted',
  examples: [
    'device-app record demo.mp4 --duration 20s --quality low',
    'device-app record demo.mp4 & ./test.sh; kill $!; wait',
  ],
  input: {
    file: required(name, 'Where to save the video', { operand: '<file>' }),
    duration: option(milliseconds, 'Stop after this long, such as 20s'),
    quality: option(oneOf(QUALITIES), 'low or medium, for a smaller file (default: high)'),
    onStart: option(callback()),
  },
  acts: false,
  isEndless: () => true,
  run: recordVideo,
  text: ({ parts, durationMs }) => `saved ${parts.join(', ')}, ${formatDuration(durationMs)}`,
});

export const readClipboard = deviceVerb({
  summary: 'Print the clipboard, or set it to a text; - is stdin',
  examples: ['device-app clipboard', "device-app clipboard 'héllo'"],
  input: {},
  acts: false,
  run: async (_, { driver, access, secrets }) =>
    secrets.redact(await (await driver.system(access)).readClipboard()),
  // The clipboard is all that is printed, so its lines can pass for nothing else.
  text: (text) => text.split('\n'),
  json: (text) => ({ text }),
});

const textOrStdin = reader(exactText.schema, exactText, (word) =>
  word === '-' ? readUserFile('-', 2 ** 20) : word,
);

export const writeClipboard = deviceVerb({
  summary: 'Set the clipboard',
  input: { text: required(textOrStdin, '%name% stands for a secret', { operand: '[text]' }) },
  chosenBy: ['text'],
  acts: true,
  run: async ({ text }, { driver, access, secrets }) =>
    (await driver.system(access)).writeClipboard(secrets.expand(text).text),
  text: () => 'the clipboard is set',
});

export const keyboard = deviceVerb({
  summary: 'Tell whether the keyboard shows, or hide it',
  examples: ['device-app keyboard hide'],
  input: {
    action: option(oneOf(['status', 'hide', 'dismiss']), 'Default: status', { operand: '[status|hide]' }),
  },
  acts: ({ action = 'status' }) => action !== 'status',
  async run({ action = 'status' }, { driver, access }) {
    const system = await driver.system(access);
    if (action !== 'status') await system.hideKeyboard();
    return { shown: action === 'status' && (await system.isKeyboardShown()) };
  },
  text: ({ shown }) => (shown ? 'shown' : 'hidden'),
});

export const rotate = deviceVerb({
  summary: `Turn the screen, until the lease ends: ${ORIENTATIONS.join(', ')}`,
  examples: ['device-app rotate landscape'],
  input: { orientation: required(oneOf(ORIENTATIONS), 'Which way', { operand: '<orientation>' }) },
  acts: true,
  async run({ orientation }, call): Promise<void> {
    await changeSetting({ name: 'orientation', value: orientation }, call);
  },
  text: (_, { orientation }) => orientation,
  json: (_, { orientation }) => ({ orientation }),
});

export const appearance = deviceVerb({
  summary: 'Print light or dark mode, or set it until the lease ends',
  examples: ['device-app appearance dark'],
  input: { mode: option(oneOf(['light', 'dark']), 'What to set it to', { operand: '[light|dark]' }) },
  acts: ({ mode }) => mode !== undefined,
  async run({ mode }, call): Promise<string> {
    if (mode) return (await changeSetting({ name: 'appearance', value: mode }, call)).value;
    return readSetting('appearance', call);
  },
  text: (mode) => mode,
  json: (mode) => ({ appearance: mode }),
});

export const reverse = deviceVerb({
  summary: "Forward a port of the device to this machine; by default the worktree's",
  examples: ['device-app reverse 3000', 'device-app reverse 8081 "$MOBILE_DEVICE_PORT"'],
  input: {
    devicePort: option(port, "Default: the worktree's", { operand: '[device-port]' }),
    hostPort: option(port, "Default: the device's", { operand: '[host-port]' }),
  },
  acts: true,
  sharesDevice: true,
  async run(input, { driver, access, activeRun, context }) {
    const { lease } = activeRun;
    const { devicePort = lease.port, hostPort = devicePort } = input;
    if (hostPort === (lease.notes.metroPort ?? lease.port)) await checkMetroOf(context, lease, access.signal);
    await (await driver.system(access)).reverse(devicePort, hostPort);
    return { devicePort, hostPort };
  },
  text: ({ devicePort, hostPort }) => `the device's port ${devicePort} leads to ${hostPort} here`,
});
