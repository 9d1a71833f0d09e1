import assert from 'node:assert/strict';
import { test } from 'node:test';
import { PNG } from 'pngjs';
import { Canvas } from '../../lib/screen/pictures/canvas.js';
import { paintOver } from '../../lib/screen/pictures/paint-over.js';

test('painting row by row gives the pixels that painting the whole picture does, in every encoding', async () => {
  const source = new PNG({ width: 37, height: 90 });
  for (let at = 0; at < source.data.length; at++) source.data[at] = at % 4 === 3 ? 255 : (at * at * 31) % 251;
  const areas = [
    { x: 3.4, y: 5, width: 10, height: 20.3 },
    { x: -5, y: 80, width: 100, height: 100 },
    { x: 50, y: 0, width: 5, height: 5 },
  ];
  const wide = { width: 37, height: 90, data: Buffer.from([...source.data].flatMap((byte) => [byte, byte])) };
  const pictures = [0, 2, 6].flatMap((colorType) =>
    [0, 1, 2, 3, 4].map((filterType) => PNG.sync.write(source, { colorType, filterType })),
  );
  for (const png of [...pictures, PNG.sync.write(wide, { bitDepth: 16, filterType: 4 })]) {
    const canvas = new Canvas(png);
    for (const area of areas) canvas.fill(area, [40, 40, 40]);
    assert.ok(PNG.sync.read(await paintOver(png, areas)).data.equals(PNG.sync.read(canvas.toPng()).data));
  }
});
