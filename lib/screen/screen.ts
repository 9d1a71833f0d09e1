/** Makes elements of a dump's nodes: what each is called, where it shows, and whether it is worth a line. */
import { areaOf, fromCorners, intersection, type Rect, type Size, union } from '../base/geometry.js';
import type { Dump, DumpNode, Role } from '../drivers/controls.js';
import { elementsBehind } from './behind.js';
import { fold, linesOf, withoutIcons } from './words.js';
import { captionAmong, controlNamedBy, passOnStates, restoreSelectedTabs } from './wrappers.js';

export interface Element {
  readonly node: DumpNode;
  /** In document order. */
  readonly index: number;
  readonly parent: Element | undefined;
  /** The root of its window. */
  root: Element;
  readonly children: Element[];
  readonly depth: number;
  role: Role;
  label: string;
  /** The part that lies on the screen and within its lists. */
  readonly area: Rect;
  visible: boolean;
  /** It would be visible, but for a dialog or a sheet. A look does not list it. */
  isBehind: boolean;
  /** A WebView places it on the screen, but outside the list that it is in. It is shown, as hidden. */
  readonly isScrolledOut: boolean;
  interactive: boolean;
  enabled: boolean;
  /** Itself, or the wrapper that it stands for. */
  selected: boolean;
  /** The clickable row, or the field, that has taken this element's text. */
  row?: Element;
  /** The elements whose text this row has taken. */
  readonly parts: Element[];
  /** Such as `@e3`. */
  ref?: string;
}

export interface Screen {
  readonly dump: Dump;
  readonly size: Size;
  readonly elements: Element[];
  /** Each window's root, with the part of the screen that it hides from those below. Empty if there is only one. */
  readonly windows: Map<Element, Rect>;
}

/** A clickable node with more labels than this is a page, and no row. So is a large one with more than two. */
const MAX_PARTS = 12;
const MAX_ECHO_LENGTH = 4000;

export function buildScreen(dump: Dump): Screen {
  const roots = dump.nodes.filter(({ parent }) => parent < 0).map(({ rect }) => rect);
  const { width, height } = dump.size ?? roots.reduce(union, fromCorners(0, 0, 0, 0));
  const whole = { x: 0, y: 0, width, height };
  const elements: Element[] = [];
  const clips: Rect[] = [];
  for (const node of dump.nodes) {
    const index = elements.length;
    const parent = node.parent < 0 ? undefined : elements[node.parent];
    const clip = parent ? (clips[parent.index] as Rect) : whole;
    const area = intersection(node.rect, clip);
    clips.push(node.scrollable && areaOf(area) > 0 ? area : clip);
    const element: Element = {
      node,
      index,
      parent,
      root: parent?.root as Element,
      children: [],
      depth: parent ? parent.depth + 1 : 0,
      role: node.role,
      label: ownLabel(node),
      area,
      visible: node.displayed && areaOf(area) > 0,
      isBehind: false,
      isScrolledOut: node.displayed && areaOf(area) === 0 && areaOf(intersection(node.rect, whole)) > 0,
      interactive:
        node.clickable ||
        node.scrollable ||
        node.checked !== undefined ||
        node.role === 'textfield' ||
        node.role === 'slider',
      enabled: node.enabled,
      selected: node.selected,
      row: undefined,
      parts: [],
      ref: undefined,
    };
    element.root ??= element;
    parent?.children.push(element);
    elements.push(element);
  }
  dropEchoes(elements);
  restoreSelectedTabs(elements);
  gatherRows(elements, areaOf(whole));
  passOnStates(elements);
  for (const element of elements) element.role = roleOf(element);
  markBehind(new Set(elementsBehind(elements, whole)), elements);
  return {
    dump,
    size: { width, height },
    elements,
    windows: windowsOf(roots.length > 1 ? elements : [], areaOf(whole)),
  };
}

/** The element, its parent, and so on. */
export function lineage(element: Element): Element[] {
  const line = [];
  for (let each: Element | undefined = element; each; each = each.parent) line.push(each);
  return line;
}

