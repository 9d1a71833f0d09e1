import { contains, type Point, type Rect, type Size } from '../../base/geometry.js';
import { ScreenPainter } from './paint.js';
import { SampleApp } from './sample-app.js';
import { touchSlider } from './slider.js';
import { type FieldState, flatten, type View, type VirtualApp, type VirtualWindow } from './view.js';

const LONG_PRESS_MS = 500;
const DOUBLE_TAP_MS = 350;
/** The end of an iOS switch's row, where the switch itself is. */
const KNOB_WIDTH = 62;

/** A touch screen with an app on it, for a phone or a simulator. */
export class VirtualScreen {
  /** In the units of touches. */
  size: Size;
  /** Replace it to test your own screens. */
  app: VirtualApp = new SampleApp();
  /** What each input did, such as `tap Sign in` or `tap nothing`. */
  readonly events: string[] = [];
  /** By a view's text: what its next tap does, in place of the usual. */
  readonly traps = new Map<string, () => void>();
  isKeyboardShown = false;
  /** A keyboard that was asked for may decline to show. It then leaves the back key to the app. */
  isKeyboardDrawn = (): boolean => this.keyboard !== undefined;
  /** Of Android's navigation bar and cutout together. Apps draw behind them. */
  barsHeight: number;
  readonly #platform: 'android' | 'ios';
  readonly #painter = new ScreenPainter();
  #focus: FieldState | undefined;
  #cursor = 0;
  #lastTap: { name: string; atMs: number } | undefined;
  #isAllSelected = false;

  constructor(platform: 'android' | 'ios', size: Size) {
    this.#platform = platform;
    this.size = size;
    this.barsHeight = Math.round(Math.min(size.width, size.height) / 15);
  }

  get window(): VirtualWindow {
    return this.app.window(this.size, this.#platform);
  }

  /** A field that has left the screen has lost the focus. */
  get focus(): FieldState | undefined {
    return flatten(this.window.root).some(({ field }) => field === this.#focus) ? this.#focus : undefined;
  }

  /** Simulators are driven as with a hardware keyboard. */
  get keyboard(): Rect | undefined {
    if (!this.isKeyboardShown || !this.focus || this.#platform === 'ios') return undefined;
    const y = Math.round(this.size.height * 0.68);
    return { x: 0, y, width: this.size.width, height: this.size.height - y };
  }

  /** The views under a point, the innermost last. */
  viewsAt(point: Point, view: View = this.window.root): View[] {
    if (!contains(view.rect, point)) return [];
    const inner = view.children
      ?.map((child) => this.viewsAt(point, child))
      .findLast((path) => path.length > 0);
    return [view, ...(inner ?? [])];
  }

  /** A tool that models its own delays says when the touch lands. */
  tap(point: Point, atMs: number = performance.now()): void {
    if (this.keyboard && contains(this.keyboard, point)) return void this.events.push('tap keyboard');
    for (const each of this.viewsAt(point)) touchSlider(each, this.#platform, point, point);
    const touched = this.viewsAt(point).findLast(({ onTap, field }) => onTap ?? field);
    const isBesideKnob =
      this.#platform === 'ios' &&
      touched?.kind === 'switch' &&
      point.x < touched.rect.x + touched.rect.width - KNOB_WIDTH;
    const view = isBesideKnob ? undefined : touched;
    this.events.push(`tap ${view && !view.disabled ? nameOf(view) : 'nothing'}`);
    if (view?.disabled) return;
    const trap = view && this.traps.get(nameOf(view));
    if (trap && this.traps.delete(nameOf(view))) return trap();
    if (view?.field) {
      this.#focus = view.field;
      this.#cursor = view.field.value.length;
      this.isKeyboardShown = true;
    }
    view?.onTap?.();
    const last = this.#lastTap;
    this.#lastTap = view && { name: nameOf(view), atMs };
    if (last && last.name === this.#lastTap?.name && Math.abs(atMs - last.atMs) <= DOUBLE_TAP_MS)
      view?.onDoubleTap?.();
  }

  swipe(from: Point, to: Point, durationMs: number): void {
    const views = this.viewsAt(from);
    if (from.x !== to.x || from.y !== to.y) {
      this.events.push(`swipe ${from.x},${from.y} ${to.x},${to.y}`);
      for (const view of views) touchSlider(view, this.#platform, from, to);
      views.findLast(({ onScroll }) => onScroll)?.onScroll?.(from.y - to.y);
    } else if (durationMs < LONG_PRESS_MS) this.tap(from);
    else {
      const view = views.findLast(({ onLongPress }) => onLongPress);
      this.events.push(`hold ${view ? nameOf(view) : 'nothing'}`);
      view?.onLongPress?.();
    }
  }

  insert(text: string): void {
    const { format, next } = this.focus ?? {};
    for (const part of (format ?? next) ? text : [text]) this.#edit(this.#cursor, this.#cursor, part);
  }

  press(key: string): void {
    const { focus } = this;
    if (key === 'delete') this.#edit(Math.max(0, this.#cursor - 1), this.#cursor, '');
    else if (key === 'forward-delete') this.#edit(this.#cursor, this.#cursor + 1, '');
    else if (key === 'select-all') this.#isAllSelected = true;
    else if (key === 'end') this.#cursor = `${focus?.value}\n`.indexOf('\n', this.#cursor);
    else if (focus?.isMultiline && (key === 'enter' || key === 'tab'))
      this.insert(key === 'tab' ? '\t' : '\n');
    else {
      this.events.push(`key ${key}`);
      if (key === 'enter') focus?.onSubmit?.();
      else if (key === 'back' && this.isKeyboardDrawn()) this.isKeyboardShown = false;
      else if (key === 'back') this.app.back?.();
    }
  }

  /** A PNG of the screen. */
  paint(scale = 1): Buffer {
    return this.#painter.paint(this.size, this.window.root, this.keyboard, scale);
  }

  #edit(from: number, to: number, text: string): void {
    const { focus } = this;
    if (!focus) return;
    const [start, end] = this.#isAllSelected ? [0, focus.value.length] : [from, to];
    focus.value = (focus.value.slice(0, start) + text + focus.value.slice(end)).slice(0, focus.maxLength);
    this.#cursor = Math.min(start + text.length, focus.value.length);
    this.#isAllSelected = false;
    if (focus.format) {
      focus.value = focus.format(focus.value);
      this.#cursor = focus.value.length;
    }
    if (focus.next && focus.value.length === focus.maxLength) {
      this.#focus = focus.next;
      this.#cursor = focus.next.value.length;
    }
  }
}

function nameOf(view: View): string {
  return flatten(view).find(({ text }) => text)?.text ?? view.id ?? view.kind;
}
