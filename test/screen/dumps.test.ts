import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { parseDump } from '../../lib/drivers/dumps/index.js';
import { parseScreen } from '../../lib/screen/index.js';
import { buildScreen } from '../../lib/screen/screen.js';
import { fold, linesOf } from '../../lib/screen/words.js';
import { CORPUS, needsCorpus } from '../support/rig.js';
import { button, find, hierarchy, line, node, page, rendered, text } from './screens.js';

const frame = (x, y, width, height) => ({ x, y, width, height });
const ax = (type, AXLabel, more = {}) => ({
  type,
  AXLabel,
  frame: frame(0, 0, 100, 40),
  enabled: true,
  ...more,
});
const app = (...children) => ax('Application', null, { frame: frame(0, 0, 402, 874), children });
const xcui = (type, attributes, ...children) =>
  `<XCUIElementType${type} ${attributes} x="0" y="0" width="400" height="800">${children.join('')}</XCUIElementType${type}>`;

const QUIRKS = {
  'a menu whose root is a popup, with no clickable node': [
    hierarchy(
      node(
        'ListView',
        [500, 100, 1000, 300],
        {},
        node(
          'LinearLayout',
          [500, 100, 1000, 200],
          {},
          node('TextView', [520, 120, 900, 180], { text: 'Settings' }),
        ),
      ),
    ),
    '@e1 button "Settings"',
  ],
  'a dialog that is the root': [
    hierarchy(
      node(
        'FrameLayout',
        [100, 800, 900, 1200],
        {},
        node('Button', [600, 1100, 900, 1200], { text: 'SAVE', clickable: true }),
      ),
    ),
    '@e1 button "SAVE"',
  ],
  'unlabelled buttons, and a bar with no area': [
    page(
      button(1, '', { NAF: true }),
      button(2, '', { id: 'app:id/fab' }),
      node('View', [0, 0, 0, 0], { desc: 'bar' }),
    ),
    '@e1 button at 500,150\n@e2 button id=fab',
  ],
  'a long paragraph': [page(text(1, 'word '.repeat(300))), `@e1 text "${'word '.repeat(300).trim()}"`],
  'inverted and empty bounds': [
    page(
      node('View', [0, 2500, 1000, 1900], { desc: 'below' }),
      node('View', [5, 5, 5, 90], { desc: 'thin' }),
      text(1, 'here'),
    ),
    '@e1 text "here"',
  ],
  'single quotes, newlines and emoji in both spellings': [
    page(
      `<node class="a.TextView" text='say "hi"&#10;&#128512;&#55357;&#56832; &amp;lt;' bounds="[0,0][9,9]"/>`,
    ),
    '@e1 text "say \\"hi\\"\\n😀😀 &lt;"',
  ],
  'a label that is only a newline': [page(text(1, '&#10;')), ''],
  'labels as children of the clickable node, and a description that repeats them': [
    page(node('View', line(1), { clickable: true, desc: 'Save' }, text(1, 'Save'), text(1, 'now'))),
    '@e1 button "Save\\nnow"',
  ],
  'labels only in the description, merged with newlines': [
    page(node('View', line(1), { clickable: true, selected: true, desc: 'Files&#10;Tab 1 of 3' })),
    '@e1 button "Files\\nTab 1 of 3" selected',
  ],
  'a scrim, and a row that is marked scrollable': [
    page(
      node('View', [0, 0, 1000, 900], { clickable: true, desc: 'Scrim' }),
      node('View', line(10), { clickable: true, scrollable: true, desc: 'lib' }),
    ),
    '@e1 button "Scrim"\n@e2 button "lib" scrollable',
  ],
  'sliders and switches in Chinese': [
    page(
      node('SeekBar', line(1), { desc: '音量', hint: '', 'drawing-order': 0 }),
      node('Switch', line(2), { desc: '静音', checkable: true, checked: true }),
    ),
    '@e1 slider "音量"\n@e2 switch "静音" checked',
  ],
  'two windows with the status bar first, indented, with CRLF': [
    hierarchy(
      `\r\n  ${node('FrameLayout', line(0), {}, text(0, '6:44'))}\r\n  `,
      node(
        'FrameLayout',
        [0, 0, 1000, 2000],
        {},
        text(3, 'shown', { 'visible-to-user': true }),
        text(4, 'not', { 'visible-to-user': false }),
      ),
    ),
    '@e1 text "6:44"\n@e2 text "shown"',
  ],
  'the windows of uiautomator dump --windows': [
    `<displays><display id="0"><window layer="1"><hierarchy>${text(1, 'a')}</hierarchy></window></display></displays>`,
    '@e1 text "a"',
  ],
  'a password, even where the dump has it in the clear': [
    page(node('EditText', line(1), { text: 'hunter2', password: true, hint: 'PIN' })),
    '@e1 textfield "PIN" value="•••" password',
  ],
  'a closed drawer that is still in the tree': [
    page(node('Button', [-800, 0, -100, 90], { text: 'Log out', clickable: true })),
    '',
  ],
  'a clock split over nodes, in a system package': [
    page(text(1, '12', { package: 'android' }), text(2, ':'), text(3, '30')),
    '@e1 text "12"\n@e2 text ":"\n@e3 text "30"',
  ],
  'landscape with rotation 0': [
    hierarchy(node('View', [0, 0, 1920, 1080], {}, node('TextView', [1700, 0, 1900, 90], { text: 'TV' }))),
    '@e1 text "TV"',
  ],
  'an empty field that reports its hint as text': [
    page(node('EditText', line(1), { text: 'Host', hint: 'Host' })),
    '@e1 textfield "Host"',
  ],
  "uiautomator's trailer, and a warning before the dump": [
    `WARNING: linker: x\n${page(text(1, 'a'))}UI hierchary dumped to: /dev/tty\n`,
    '@e1 text "a"',
  ],
  "Appium's class names as tags, in two joined documents": [
    ['a', 'b']
      .map((label) =>
        hierarchy(`<android.widget.Button text="${label}" displayed="true" bounds="[0,0][9,9]"/>`),
      )
      .join('\n'),
    '@e1 button "a"\n@e2 button "b"',
  ],
  'AXe with fractional frames and a numeric value': [
    JSON.stringify([app(ax('Slider', '音量', { AXValue: 0.5, frame: frame(16, 120.5, 370.33, 44) }))]),
    '@e1 slider "音量" value="0.5"',
  ],
  'an AXe tree in an envelope, with a key labelled by a newline': [
    JSON.stringify({ data: { raw: [app(ax('Button', '😀'), ax('Button', '\n'))] } }),
    '@e1 button "😀"\n@e2 button at 50,20',
  ],
  "idb's flat list": [
    JSON.stringify([app(), ax('Switch', 'Wi-Fi', { AXValue: '1' })]),
    '@e1 switch "Wi-Fi" checked',
  ],
  "XCUITest parents that repeat their children's labels, a secure field, and hidden nodes": [
    `<AppiumAUT>${xcui('Other', 'label="Login pw"', xcui('StaticText', 'label="Login" value="Login"'), xcui('SecureTextField', 'label="pw" value="••"'), xcui('Button', 'label="Add" visible="false"'))}</AppiumAUT>`,
    '@e1 text "Login"\n@e2 textfield "pw" value="•••" password',
  ],
  'control characters, which must not reach a terminal': [
    page(text(1, 'a&#27;[2J&#155;')),
    '@e1 text "a\\u001b[2J\\u009b"',
  ],
};