/** How many of these elements, which are in document order, come before that index. */
export function placeAmong(elements: Element[], index: number): number {
  let [low, high] = [0, elements.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((elements[middle] as Element).index < index) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Whether it is worth a line of its own. What is behind a dialog still is, so that it keeps its identity meanwhile. */
export function isShown(element: Element): boolean {
  const { visible, isScrolledOut, isBehind, interactive, label, node, row } = element;
  return (visible || isScrolledOut || isBehind) && !row && (interactive || label !== '' || node.value !== '');
}

/** Whether a touch on it does something. Flutter marks a row as scrollable when only its text is. */
export function isControl({ interactive, node, role, label }: Element): boolean {
  const isContainer = node.scrollable && (role === 'list' || role === 'group') && !(node.clickable && label);
  return interactive && role !== 'webview' && !isContainer;
}

function markBehind(behind: Set<Element>, elements: Element[]): void {
  for (const element of behind.size > 0 ? elements : []) {
    if (!behind.has(element.row ?? element) || !(element.visible || element.isScrolledOut)) continue;
    element.isBehind = true;
    element.visible = false;
  }
}

function ownLabel(node: DumpNode): string {
  const [text, desc] = [withoutIcons(node.text), withoutIcons(node.desc)];
  const first = text || (node.role === 'textfield' ? withoutIcons(node.hint ?? '') : '');
  if (first && desc && first !== desc) return mergeLabels(text ? [first, desc] : [desc, first]);
  const only = first || desc;
  return only && fold(only) && only.trim();
}

/** Leaves out a label that another has as one of its lines. */
function mergeLabels(labels: string[]): string {
  const lines = new Map<string, string>();
  for (const line of linesOf(labels.join('\n'))) {
    const folded = fold(line);
    if (folded !== '' && !lines.has(folded)) lines.set(folded, line);
  }
  return [...lines.values()].join('\n');
}

/** On iOS, every container repeats the labels of all that is in it. */
function dropEchoes(elements: Element[]): void {
  const said = elements.map(() => '');
  for (const element of elements.toReversed()) {
    const { children, label, visible, index } = element;
    if (children.length === 0) {
      said[index] = label;
      continue;
    }
    const heard = children.filter((child) => said[child.index] && (child.visible || !visible));
    const below = heard
      .map((child) => said[child.index])
      .join(' ')
      .slice(0, MAX_ECHO_LENGTH);
    said[index] = label || below;
    if (label && below && !isControl(element) && fold(label) === fold(below)) element.label = '';
  }
}

function gatherRows(elements: Element[], screenArea: number): void {
  const owners: (Element | undefined)[] = [];
  for (const element of elements) {
    const owner = element.parent && owners[element.parent.index];
    owners.push(element.interactive ? (isControl(element) ? element : undefined) : owner);
    if (owner && isKnobOf(element, owner)) element.row = owner;
    const row = (element.label && controlNamedBy(element)) || owner;
    if (element.interactive || !row) continue;
    element.enabled &&= row.enabled;
    if (element.label && !element.node.value && element.visible === row.visible) row.parts.push(element);
  }
  for (const row of elements) {
    const { parts } = row;
    if (row.role === 'textfield') {
      const caption = captionAmong(parts.splice(0), row);
      if (caption) parts.push(caption);
    }
    if (parts.length > (areaOf(row.area) > screenArea / 2 ? 1 : MAX_PARTS)) parts.length = 0;
    if (parts.length === 0) continue;
    for (const part of parts) part.row = row;
    row.label = mergeLabels([row.label, ...parts.map(({ label }) => label)]);
  }
}

function isKnobOf({ role, label, parent }: Element, owner: Element): boolean {
  const isNested = role === 'switch' && parent === owner && owner.node.knob !== undefined;
  return isNested && (label === '' || label === owner.label);
}

function roleOf(element: Element): Role {
  const { role, node, label, children } = element;
  // Compose keeps the kind of a control on an empty child.
  if (role === 'checkbox' && children.some((child) => child.role === 'radio' && !child.interactive))
    return 'radio';
  if (role !== 'group' && role !== 'text' && role !== 'image') return role;
  if (node.scrollable && role === 'group' && !isControl(element)) return 'list';
  if (node.clickable || (element.interactive && node.selected && role === 'group')) return 'button';
  return role === 'group' && label && children.length === 0 && !node.isBar ? 'text' : role;
}

/** A keyboard's or an overlay's window may span the screen, and hide only where its content is. */
function windowsOf(elements: Element[], screenArea: number): Screen['windows'] {
  const windows: Screen['windows'] = new Map();
  for (const element of elements) {
    if (!isShown(element) || !element.visible) continue;
    const { root, area } = element;
    const isSolid = areaOf(root.area) < screenArea * 0.8;
    windows.set(root, isSolid ? root.area : union(windows.get(root) ?? area, area));
  }
  return windows;
}
