/** A small font of strokes, so that a virtual screen's picture can be read. */
import type { Point } from '../../base/geometry.js';

/**
 * A glyph is strokes with spaces between them, and a stroke is points of two digits: x, and y from the top. Capitals stand
 * between 0 and 7, small letters begin at 2, and tails reach 9. After `~`, the inner points only pull a curve towards them.
 */
// biome-ignore format: one glyph a line would take a hundred lines
const GLYPHS: Record<string, string> = {
  A: '073067 1555', B: '0007 ~002040432303 ~033353573707', C: '~5140100205174756', D: '0007 ~003052553707',
  E: '40000747 0333', F: '400007 0333', G: '~514010020517475654 3454', H: '0007 5057 0353', I: '0007',
  J: '~3035371706', K: '0007 5004 2357', L: '000747', M: '0700356067', N: '07005750',
  O: '~30100205175765625030', P: '0007 ~003050543404', Q: '~30100205175765625030 4568',
  R: '0007 ~003050543404 3457', S: '~51401001134456471706', T: '0060 3037', U: '~000407575450', V: '003760',
  W: '0027416780', X: '0057 5007', Y: '003460 3437', Z: '00500757', a: '~1222424447 ~442404072746',
  b: '0007 ~031242471706', c: '~433202073746', d: '4047 ~433202073746', e: '~444202073746 0444',
  f: '~30101217 0232', g: '~4246491908 ~433202073746', h: '0007 ~0312424447', i: '0207 00',
  j: '~12171909 10', k: '0007 4205 2447', l: '0007', m: '0207 ~0312323437 ~3342626467',
  n: '0207 ~0312424447', o: '~220207474222', p: '0209 ~031242471706', q: '4249 ~433202073746',
  r: '0207 ~041232', s: '~4332020444471706', t: '~10151737 0232', u: '~0205073746 4247', v: '022742',
  w: '0217335762', x: '0247 4207', y: '0227 ~42271909', z: '02420747', 0: '~20000304074744434020',
  1: '022027', 2: '~0110404307 0747', 3: '~0110404323 ~2343471706', 4: '47400555', 5: '400003 ~0343471706',
  6: '~3000040747431304', 7: '004017', 8: '~230300404323 ~230307474323', 9: '~1747434000043443', '.': '07',
  ',': '1708', ':': '03 07', ';': '13 1708', '!': '0005 07', '?': '~011040422425 27', "'": '0002',
  '’': '1002', '"': '0002 2022', '-': '0434', '_': '0848', '+': '0444 2226', '=': '0343 0545', '/': '3008',
  '\\': '0038', '(': '~20020628', ')': '~00222608', '[': '20000828', ']': '00202808', '{': '20101304151828',
  '}': '00101324151808', '<': '420446', '>': '024406', '|': '0009', '*': '2024 0143 4103',
  '#': '2017 4037 0252 0555', '%': '6007 ~100002222010 ~554547676555', '&': '~571210303204073754',
  '$': '~4130000344471706 2028', '@': '~533222265653 ~5356767030000858', '^': '022042', '~': '~04133544',
  '`': '0011', '•': '~1314242313', '…': '07 27 47',
};
const UNKNOWN = '0040470700';
const GAP = 1.9;
const SPACE = 3;
const CURVE_STEPS = 6;
export const CAPITAL_HEIGHT = 7;

type Stroke = Point[];

const between = (a: Point, b: Point, share = 0.5): Point => ({
  x: a.x + (b.x - a.x) * share,
  y: a.y + (b.y - a.y) * share,
});

function strokeOf(digits: string): Stroke {
  const points = [...digits.matchAll(/(\d)(\d)/g)].map(([, x, y]) => ({ x: Number(x), y: Number(y) }));
  if (!digits.startsWith('~')) return points;
  return points.slice(1, -1).flatMap((pull, index) => {
    const [before, after] = [points[index], points[index + 2]] as [Point, Point];
    const from = index === 0 ? before : between(before, pull);
    const to = index === points.length - 3 ? after : between(pull, after);
    return Array.from({ length: CURVE_STEPS + 1 }, (_, step) => {
      const share = step / CURVE_STEPS;
      return between(between(from, pull, share), between(pull, to, share), share);
    });
  });
}

/** One line of text, in the glyphs' units. Whatever would begin past `maxWidth` is left out. */
export function strokesOf(text: string, maxWidth: number): { strokes: Stroke[]; width: number } {
  const strokes: Stroke[] = [];
  let left = 0;
  for (const character of text) {
    if (left > maxWidth) break;
    const own = /\s/.test(character) ? [] : (GLYPHS[character] ?? UNKNOWN).split(' ').map(strokeOf);
    strokes.push(...own.map((stroke) => stroke.map(({ x, y }) => ({ x: x + left, y }))));
    left += own.length > 0 ? Math.max(...own.flat().map(({ x }) => x)) + GAP : SPACE;
  }
  return { strokes, width: Math.max(0, left - GAP) };
}