for (const [title, [dump, expected]] of Object.entries(QUIRKS))
  test(`reads ${title}`, () => assert.equal(rendered(dump), expected));

test('soft hyphens, no-break spaces and non-breaking hyphens are matched by what one would type', () => {
  const xml = page(text(1, 'Wi\u2011Fi'), text(2, 'Galaxy\u00a0Store'), text(3, 'Calcu\u00adlator'));
  assert.deepEqual(
    ['wi-fi', 'galaxy store', 'Calculator'].map((each) => parseScreen(xml).find(each).element.ref),
    ['@e1', '@e2', '@e3'],
  );
});

test('a word in both a title and a button means the button', () => {
  assert.equal(find(page(text(1, 'Delete this note?'), button(2, 'DELETE')), 'delete'), 'button "DELETE"');
});

test('-i keeps what can be acted on, and --all is the whole tree', () => {
  const xml = page(text(1, 'Title'), button(2, 'Go', { id: 'app:id/go' }));
  assert.equal(rendered(xml, { interactive: true }), '@e2 button "Go"');
  assert.equal(
    rendered(xml, { all: true }),
    '@e3 group at 500,1000\n @e1 text "Title" at 500,150\n @e2 button "Go" id=go at 500,250',
  );
});

test('a dump cut at any byte is an error, never a partial screen', () => {
  const dumps = [
    page(text(1, 'a > b'), button(2, 'c')),
    JSON.stringify([app(ax('Button', 'a'))]),
    `<AppiumAUT>${xcui('Button', 'label="a"')}</AppiumAUT>`,
  ];
  for (const dump of dumps) {
    for (let length = 0; length < dump.length; length++)
      assert.throws(() => parseScreen(dump.slice(0, length)), { code: 'USAGE' }, dump.slice(0, length));
  }
  const [whole] = dumps;
  assert.throws(() => parseScreen(whole.slice(0, whole.indexOf('</node>')) + whole), /cut short/);
});

