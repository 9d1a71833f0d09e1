export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

export interface Rect extends Point, Size {}

/** Inverted corners, which WebViews report for what is off screen, make an empty rectangle. */
export function fromCorners(left: number, top: number, right: number, bottom: number): Rect {
  return { x: left, y: top, width: Math.max(0, right - left), height: Math.max(0, bottom - top) };
}

export function areaOf({ width, height }: Size): number {
  return width * height;
}

export function centreOf({ x, y, width, height }: Rect): Point {
  return { x: Math.floor(x + width / 2), y: Math.floor(y + height / 2) };
}

export function intersection(a: Rect, b: Rect): Rect {
  return fromCorners(
    Math.max(a.x, b.x),
    Math.max(a.y, b.y),
    Math.min(a.x + a.width, b.x + b.width),
    Math.min(a.y + a.height, b.y + b.height),
  );
}

export function union(a: Rect, b: Rect): Rect {
  return fromCorners(
    Math.min(a.x, b.x),
    Math.min(a.y, b.y),
    Math.max(a.x + a.width, b.x + b.width),
    Math.max(a.y + a.height, b.y + b.height),
  );
}

export function overlaps(a: Rect, b: Rect): boolean {
  return sharesLine(a, b) && a.x < b.x + b.width && b.x < a.x + a.width;
}

export function sharesLine(a: Rect, b: Rect): boolean {
  return a.y < b.y + b.height && b.y < a.y + a.height;
}

export function contains({ x, y, width, height }: Rect, point: Point): boolean {
  return point.x >= x && point.x < x + width && point.y >= y && point.y < y + height;
}

export function isSameRect(a: Rect, b: Rect): boolean {
  return a.x === b.x && a.y === b.y && a.width === b.width && a.height === b.height;
}

/** The largest rectangles of `rect` that lie clear of `hole`. They may overlap each other. */
export function without(rect: Rect, hole: Rect): Rect[] {
  if (!overlaps(rect, hole)) return [rect];
  const [right, bottom] = [rect.x + rect.width, rect.y + rect.height];
  return [
    fromCorners(rect.x, rect.y, right, hole.y),
    fromCorners(rect.x, hole.y + hole.height, right, bottom),
    fromCorners(rect.x, rect.y, hole.x, bottom),
    fromCorners(hole.x + hole.width, rect.y, right, bottom),
  ].filter((piece) => areaOf(piece) > 0);
}
