/** Where a touch reaches an element, and nothing else. */
import {
  areaOf,
  centreOf,
  contains,
  intersection,
  overlaps,
  type Point,
  type Rect,
  without,
} from '../base/geometry.js';
import { type Element, isControl, lineage, type Screen } from './screen.js';

export type Reach = { point: Point; area: Rect } | { coveredBy: Element | 'the keyboard' | 'another window' };

/** Thinner slivers are the rounding between neighbours. */
const THINNEST = 4;
const MAX_PIECES = 16;

/** `aim` is the part to prefer, such as the words that matched within a row. */
export function reach(screen: Screen, element: Element, aim: Element = element): Reach {
  let pieces = [element.area];
  const thinnest = Math.min(THINNEST, element.area.width, element.area.height);
  const keepClearOf = (hole: Rect): boolean => {
    if (!pieces.some((piece) => overlaps(piece, hole))) return true;
    const left = pieces
      .flatMap((piece) => without(piece, hole))
      .filter(({ width, height }) => Math.min(width, height) >= thinnest);
    if (left.length > 0) pieces = left.sort((a, b) => areaOf(b) - areaOf(a)).slice(0, MAX_PIECES);
    return left.length > 0;
  };

  for (const [root, area] of screen.windows) {
    if (isWindowAbove(root, element.root) && !keepClearOf(area)) return { coveredBy: 'another window' };
  }
  const { keyboard } = screen.dump;
  if (keyboard && !isKey(screen, element) && !keepClearOf(keyboard)) return { coveredBy: 'the keyboard' };

  const ancestors = new Set(lineage(element));
  const others = screen.elements.filter(
    (other) =>
      other.visible &&
      other.root === element.root &&
      isControl(other) &&
      !ancestors.has(other) &&
      overlaps(other.area, element.area),
  );
  const above = others.filter((other) => isDrawnOver(other, ancestors));
  for (const other of above) if (!keepClearOf(other.area)) return { coveredBy: other };
  // The order in a dump is not always that of drawing, so any other control is avoided where there is room.
  if (!element.node.scrollable) for (const other of others) keepClearOf(other.area);

  const centre = centreOf(aim.area);
  const aimed = pieces.map((piece) => intersection(piece, aim.area)).sort((a, b) => areaOf(b) - areaOf(a));
  const area = (aimed[0] && areaOf(aimed[0]) > 0 ? aimed[0] : pieces[0]) as Rect;
  const margin = {
    x: area.x + area.width / 8,
    y: area.y + area.height / 8,
    width: area.width * 0.75,
    height: area.height * 0.75,
  };
  return { area, point: contains(margin, centre) ? centre : centreOf(area) };
}

/** openatx lists windows in no order. The smaller is then the upper: a bar, a dialog or a menu. */
function isWindowAbove(root: Element, other: Element): boolean {
  const [layer, otherLayer] = [root.node.layer, other.node.layer];
  if (layer !== undefined && otherLayer !== undefined) return layer > otherLayer;
  return areaOf(root.area) < areaOf(other.area);
}

function isKey({ dump, windows }: Screen, element: Element): boolean {
  const top = windows.get(element.root)?.y ?? 0;
  const isOwnWindow = windows.size > 1 && top >= (dump.keyboard?.y ?? 0);
  return isOwnWindow || lineage(element).some(({ node }) => node.type === 'Keyboard');
}

function isDrawnOver(other: Element, ancestors: Set<Element>): boolean {
  const branch = lineage(other).find(({ parent }) => parent && ancestors.has(parent));
  const sibling = [...ancestors].find(({ parent }) => parent === branch?.parent);
  // Without a sibling, the other is inside the element.
  if (!branch || !sibling) return false;
  const [layer, siblingLayer] = [branch.node.layer, sibling.node.layer];
  if (layer && siblingLayer) return layer > siblingLayer;
  // Huawei's launcher lists the dock's backdrop after the icons that stand on it.
  const isBackdrop = !other.label && other.node.role === 'image';
  return !isBackdrop && branch.index > sibling.index;
}
