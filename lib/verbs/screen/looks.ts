/** Seeing the screen. */

import { extname, resolve } from 'node:path';
import { withViewer } from '../../apps/watching.js';
import { usageError } from '../../base/errors.js';
import { validateWritable } from '../../base/files.js';
import { boolean, exactText, wholeNumber } from '../../base/readers.js';
import { requireElementTarget } from '../../screen/act/locate.js';
import { parseTarget } from '../../screen/act/target.js';
import type { FindResult } from '../../screen/find.js';
import { changesSinceShown, findOne, lookAhead, observe, savedScreen } from '../../screen/looks.js';
import { openViewer } from '../../screen/open-viewer.js';
import { legendOf, takeScreenshot } from '../../screen/pictures/screenshot.js';
import { option, required } from '../fields.js';
import { milliseconds, name } from '../values.js';
import { deviceVerb } from '../verb.js';
import { BACKEND, describeChange, FUZZY, lookNote, withoutText } from './viewing.js';

const READING = {
  ...BACKEND,
  timeout: option(milliseconds, 'How long to try again after a failed dump (default: 10s)'),
};
const INTERACTIVE = { interactive: option(boolean, 'Only what can be acted on', { alias: 'i' }) };
const FROM = { from: option(name, 'Read this saved dump, or - for stdin, with no lease') };
const SEEING = { acts: false, note: lookNote };

export const look = deviceVerb({
  ...SEEING,
  summary: 'Print what is on the screen',
  input: {
    ...INTERACTIVE,
    all: option(boolean, 'The whole tree, hidden nodes too'),
    actions: option(boolean, 'Give each element a step that names it by a selector, for act or a flow'),
    ...FROM,
    ...READING,
  },
  run: ({ backend, ...view }, call) => withViewer(call, backend, (viewer) => observe(viewer, view, call)),
  withoutDevice: ({ from, ...view }) =>
    from ? savedScreen(from).then((saved) => saved.observe(view)) : undefined,
  text: ({ rendered }) => rendered.split('\n'),
  json: (seen) => withoutText(seen),
});

export const prefetch = deviceVerb({
  summary: 'Take the next look while the caller thinks',
  input: READING,
  acts: false,
  run: async ({ backend, timeout }, call) => lookAhead(await openViewer(call, backend), timeout, call),
});

export const find = deviceVerb({
  ...SEEING,
  summary: 'Print the one element that a selector matches, or exit 1',
  examples: ["device-ui find 'Sign in'", "device-ui find 'role=switch near=Wi-Fi' --json | device-tap -"],
  input: {
    selector: required(exactText, 'A selector or a ref', { operand: '<selector>' }),
    ...FUZZY,
    ...FROM,
    ...READING,
  },
  check: ({ selector }) => void parseTarget(selector),
  async run({ selector, fuzzy, backend, timeout }, call): Promise<FindResult> {
    const target = requireElementTarget(parseTarget(selector));
    return withViewer(call, backend, (viewer) => findOne(viewer, target, { fuzzy, timeout }), {
      isCheck: true,
    });
  },
  withoutDevice: ({ from, selector, fuzzy }) =>
    from ? savedScreen(from).then((saved) => saved.find(selector, { fuzzy })) : undefined,
  text: ({ rendered }) => rendered.split('\n'),
  json: (seen) => withoutText(seen),
});

export const diff = deviceVerb({
  ...SEEING,
  summary: 'Print what has changed since the screen was last shown',
  examples: ['device-ui diff'],
  input: READING,
  run: ({ backend, timeout }, call) =>
    withViewer(call, backend, (viewer) => changesSinceShown(viewer, timeout)),
  text: describeChange,
  json: (seen) => withoutText(seen),
});

export const screenshot = deviceVerb({
  summary: 'Save a PNG of the screen; - is stdout',
  examples: ['device-ui screenshot screen.png', 'device-ui screenshot marked.png --marks -i'],
  input: {
    path: option(name, 'Where to save it; missing folders are made', { operand: '<file>' }),
    marks: option(boolean, "Draw each ref's number in a box, and print the legend"),
    grid: option(boolean, 'Draw cells from A1, to tap with grid=C7'),
    maxSize: option(wholeNumber(64), 'Scale it down until its longer side has at most this many pixels'),
    /** Scale it down until the PNG is no larger. */
    maxBytes: option(wholeNumber(2 ** 15)),
    ...INTERACTIVE,
    ...READING,
  },
  acts: false,
  check({ marks, grid, path = '' }) {
    // A longer ending, such as mktemp's, names no format.
    if (/^\.(?!png$)[a-z][a-z\d]{1,3}$/i.test(extname(path)))
      throw usageError(
        `a screenshot is a PNG, and cannot be saved as ${extname(path)}`,
        'End the name in .png.',
      );
    if (marks && grid) throw usageError('marks and a grid would hide each other', 'Choose one.');
  },
  async run({ path: file, backend, ...options }, call) {
    const path =
      file && file !== '-' ? validateWritable(resolve(call.cwd, file), { makesFolder: true }) : undefined;
    return withViewer(call, backend, (viewer) => takeScreenshot(viewer, { ...options, path }));
  },
  text: (shot) =>
    shot.path ? [`saved ${shot.path}, ${shot.width}x${shot.height}`, ...legendOf(shot)] : shot.png,
  json({ png: _, ...shot }) {
    if (shot.path) return withoutText(shot);
    throw usageError('with --json, the picture needs a file', 'Name one, as in screen.png.');
  },
  note: (shot, input, isForAgent) => [
    ...(shot.path ? [] : legendOf(shot)),
    ...lookNote(shot, input, isForAgent),
  ],
});
