/**
 * What lies behind a dialog or a sheet. A dump leaves it out where the dialog has a window of its own, but not where an app
 * draws both in one. No dump says what is opaque, so each rule here needs a definite sign, and hides nothing without one.
 */
import { areaOf, centreOf, contains, intersection, isSameRect, type Rect, union } from '../base/geometry.js';
import type { Element } from './screen.js';
import { fold, hasWords } from './words.js';

const SCRIM_ID = /^PopoverDismissRegion$|:id\/touch_outside$/;
/** What Flutter, Compose, React Native's sheets and UIKit call the area around a sheet, in English. */
const SCRIM_LABEL = /^(scrim|dismiss( popup)?|close (sheet|drawer|navigation menu)|bottom sheet backdrop)$/i;
const CLOSE_LABEL = /^(close\b|[x\u00d7\u2715]$)/i;
const SHARE_OF_SCREEN = { namedScrim: 0.15, plainScrim: 0.8, panel: 0.5 };
/** A screen has a handful of layers, and each one costs a pass over its elements. */
const MAX_COVERS = 8;
const MAX_COMPARED = 200;
/** Items in one layer hardly ever overlap. */
const LEAST_COLLISIONS = 3;

export function elementsBehind(elements: Element[], whole: Rect): Element[] {
  const lastOf = (test: (each: Element) => boolean, count: number): Element[] =>
    elements.filter((each) => each.visible && test(each)).slice(-count);
  const [dialog] = lastOf(({ role, node }) => role === 'alert' || node.type === 'android.app.Dialog', 1);
  const roots = lastOf(({ parent }) => !parent, MAX_COVERS);
  return [
    ...(dialog ? behindDialog(dialog) : []),
    ...lastOf((each) => isScrim(each, whole), MAX_COVERS).flatMap(behindScrim),
    ...roots.flatMap((root) => behindWindow(root, roots, whole)),
    ...lastOf(({ role }) => role === 'webview', 1).flatMap((page) => behindWebPanels(page, whole)),
  ];
}

function subtree(root: Element): Element[] {
  const found = [root];
  for (const each of found) for (const child of each.children) found.push(child);
  return found.sort((a, b) => a.index - b.index);
}

function isItem({ visible, row, label, node }: Element): boolean {
  return visible && !row && !node.scrollable && (node.clickable || label !== '');
}

function itemsIn(root: Element): Element[] {
  return subtree(root).filter(isItem);
}

function boundsOf(items: Element[]): Rect[] {
  return items.length > 0 ? [items.map(({ area }) => area).reduce(union)] : [];
}

function isWithin({ area }: Element, cover: Rect): boolean {
  return areaOf(area) > 0 && isSameRect(intersection(area, cover), area);
}

/** For each level from the element up, its siblings that are drawn before it and after it. */
function levelsAround(element: Element): { below: Element[]; above: Element[]; isLayered: boolean }[] {
  const levels = [];
  for (let branch = element; branch.parent; branch = branch.parent) {
    const { children } = branch.parent;
    const isLayered = children.every(({ node }) => node.layer);
    const placeOf = ({ node, index }: Element): number => (isLayered ? (node.layer as number) : index);
    const place = placeOf(branch);
    const others = children.filter(({ node }) => !/^(Keyboard|StatusBar)$/.test(node.type));
    const below = others.filter((each) => placeOf(each) < place);
    levels.push({ below, above: others.filter((each) => placeOf(each) > place), isLayered });
  }
  return levels;
}

/** An iOS alert takes every touch. A sheet or a web page's dialog may leave the rest of the page in use. */
function behindDialog(dialog: Element): Element[] {
  const below = levelsAround(dialog).flatMap((level) => level.below.flatMap(subtree));
  if (dialog.node.type === 'Alert') return below;
  // A dialog's own node may be a clear wrapper that spans the screen. In a flat list it has no children.
  const [cover = dialog.area] = boundsOf(dialog.children.flatMap(itemsIn));
  const isEmptyWrapper = dialog.node.type === 'android.app.Dialog' && cover === dialog.area;
  return isEmptyWrapper ? [] : below.filter((each) => isWithin(each, cover));
}

function isNamedScrim({ node, label }: Element): boolean {
  return SCRIM_ID.test(node.id) || (node.clickable && SCRIM_LABEL.test(label));
}

