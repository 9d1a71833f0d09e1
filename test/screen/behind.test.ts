import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Secrets } from '../../lib/base/secrets.js';
import { parseDump } from '../../lib/drivers/dumps/index.js';
import { presenceOf } from '../../lib/screen/act/absence.js';
import { parseTarget } from '../../lib/screen/act/target.js';
import { identityOf } from '../../lib/screen/identity.js';
import { parseScreen } from '../../lib/screen/index.js';
import { secretAreas } from '../../lib/screen/pictures/secrets.js';
import { reach } from '../../lib/screen/reach.js';
import { buildScreen } from '../../lib/screen/screen.js';
import { CORPUS, needsCorpus } from '../support/rig.js';
import { button, find, hierarchy, line, node, page, rendered, text } from './screens.js';

const WHOLE = [0, 0, 1000, 2000];
const labels = (dump) =>
  parseScreen(dump)
    .observe()
    .elements.map(({ label }) => label)
    .filter(Boolean)
    .join(', ');
const built = (dump) => buildScreen(parseDump(dump, 'file'));
const order = (place) => (place ? { 'drawing-order': place } : {});
const inbox = (place) =>
  node('View', WHOLE, order(place), text(1, 'Inbox'), button(2, 'Edit'), button(17, 'Delete'));
const sheet = (place) =>
  node('View', [0, 1500, 1000, 2000], order(place), text(15, 'Sure?'), button(17, 'Delete'));
const scrim = (more, box = WHOLE) => node('View', box, { clickable: true, ...more });
const SHEET = page(inbox(), scrim({ desc: 'Close sheet' }, [0, 0, 1000, 1500]), sheet());

const ax = (type, AXLabel, [x, y, width, height], ...children) => ({
  type,
  AXLabel,
  frame: { x, y, width, height },
  children,
});
const ios = (...children) =>
  JSON.stringify([
    ax(
      'Application',
      '',
      [0, 0, 400, 800],
      ax('Button', 'Edit', [0, 60, 80, 40]),
      ax('Button', 'Row', [20, 640, 300, 40]),
      ...children,
    ),
  ]);
const choices = [ax('Button', 'Share', [10, 600, 380, 50]), ax('Button', 'Cancel', [10, 700, 380, 50])];

test('what lies behind a dialog or a sheet is not listed', () => {
  const web = (...children) => page(node('WebView', WHOLE, {}, ...children));
  const dialog = node('FrameLayout', [0, 1400, 1000, 1900], {}, text(15, 'Sure?'), button(18, 'OK'));
  const popover = { ...ax('Group', '', [0, 0, 400, 800]), AXUniqueId: 'PopoverDismissRegion' };
  for (const [dump, listed] of [
    [SHEET, 'Close sheet, Sure?, Delete'],
    [page(scrim(order(2)), inbox(1), sheet(3)), 'Sure?, Delete'],
    [
      web(inbox(), dialog.replace('android.widget.FrameLayout', 'android.app.Dialog')),
      'Inbox, Edit, Sure?, OK',
    ],
    [
      hierarchy(
        node(
          'FrameLayout',
          WHOLE,
          {},
          text(1, 'Inbox'),
          node('Button', [200, 900, 400, 950], { text: 'Row' }),
        ),
        node(
          'FrameLayout',
          [100, 800, 900, 1200],
          {},
          node('Button', [700, 1100, 900, 1200], { text: 'OK' }),
        ),
      ),
      'Inbox, OK',
    ],
    [ios(ax('Alert', 'Sure?', [10, 580, 380, 200], ...choices)), 'Sure?, Share, Cancel'],
    [ios(ax('Alert', 'Sure?', [10, 580, 380, 200]), ...choices), 'Sure?, Share, Cancel'],
    [ios(ax('Sheet', '', [0, 580, 400, 220], ...choices)), 'Edit, Share, Cancel'],
    [ios(popover, ...choices), 'Share, Cancel'],
  ])
    assert.equal(labels(dump), listed);
});

test('a background, a sheet with no scrim and a clear layer over captions hide nothing', () => {
  const all = 'Inbox, Edit, Delete, Sure?, Delete';
  assert.equal(labels(page(inbox(), sheet())), all);
  assert.equal(labels(page(inbox(), scrim({}), sheet())), all);
  assert.equal(labels(page(inbox(2), scrim(order(1)), sheet(3))), all);
  assert.equal(labels(page(inbox(1), scrim({ ...order(2), clickable: false }), sheet(3))), all);
  assert.equal(
    labels(page(text(9, 'Caption', order(1)), scrim(order(2)), sheet(3))),
    'Caption, Sure?, Delete',
  );
  assert.equal(labels(page(inbox(), button(19, 'Dismiss'), sheet())), all.replace('Sure', 'Dismiss, Sure'));
});

test("a label means the sheet's own, and what is behind is neither visible nor gone", () => {
  assert.equal(find(SHEET, 'Delete'), 'button "Delete"');
  assert.match(
    parseScreen(SHEET).find('Edit').error.message,
    /^"Edit" is behind a dialog or a sheet\n.*Sure/s,
  );
  assert.match(rendered(SHEET, { all: true }), /"Edit" behind/);
  const judge = (target) => presenceOf({ secrets: new Secrets({}) }, parseTarget(target), {})(built(SHEET));
  assert.deepEqual(
    [judge('Inbox').isAbsent, judge('Inbox').elements, judge('Other').isAbsent],
    [false, [], true],
  );
});

test('a field with a secret keeps its identity behind a sheet, and so its mask, and is painted over', () => {
  const form = node('View', WHOLE, {}, text(1, 'Card'), node('EditText', line(2), { text: '4242' }));
  const [before, after] = [page(form), page(form, scrim({ desc: 'Scrim' }), sheet())].map(built);
  const fieldOf = ({ elements }) => elements.find(({ role }) => role === 'textfield');
  assert.ok(fieldOf(after).isBehind);
  assert.equal(identityOf(after, fieldOf(after)).key, identityOf(before, fieldOf(before)).key);
  fieldOf(after).node.showsSecret = true;
  assert.deepEqual(secretAreas(after), [fieldOf(after).area]);
});

test('of the real screens, only the chat under a settings panel is taken to be behind', needsCorpus, () => {
  const read = (file) => readFileSync(join(CORPUS, file), 'utf8');
  const files = ['android-ui', 'ios-ui'].flatMap((folder) =>
    readdirSync(join(CORPUS, folder)).flatMap((name) => (name.endsWith('.png') ? [] : `${folder}/${name}`)),
  );
  const layered = 'android-ui/webview-password-fields.xml';
  assert.deepEqual(
    files.filter((file) => built(read(file)).elements.some(({ isBehind }) => isBehind)),
    [layered],
  );
  assert.match(labels(read(layered)), /Clear conversation, Settings, .*General, .*Tool Registry, 4$/s);
  const screen = built(read(layered));
  assert.ok(
    'point' in
      reach(
        screen,
        screen.elements.find(({ label }) => label === 'MANUAL'),
      ),
  );
  // With no sign of which panel is in front, both are listed.
  assert.match(labels(read(layered).replace('focused="true"', '')), /General.*Copy message/s);
  assert.doesNotMatch(labels(read('ios-ui/xcuitest-todo-mostly-invisible.xml')), /All Tasks|Add Task/);
  assert.match(labels(read('android-ui/flutter-sheet-file-tree.xml')), /^Scrim, EXPLORER, /);
});
