/** The picture of a virtual screen. */
import { PNG } from 'pngjs';
import { intersection, type Point, type Rect, type Size } from '../../base/geometry.js';
import type { Colour } from '../../screen/pictures/canvas.js';
import { CAPITAL_HEIGHT, strokesOf } from './font.js';
import { shownText, type View } from './view.js';

const WHITE: Colour = [255, 255, 255];
const INK: Colour = [28, 32, 40];
const FAINT: Colour = [125, 132, 145];
const ACCENT: Colour = [47, 98, 214];
const SHADE: Colour = [232, 235, 240];

/** Everything is drawn inside the view that it belongs to, which is all that is painted over when it shows a secret. */
type Shape = { clip: Rect; colour: Colour } & (
  | { box: Rect; radius?: number }
  | { text: string; within: Rect; height: number; isCentred: boolean }
);

export class ScreenPainter {
  #last: { shapes: string; png: Buffer } | undefined;

  /** Encoding takes most of the time, so a screen that has not changed gives the same picture again. */
  paint(size: Size, root: View, keyboard: Rect | undefined, scale: number): Buffer {
    const whole = { x: 0, y: 0, ...size };
    const shapes: Shape[] = [
      { clip: whole, box: whole, colour: [110, 110, 110] },
      { clip: whole, box: root.rect, colour: WHITE },
      ...shapesOf(root, whole, Math.min(size.width, size.height) / 360),
      ...(keyboard ? keyboardShapes(keyboard) : []),
    ];
    const key = JSON.stringify([scale, shapes]);
    if (this.#last?.shapes !== key) this.#last = { shapes: key, png: draw(size, shapes, scale) };
    return Buffer.from(this.#last.png);
  }
}

/** A screen is 360 `unit`s across. */
function shapesOf(view: View, outer: Rect, unit: number): Shape[] {
  const { rect, kind, field, disabled, checked, id, children = [] } = view;
  const clip = intersection(rect, outer);
  if (clip.width <= 0 || clip.height <= 0) return [];
  const shapes: Shape[] = [];
  const add = (box: Rect, colour: Colour, radius = 0): unknown => shapes.push({ clip, box, colour, radius });
  if (kind === 'button') add(rect, disabled ? SHADE : ACCENT, 12 * unit);
  if (kind === 'field') add(rect, SHADE, 8 * unit);
  if (kind === 'group' && view.onTap) add({ ...rect, height: unit }, SHADE);
  if (kind === 'switch') {
    const [x, y] = [rect.x + rect.width - 50 * unit, rect.y + rect.height / 2 - 14 * unit];
    add({ x, y, width: 48 * unit, height: 28 * unit }, checked ? ACCENT : [200, 205, 214], 14 * unit);
    const knob = { x: x + (checked ? 23 : 3) * unit, y: y + 3 * unit, width: 22 * unit, height: 22 * unit };
    add(knob, WHITE, 11 * unit);
  }
  const text = shownText(view);
  const inset = (kind === 'field' ? 14 : 2) * unit;
  if (text)
    shapes.push({
      clip,
      text,
      within: { ...rect, x: rect.x + inset, width: rect.width - 2 * inset },
      height: Math.min((id === 'title' ? 22 : 13) * unit, rect.height / 2),
      isCentred: kind === 'button',
      colour: disabled || field?.value === '' ? FAINT : kind === 'button' ? WHITE : INK,
    });
  return [...shapes, ...children.flatMap((child) => shapesOf(child, clip, unit))];
}

function keyboardShapes(clip: Rect): Shape[] {
  const [pitch, rowHeight] = [clip.width / 10.2, clip.height / 4.6];
  const keys = [[...'qwertyuiop'], [...'asdfghjkl'], [...'zxcvbnm'], [' ']].flatMap((row, line) =>
    row.flatMap((text, place): Shape[] => {
      const width = text === ' ' ? 5 * pitch : pitch;
      const x = clip.x + (clip.width - row.length * width) / 2 + place * width + pitch * 0.07;
      const box = {
        x,
        y: clip.y + (line + 0.2) * rowHeight,
        width: width - pitch * 0.14,
        height: rowHeight * 0.85,
      };
      const height = Math.min(pitch, rowHeight) * 0.4;
      return [
        { clip, box, colour: WHITE, radius: height / 2 },
        { clip, text, within: box, height, isCentred: true, colour: INK },
      ];
    }),
  );
  return [{ clip, box: clip, colour: [214, 218, 226] }, ...keys];
}

function draw({ width, height }: Size, shapes: Shape[], scale: number): Buffer {
  const png = new PNG({ width: width * scale, height: height * scale });
  const scaled = ({ x, y, width, height }: Rect): Rect => ({
    x: x * scale,
    y: y * scale,
    width: width * scale,
    height: height * scale,
  });
  for (const shape of shapes) {
    const pen = new Pen(png, scaled(shape.clip), shape.colour);
    if ('box' in shape) pen.box(scaled(shape.box), (shape.radius ?? 0) * scale);
    else pen.text(shape.text, scaled(shape.within), shape.height * scale, shape.isCentred);
  }
  return PNG.sync.write(png, { filterType: 0, deflateLevel: 1, deflateStrategy: 0 });
}

/** Draws in one colour, and only inside `clip`. */
class Pen {
  readonly #png: PNG;
  readonly #clip: Rect;
  readonly #pixel: Buffer;

  constructor(png: PNG, clip: Rect, colour: Colour) {
    this.#png = png;
    this.#clip = clip;
    this.#pixel = Buffer.of(...colour, 255);
  }

  box({ x, y, width, height }: Rect, roundness: number): void {
    const radius = Math.min(roundness, width / 2, height / 2);
    const end = Math.min(Math.round(y + height), this.#png.height);
    for (let row = Math.max(0, Math.round(y)); row < end; row++) {
      const intoCorner = Math.max(0, y + radius - row - 0.5, row + 0.5 - (y + height - radius));
      const inset = radius - Math.sqrt(Math.max(0, radius ** 2 - intoCorner ** 2));
      this.#row(row, x + inset, x + width - inset);
    }
  }

  text(text: string, within: Rect, height: number, isCentred: boolean): void {
    const unit = height / CAPITAL_HEIGHT;
    const { strokes, width } = strokesOf(text, Math.min(within.width, this.#png.width) / unit);
    const left = within.x + (isCentred ? Math.max(0, (within.width - width * unit) / 2) : 0);
    const top = within.y + (within.height - height) / 2;
    for (const stroke of strokes) {
      const points = stroke.map(({ x, y }) => ({ x: left + x * unit, y: top + y * unit }));
      for (const [index, to] of points.entries())
        this.#line(points[index - 1] ?? to, to, Math.max(0.7, unit * 0.5));
    }
  }

  #line(from: Point, to: Point, radius: number): void {
    const steps = Math.max(1, Math.ceil((2 * Math.hypot(to.x - from.x, to.y - from.y)) / radius));
    for (let step = 0; step <= steps; step++) {
      const x = from.x + ((to.x - from.x) * step) / steps - radius;
      const y = from.y + ((to.y - from.y) * step) / steps - radius;
      this.box({ x, y, width: 2 * radius, height: 2 * radius }, radius);
    }
  }

  #row(row: number, from: number, to: number): void {
    const { x, y, width, height } = this.#clip;
    if (row < Math.round(y) || row >= Math.round(y + height)) return;
    const [left, right] = [Math.round(Math.max(from, x)), Math.round(Math.min(to, x + width))];
    const start = row * this.#png.width;
    if (left < right) this.#png.data.fill(this.#pixel, 4 * (start + left), 4 * (start + right));
  }
}