function isScrim(element: Element, whole: Rect): boolean {
  const { area, node, label, children, role } = element;
  const share = areaOf(area) / areaOf(whole);
  if (share < SHARE_OF_SCREEN.namedScrim) return false;
  const isPlain = role === 'button' && node.enabled && label === '' && children.length === 0;
  return isNamedScrim(element) || (isPlain && share >= SHARE_OF_SCREEN.plainScrim);
}

/** A scrim takes the touches around a sheet, which is drawn after it. */
function behindScrim(scrim: Element): Element[] {
  const isNamed = isNamedScrim(scrim);
  // Android sorts siblings by position, so only the order of drawing shows that a plain view is no mere background.
  const levels = levelsAround(scrim).map((level) =>
    isNamed || level.isLayered ? level : { ...level, below: [] },
  );
  const sheet = [scrim.children, ...levels.map(({ above }) => above)]
    .map((branches) => branches.flatMap(itemsIn))
    .find((items) => items.length > 0);
  if (!sheet?.some(({ node }) => node.clickable)) return [];
  const covers = [scrim.area, ...boundsOf(sheet)];
  const behind = levels
    .flatMap(({ below }) => below.flatMap(subtree))
    .filter(({ area }) => covers.some((cover) => contains(cover, centreOf(area))));
  // A video's clear layer for taps lies over captions, but over no controls.
  return isNamed || behind.filter((each) => isItem(each) && each.node.clickable).length > 1 ? behind : [];
}

/** In a dump of several windows. What the keyboard covers is still listed, since it is the next thing to be filled in. */
function behindWindow(dialog: Element, roots: Element[], whole: Rect): Element[] {
  const { area, node } = dialog;
  const isClearOfEdges = area.y > 0 && area.y + area.height < whole.height && area.width < whole.width;
  if (!isClearOfEdges || roots.length === 1 || itemsIn(dialog).length === 0) return [];
  const isBelow = (root: Element): boolean =>
    root.node.layer !== undefined && node.layer !== undefined
      ? root.node.layer < node.layer
      : areaOf(root.area) > areaOf(area);
  return roots
    .filter(isBelow)
    .flatMap(subtree)
    .filter((each) => isWithin(each, area));
}

/** A web page may lay a panel over another in the same place. Their order in the dump says nothing of which is in front. */
function behindWebPanels(page: Element, whole: Rect): Element[] {
  const elements = subtree(page);
  const isPanel = ({ visible, area }: Element): boolean =>
    visible && areaOf(area) >= areaOf(whole) * SHARE_OF_SCREEN.panel;
  const opener = elements.find(({ node, role }) => node.focused && role === 'button');
  const stacks = elements.map(({ children }) => children.filter(isPanel)).filter(({ length }) => length > 1);
  return stacks.slice(0, MAX_COVERS).flatMap((stack) => {
    const panels = stack.slice(-MAX_COVERS).map((panel) => ({ panel, items: itemsIn(panel) }));
    const [front, rival] = panels.filter(({ panel, items }) => looksOpened(panel, items, opener));
    if (!front || rival) return [];
    return panels
      .filter(
        (each) =>
          each !== front && isWithin(each.panel, front.panel.area) && collide(each.items, front.items),
      )
      .flatMap(({ panel }) => subtree(panel));
  });
}

/** It has a close button in its top corner. One with no label counts if the button that was last pressed names the panel. */
function looksOpened({ area }: Element, items: Element[], opener: Element | undefined): boolean {
  const corner = { x: area.x + area.width * 0.75, y: area.y, width: area.width / 4, height: area.height / 6 };
  const title = items.find(({ label }) => label)?.label ?? '';
  const isNamed = Boolean(opener?.label) && hasWords(fold(title), fold(opener?.label ?? ''));
  return items.some(
    ({ node, area: own, label }) =>
      node.clickable && contains(corner, centreOf(own)) && (label ? CLOSE_LABEL.test(label) : isNamed),
  );
}

function collide(some: Element[], others: Element[]): boolean {
  const compared = others.slice(0, MAX_COMPARED);
  const isHit = ({ area }: Element): boolean =>
    compared.some((other) => contains(other.area, centreOf(area)));
  return some.slice(0, MAX_COMPARED).filter(isHit).length >= LEAST_COLLISIONS;
}
