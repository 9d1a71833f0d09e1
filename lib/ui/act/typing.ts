/** Typing: focus, type, read back, submit. Nothing is typed into a field that is not known to be the right one. */
import { contains, overlaps, type Point } from '../../base/geometry.js';
import { sleep } from '../../base/time.js';
import { counterparts } from '../identity.js';
import { quoted, renderElement } from '../render.js';
import { type Element, isShown } from '../screen.js';
import { Miss } from '../select/miss.js';
import { DEFAULT_TIMEOUT_MS, type Look, POLL_MS, type Viewer } from '../viewer.js';
import { type Outcome, type Place, placeOf, type Step } from './step.js';

const FOCUS_MS = 2000;
const READ_BACK_MS = 1500;
/** What to delete where a field does not say how much it holds. */
const UNKNOWN_LENGTH = 200;
const PASSWORD = '%password%';

interface Field {
  look: Look;
  element: Element;
}

const isField = (element: Element): boolean => element.role === 'textfield' && element.visible;

export async function type(step: Step<'type'>): Promise<Outcome> {
  const { action, viewer, verify } = step;
  const { controls, secrets } = viewer;
  const { text, isSecret } = secrets.expand(action.text);
  await controls.prepareToType(text, isSecret);
  const place = action.target === undefined ? undefined : await fieldAt(step, action.target);
  // A tap would move the cursor into the middle of what is there.
  const hasFocus =
    place?.element?.node.focused === true && isField(place.element) && place.look !== undefined;
  if (place && !hasFocus) await controls.tap(place.point, 'single');
  const field = await focusedField(step, place, hasFocus);
  if (field && (isSecret || action.clear)) viewer.setMasked(field.look, field.element, isSecret);

  const held = field?.look.values[field.element.index];
  if (action.clear) await clear(viewer, field, held);
  await controls.type(text);
  // Where the field is not known, it may be one for a password.
  const isHidden = !isSecret && (field?.element.node.password ?? true);
  const what = isHidden ? `${[...text].length} characters` : quoted(secrets.redact(action.text));
  let message = `${text === '' && action.clear ? 'cleared' : `typed ${what} into`} ${field ? nameOf(field.element) : (place?.name ?? 'the focused field')}`;

  let after: Look | undefined;
  if (verify && field) {
    const read = await readBack(viewer, field, text, action.clear ? '' : (held ?? ''), action.clear === true);
    after = read.look;
    message += read.remark;
  }
  if (action.submit) {
    await controls.press('enter');
    after = undefined;
    message += ', and submitted';
  }
  const recorded =
    isHidden && text !== '' && (field || viewer.last?.elements.some(({ node }) => node.password))
      ? PASSWORD
      : secrets.redact(action.text);
  return {
    message,
    after,
    element: field?.element,
    portable: { ...action, text: recorded, target: place?.portable },
  };
}

/** Touching a target that is no field would press it, and the text would go to whichever field has the focus. */
async function fieldAt(step: Step<'type'>, target: string): Promise<Place> {
  const place = await placeOf(step, target, isField);
  const { look, element } = place;
  if (!look || !element || isField(element) || step.action.focusCheck === false) return place;
  // A floating caption lies on its field.
  const [field, second] = look.elements.filter((each) => isField(each) && overlaps(each.area, element.area));
  if (field?.ref && !second && !element.interactive)
    return { ...(await placeOf(step, field.ref)), portable: place.portable };
  throw new Miss(
    'ACTION_FAILED',
    `${place.name} is no text field; nothing was touched`,
    `For the one beside it, use: role=textfield near=${quoted(element.label)}. If it opens one, tap it first.`,
  );
}

function nameOf(element: Element): string {
  return renderElement({ ...element, node: { ...element.node, value: '', focused: false } });
}

/** The field that the text will go to, where that can be known. Throws if it is not the one that was meant. */
async function focusedField(
  step: Step<'type'>,
  place: Place | undefined,
  hasFocus: boolean,
): Promise<Field | undefined> {
  const { viewer, action, verify, isRecorded } = step;
  const meant =
    place?.look && place.element && isField(place.element)
      ? { look: place.look, element: place.element }
      : undefined;
  const canTell = (look: Look): boolean =>
    look.dump.reportsFocus || viewer.controls.focusedRect !== undefined;
  const mustCheck = action.focusCheck !== false;
  if (meant && (!mustCheck || !canTell(meant.look) || (hasFocus && meant.look.values.length > 0)))
    return meant;
  if (!mustCheck && !verify && !isRecorded) return undefined;

  for (const deadline = Date.now() + FOCUS_MS; ; await sleep(POLL_MS, viewer.signal)) {
    const look = await viewer.look(Date.now() + DEFAULT_TIMEOUT_MS);
    const fields = look.elements.filter(isField);
    const focused = canTell(look) ? await withFocus(viewer, look) : guessField(fields, place?.point);
    const isRight = focused && (!meant || isSameField(meant, { look, element: focused }));
    if (!isRight && mustCheck && canTell(look) && Date.now() < deadline) continue;
    await viewer.remember(look, focused ? [focused] : []);
    if (focused && isRight) return { look, element: focused };
    if (!mustCheck || !canTell(look)) return undefined;
    throw new Miss(
      'ACTION_FAILED',
      `${place ? `${place.name} did not take the focus` : 'no field has the focus'}${focused ? `, which ${nameOf(focused)} has` : ''}; nothing was typed`,
      'Name the field as the target. --no-focus-check types regardless.',
    );
  }
}

