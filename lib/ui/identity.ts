/** What makes an element the same one in two dumps. It errs toward "different", which only costs a new ref. */
import { areaOf, sharesLine } from '../base/geometry.js';
import { type Element, isShown, type Screen } from './screen.js';
import { linesOf } from './words.js';

export interface Identity {
  key: string;
  /** The label that it stands beside, where it has twins or scrolls with a list. */
  anchor?: Element;
}

const ROW_SHARE_OF_SCREEN = 0.4;
const NEIGHBOURS = [-1, 1, -2, 2, -3, 3];
/** By a screen's elements, which a look shares with the screen that it was made from. */
const identities = new WeakMap<Element[], Identity[]>();
const groupings = new WeakMap<Element[], Map<string, Element[]>>();

export function identityOf(screen: Screen, element: Element): Identity {
  if (!identities.has(screen.elements)) identities.set(screen.elements, identifyAll(screen));
  return identities.get(screen.elements)?.[element.index] as Identity;
}

function identifyAll(screen: Screen): Identity[] {
  const { elements } = screen;
  const captions = firstCaptions(elements);
  const ownKeys = elements.map(({ role, node, label }) => `${role}\0${node.id}\0${label}`);
  const counts = new Map<string, number>();
  const isInList: boolean[] = [];
  for (const element of elements) {
    const key = ownKeys[element.index] as string;
    if (isShown(element)) counts.set(key, (counts.get(key) ?? 0) + 1);
    const { parent } = element;
    isInList.push(parent !== undefined && (parent.role === 'list' || Boolean(isInList[parent.index])));
  }
  return elements.map((element) => {
    const ownKey = ownKeys[element.index] as string;
    const isVague = (counts.get(ownKey) ?? 0) > 1 || (element.label === '' && element.node.id === '');
    // The only Delete button in view is another one after a scroll. A field's neighbours change as it is filled.
    const needsAnchor = isVague || (isInList[element.index] && element.role !== 'textfield');
    const anchor = needsAnchor && !element.node.scrollable ? anchorOf(screen, element, captions) : undefined;
    return {
      anchor,
      key: [sceneOf(screen, element.root, captions), ownKey, linesOf(anchor?.label ?? '')[0]].join('\0'),
    };
  });
}

/** Every dialog has an OK with the same id, so a dialog is known by its title. */
function sceneOf({ size }: Screen, root: Element, captions: Element[][]): string {
  const isDialog = root.area.y > 0 && areaOf(root.area) < areaOf(size) * 0.8;
  return `${root.node.app ?? root.label} ${isDialog ? captions[root.index]?.[0]?.label : ''}`;
}

/** The first two labelled elements in each subtree, so that one of them is never the element that asks. */
function firstCaptions(elements: Element[]): Element[][] {
  const captions: Element[][] = [];
  for (const element of elements.toReversed()) {
    const own = element.label && isShown(element) ? [element] : [];
    for (const child of element.children) if (own.length < 2) own.push(...(captions[child.index] ?? []));
    captions[element.index] = own.slice(0, 2);
  }
  return captions;
}

function anchorOf(screen: Screen, element: Element, captions: Element[][]): Element | undefined {
  const tallest = screen.size.height * ROW_SHARE_OF_SCREEN;
  const differs = (other: Element | undefined): other is Element =>
    other !== undefined && other.label !== '' && other.label !== element.label;
  for (
    let row = element.parent;
    row && row.role !== 'list' && row.node.rect.height <= tallest;
    row = row.parent
  ) {
    const [first, second] = captions[row.index] ?? [];
    // What comes first in a row is its title, and the title needs no anchor.
    if (first === element && !element.interactive) return undefined;
    const caption = [first, second].find(differs);
    if (caption) return caption;
  }
  // A flat tree has no rows, only lines.
  return NEIGHBOURS.map((step) => screen.elements[element.index + step]).find(
    (other) =>
      differs(other) &&
      isShown(other) &&
      other.area.height <= tallest &&
      sharesLine(other.area, element.area),
  );
}

/** Pairs each of `wanted` with its counterpart in an earlier screen, where there is exactly one. */
export function counterparts(earlier: Screen, screen: Screen, wanted: Element[]): Map<Element, Element> {
  // Twins can be told apart by their place only while nothing has moved.
  if (isSameScreen(earlier, screen))
    return new Map(wanted.map((each) => [each, earlier.elements[each.index] as Element]));
  const [before, now] = [groupByKey(earlier), groupByKey(screen)];
  const pairs = new Map<Element, Element>();
  for (const element of wanted) {
    const { key } = identityOf(screen, element);
    const [old, twins] = [before.get(key) ?? [], now.get(key) ?? []];
    const isPlaced = old.length === twins.length && element.role === 'textfield';
    const counterpart =
      (old.length === 1 && twins.length === 1) || isPlaced ? old[twins.indexOf(element)] : undefined;
    if (counterpart) pairs.set(element, counterpart);
  }
  return pairs;
}

export function groupByKey(screen: Screen): Map<string, Element[]> {
  const groups = groupings.get(screen.elements) ?? new Map<string, Element[]>();
  if (groups.size > 0) return groups;
  groupings.set(screen.elements, groups);
  for (const element of screen.elements) {
    if (!element.visible && !element.isScrolledOut) continue;
    const { key } = identityOf(screen, element);
    if (!groups.get(key)?.push(element)) groups.set(key, [element]);
  }
  return groups;
}

/** The same elements in the same places, whatever their values and states. */
export function isSameScreen(a: Screen, b: Screen): boolean {
  const outline = ({ role, label, node: { id, rect } }: Element): string =>
    `${role} ${id} ${label} ${rect.x} ${rect.y} ${rect.width} ${rect.height}`;
  return (
    a.elements.length === b.elements.length &&
    a.elements.every((element, index) => outline(element) === outline(b.elements[index] as Element))
  );
}
