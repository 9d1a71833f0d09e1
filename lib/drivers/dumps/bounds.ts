import { fromCorners, type Rect } from '../../base/geometry.js';

/** Android's `[left,top][right,bottom]`. Anything else is an empty rectangle. */
export function parseBounds(bounds = ''): Rect {
  const corners = /^\[(-?\d+),(-?\d+)\]\[(-?\d+),(-?\d+)\]/.exec(bounds) ?? '00000';
  return fromCorners(Number(corners[1]), Number(corners[2]), Number(corners[3]), Number(corners[4]));
}
