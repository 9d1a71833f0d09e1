import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { PNG } from 'pngjs';
import { acquire } from '../../lib/client/index.js';
import { sleep } from '../support/rig.js';
import { screencapsOf, watching } from '../watch/support.js';
import { clockMs, median } from './measure.js';
import { cpuMs } from './scale.js';

const OPEN_MS = 30_000;
const IDLE_MS = 30_000;
const POLL_MS = 300;
/** Painting over a secret takes the most memory, so one of these holders looks at one every second. */
const WITH_SECRETS = 4;
const SCREENCAP_MS = 300;

/** Asks as a visible page does, and fetches each new picture. Resolves to what closes it. */
function openPage({ board, png }) {
  let isOpen = true;
  const seen = new Map();
  const asking = (async () => {
    while (isOpen) {
      for (const card of (await board()).cards) {
        const { version } = card.screen.picture ?? {};
        if (version !== seen.get(card.id) && (await png(card))) seen.set(card.id, version);
      }
      await sleep(POLL_MS);
    }
    return seen.size;
  })();
  return () => {
    isOpen = false;
    return asking;
  };
}

/** A picture of about 1 MB, as a screen with photographs gives. */
function photograph() {
  const png = new PNG({ width: 1080, height: 2400 });
  randomBytes(2 ** 20).copy(png.data);
  return PNG.sync.write(png, { filterType: 0 });
}

export const watchedPool = {
  name: 'watch with 40 devices whose pictures are 1 MB: its peak memory, then its CPU with no page',
  target: 'under 150 MB, under 1% of a core',
  lab: { phones: Array.from({ length: 40 }, (_, index) => ({ name: `Pixel_${index}` })) },
  async run(r) {
    if (process.platform !== 'linux') return 'not measured: needs /proc';
    const pictures = [photograph(), photograph()];
    const holders = [];
    for (const phone of r.lab.phones) phone.screen.paint = () => pictures[screencapsOf(phone) % 2];
    for (const { options } of r.lab.phones.slice(0, WITH_SECRETS)) {
      const secrets = { word: 'Welcome' };
      holders.push(
        await acquire({ ...r.client(options.name), holder: 'owner', device: options.name, secrets }),
      );
    }
    const server = await watching(r);
    const { pid } = server.job;
    const close = openPage(server);
    const atFirst = cpuMs(pid);
    for (let look = 0, end = clockMs() + OPEN_MS; clockMs() < end; look++)
      await Promise.all([holders[look % WITH_SECRETS].observe(), sleep(1000)]);
    const pictured = await close();
    const openShare = (100 * (cpuMs(pid) - atFirst)) / OPEN_MS;
    await sleep(5000);
    const before = cpuMs(pid);
    await sleep(IDLE_MS);
    const peakMb = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1] / 1024;
    const taken = r.lab.phones.reduce((sum, phone) => sum + screencapsOf(phone), 0);
    return `${peakMb.toFixed(0)} MB, ${((100 * (cpuMs(pid) - before)) / IDLE_MS).toFixed(2)}% (with the page open ${openShare.toFixed(0)}%, for ${taken} pictures of ${pictured} devices)`;
  },
};

export const watchedHolder = {
  name: `a holder's steps while watched, on a phone that stops for the ${SCREENCAP_MS} ms of each picture`,
  target: '1.1×',
  lab: { phones: [{ name: 'Pixel_A', modelled: true }] },
  async run(r) {
    const [phone] = r.lab.phones;
    const { screencap } = phone.commands;
    let busyUntil = 0;
    phone.latencyMs = () => Math.max(0, busyUntil - clockMs());
    phone.commands.screencap = async (...args) => {
      busyUntil = clockMs() + SCREENCAP_MS;
      await sleep(SCREENCAP_MS);
      return screencap(...args);
    };
    const device = await acquire({ ...r.client(), holder: 'owner' });
    const server = await watching(r);
    const steps = async (count) => {
      const start = clockMs();
      for (let step = 0; step < count; step++) await device.tap('Remember me');
      return (clockMs() - start) / count;
    };
    await steps(5);
    const ratios = [];
    for (let round = 0; round < 5; round++) {
      const alone = await steps(30);
      const close = openPage(server);
      ratios.push((await steps(30)) / alone);
      await close();
      await sleep(2000);
    }
    return `${median(ratios).toFixed(2)}× (${screencapsOf(phone)} pictures in 150 steps)`;
  },
};