async function withFocus({ controls }: Viewer, { elements }: Look): Promise<Element | undefined> {
  // With a keyboard or a remote, buttons and lists take the focus too, and typing would press them.
  const flagged = elements.filter((each) => each.node.focused && isField(each));
  if (!controls.focusedRect) return flagged.at(-1);
  const rect = await controls.focusedRect();
  const centre = rect && { x: rect.x + rect.width / 2, y: rect.y + rect.height / 2 };
  return centre && elements.findLast((each) => isField(each) && contains(each.node.rect, centre));
}

function guessField(fields: Element[], tapped: Point | undefined): Element | undefined {
  return tapped
    ? fields.findLast(({ area }) => contains(area, tapped))
    : fields.length === 1
      ? fields[0]
      : undefined;
}

/** A field moves when the keyboard opens, and may lose the hint that it was known by. */
function isSameField(meant: Field, found: Field): boolean {
  const pairs = counterparts(meant.look, found.look, found.look.elements.filter(isShown));
  if (pairs.get(found.element) === meant.element) return true;
  const [before, now] = [meant.look.elements.filter(isField), found.look.elements.filter(isField)];
  if (pairs.has(found.element) || [...pairs.values()].includes(meant.element)) return false;
  const isInPlace =
    before.length === now.length && before.indexOf(meant.element) === now.indexOf(found.element);
  return meant.element.node.id === found.element.node.id && (isInPlace || now.length === 1);
}

async function clear(
  { controls }: Viewer,
  field: Field | undefined,
  held: string | undefined,
): Promise<void> {
  // A password field may report nothing at all.
  const isKnown = held !== undefined && !(field?.element.node.password && held === '');
  if (!isKnown || held !== '')
    await controls.clear(
      isKnown ? held.length : Math.max(UNKNOWN_LENGTH, field?.element.node.value.length ?? 0),
    );
}

async function readBack(
  viewer: Viewer,
  field: Field,
  typed: string,
  before: string,
  isExact: boolean,
): Promise<{ look: Look; remark: string }> {
  for (const deadline = Date.now() + READ_BACK_MS; ; await sleep(POLL_MS, viewer.signal)) {
    const look = await viewer.look(Date.now() + DEFAULT_TIMEOUT_MS);
    const element = look.elements.find(
      (each) => isField(each) && isSameField(field, { look, element: each }),
    );
    // A code field submits itself when it is full.
    if (!element) return { look, remark: ', which has since left the screen' };
    const remark = judge(element, look.values[element.index] ?? '', typed, before, isExact);
    if (remark !== undefined) return { look, remark };
    if (Date.now() < deadline) continue;
    await viewer.remember(look);
    throw new Miss(
      'ACTION_FAILED',
      `the text was typed, but ${nameOf(element)} reads ${quoted(element.node.value)}`,
      'The field may limit or correct its input. Look at it; --clear starts afresh, and --no-verify accepts it.',
    );
  }
}

/** A remark on a field that holds what was typed, or undefined if it does not. */
function judge(
  { node }: Element,
  value: string,
  typed: string,
  before: string,
  isExact: boolean,
): string | undefined {
  const mayBeHint = node.hint === undefined;
  if (node.password) {
    if (value === '') return typed && ', which does not show its content';
    const isLongEnough = isExact
      ? [typed.length, [...typed].length].includes(value.length)
      : value !== before && value.length >= [...typed].length;
    return isLongEnough || (typed === '' && (mayBeHint || !isExact)) ? '' : undefined;
  }
  // Dumps turn control characters into dots, and openatx each half of an emoji.
  const asDumped = (text: string): string => text.replace(/[^\n\t -~\xa0-\ud7ff\ue000-\uffff]/g, '.');
  const [shown, wanted] = [asDumped(value), asDumped(typed)];
  if (shown === wanted && (before !== value || isExact || typed === '')) return '';
  if (typed === '')
    return isExact ? (mayBeHint ? `, which reads ${quoted(node.value)}, perhaps its hint` : undefined) : '';
  if (!isExact && value !== before && shown.includes(wanted)) return '';
  // A card number or a date gains spaces and dashes as it is typed.
  const bare = (text: string): string => text.replace(/[\s()/.,+-]/g, '');
  const isFormatted =
    value !== before &&
    shown.length > wanted.length &&
    bare(wanted) !== '' &&
    bare(shown) === bare(isExact ? wanted : before + wanted);
  return isFormatted ? `, which shows it as ${quoted(node.value)}` : undefined;
}
