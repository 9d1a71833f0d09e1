/**
 * Reads through the escapes of JSON, URLs, XML and string literals. Writers differ in which characters they escape, so
 * no list of a value's spellings would be complete.
 */

/** The most layers of escapes that are taken off. JSON inside JSON inside a URL has three. */
const MAX_LAYERS = 3;
/** One writer uses one kind of escape. What looks like another kind in its text belongs to the value, and must stay. */
const KINDS = [
  /\\(?:u\{[\da-f]{1,6}\}|u[\da-f]{4}|x[\da-f]{2}|[0-3][0-7]{2}|[nrtbf]|[^\w\s])/gi,
  /&(?:#x[\da-f]{1,6}|#\d{1,7}|amp|lt|gt|quot|apos);/gi,
  /%[0-7][\da-f]|%[c-f][\da-f](?:%[89ab][\da-f]){1,3}/gi,
];
const ESCAPE_BEGINNINGS = ['\\', '&', '%'];
const NAMED: Record<string, string> = {
  ...{ n: '\n', r: '\r', t: '\t', b: '\b', f: '\f' },
  ...{ amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" },
};

export interface UnescapedText {
  text: string;
  /** Where a position of this layer lies in the text that was given. */
  origin(at: number): number;
}

/** The text itself, and what it says as layers of escapes are taken off, in any order. */
export function unescapedVersionsOf(text: string): UnescapedText[] {
  const layers: UnescapedText[] = [{ text, origin: (at) => at }];
  // Most texts have no escape, and compiling the patterns is what would cost a short command most.
  if (!ESCAPE_BEGINNINGS.some((each) => text.includes(each))) return layers;
  for (let depth = 0, done = 0; depth < MAX_LAYERS; depth++) {
    const outer = layers.slice(done);
    done = layers.length;
    for (const inner of outer.flatMap((layer) => KINDS.flatMap((kind) => unescaped(layer, kind) ?? [])))
      if (layers.every((known) => known.text !== inner.text)) layers.push(inner);
  }
  return layers;
}

function unescaped(outer: UnescapedText, kind: RegExp): UnescapedText | undefined {
  /** For each escape: where it ends in the new text, and how much shorter that is by then. */
  const ends: number[] = [];
  const savings: number[] = [];
  let [text, done] = ['', 0];
  for (const match of outer.text.matchAll(kind)) {
    text += outer.text.slice(done, match.index) + meaningOf(match[0]);
    done = match.index + match[0].length;
    ends.push(text.length);
    savings.push(done - text.length);
  }
  if (done === 0) return undefined;
  const origin = (at: number): number => {
    let [low, high] = [0, ends.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((ends[middle] as number) <= at) low = middle + 1;
      else high = middle;
    }
    return outer.origin(at + (savings[low - 1] ?? 0));
  };
  return { text: text + outer.text.slice(done), origin };
}

function meaningOf(written: string): string {
  if (written.startsWith('%')) return Buffer.from(written.replaceAll('%', ''), 'hex').toString();
  const word = written.startsWith('&') ? written.slice(1, -1) : written.slice(1);
  const [, hex, decimal, octal] = /^(?:(?:u\{?|#?x)([\da-f]+)|#(\d+)|(\d+))/i.exec(word) ?? [];
  if (!(hex ?? decimal ?? octal)) return NAMED[word] ?? word;
  const code = hex ? Number.parseInt(hex, 16) : octal ? Number.parseInt(octal, 8) : Number(decimal);
  return code <= 0x10ffff ? String.fromCodePoint(code) : written;
}