test('deep trees are read up to the limit, and refused past it', () => {
  const nested = (depth) =>
    hierarchy(
      `${'<node bounds="[0,0][9,9]">'.repeat(depth)}${node('Button', [0, 0, 9, 9], { text: 'deep' })}${'</node>'.repeat(depth)}`,
    );
  assert.equal(find(nested(900), 'deep'), 'button "deep"');
  assert.throws(() => parseScreen(nested(50_000)), /deeper than 1000/);
  assert.throws(
    () => parseScreen(`${'[{"frame":{},"children":'.repeat(3000)}[]${'}]'.repeat(3000)}`),
    /deeper than 1000/,
  );
});

test('other files are named for what they are', () => {
  assert.throws(() => parseScreen('{"name":"x"}'), /JSON, but not a tree/);
  assert.throws(() => parseScreen('<?xml version="1.0"?><manifest/>'), /XML, but not a screen/);
  assert.throws(() => parseScreen('ERROR: could not get idle state.'), /is not a screen/);
});

test(
  'every real screen keeps its visible labels, can name each element, and is under 6% of its XML',
  needsCorpus,
  () => {
    const bytes = { xml: 0, output: 0 };
    for (const folder of ['android-ui', 'ios-ui']) {
      for (const file of readdirSync(join(CORPUS, folder)).filter((name) => !name.endsWith('.png'))) {
        const dump = readFileSync(join(CORPUS, folder, file), 'utf8');
        const screen = parseScreen(dump);
        const { elements, rendered } = screen.observe();
        const shown = fold(elements.map(({ label, value }) => `${label} ${value}`).join(' '));
        for (const { node, isBehind } of buildScreen(parseDump(dump, 'file')).elements) {
          const { text, desc, value, rect, displayed, password } = node;
          const isOnScreen =
            !isBehind &&
            displayed &&
            rect.width > 0 &&
            rect.height > 0 &&
            rect.y < screen.observe().screen.height &&
            rect.x < screen.observe().screen.width;
          for (const label of isOnScreen ? [text, desc, password ? '' : value].flatMap(linesOf) : [])
            assert.ok(
              fold(label)
                .split(' ')
                .every((word) => shown.includes(word)),
              `${file} lost ${label}`,
            );
        }
        for (const { label } of elements.filter((each) => each.label && each.label.length < 200)) {
          const { element, candidates = [element] } = screen.find(JSON.stringify(label));
          assert.ok(candidates.length > 0, `${file}: ${label}`);
          for (const { selector, ref } of candidates)
            assert.equal(screen.find(selector).element?.ref, ref, `${file}: ${selector}`);
        }
        if (folder === 'ios-ui') continue;
        bytes.xml += Buffer.byteLength(dump);
        bytes.output += Buffer.byteLength(rendered) + 1;
      }
    }
    assert.ok(bytes.output > 0 && bytes.output < 0.06 * bytes.xml, JSON.stringify(bytes));
  },
);
