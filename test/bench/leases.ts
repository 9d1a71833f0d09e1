import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { ONE_PHONE, rig, sleep, until } from '../support/rig.js';
import { clockMs, interleaved, median, ratio, threeLineWrapper, timed } from './measure.js';

export const handOver = {
  name: "release to the next waiter's grant, 20 waiters",
  target: '150 ms',
  lab: ONE_PHONE,
  async run(r) {
    let { token } = await r.acquire();
    const waiters = [];
    const times = [];
    for (let index = 0; times.length < 15; index++) {
      waiters.push(r.start(['device-lease', 'acquire', '--json', '--owner', `waiter-${index}`]));
      await waiters.at(-1).says(/place/);
      if (waiters.length < 20) continue;
      await sleep(200);
      const next = waiters.shift();
      const start = clockMs();
      const release = r.start(['device-lease', 'release', '--token', token]);
      await once(next.child.stdout, 'data');
      times.push(clockMs() - start);
      token = (await next.done).json.token;
      await release.done;
    }
    return `${median(times).toFixed(0)} ms`;
  },
};

/** Counts from one holder's release to the next one's grant. Before settings and apps were undone by default, and devices reserved, it was 2. */
export const handOverCalls = {
  name: 'device calls of a hand-over with nothing to undo',
  target: 'at most 4, and as many with 300 apps as with 3',
  lab: ONE_PHONE,
  async run(r) {
    const [phone] = r.lab.phones;
    const counts = [];
    for (const apps of [3, 300]) {
      for (let index = 1; index < apps; index++)
        phone.packages.install([`package=com.example.n${index}`], []);
      const { token } = await r.acquire(`--owner first-${apps}`);
      const before = phone.deviceCalls;
      await r.ok(['device-lease', 'release', '--token', token]);
      const next = await r.acquire(`--owner second-${apps}`);
      counts.push(`${phone.deviceCalls - before} with ${apps} apps`);
      await r.ok(['device-lease', 'release', '--token', next.token]);
    }
    return counts.join(', ');
  },
};

export const lossToSignal = {
  name: 'lease loss to SIGTERM',
  target: '250 ms',
  lab: ONE_PHONE,
  async run(r) {
    const times = [];
    for (let round = 0; round < 15; round++) {
      await r.acquire();
      const job = r.start([
        'device-lease',
        'exec',
        '--',
        'sh',
        '-c',
        "trap 'echo term; exit' TERM; echo up; sleep 60 & wait",
      ]);
      await until('the command runs', () => job.stdout);
      await sleep(300);
      const start = clockMs();
      const release = r.start(['device-lease', 'release']);
      await once(job.child.stdout, 'data');
      times.push(clockMs() - start);
      await Promise.all([job.done, release.done]);
    }
    return `${median(times).toFixed(0)} ms`;
  },
};

export const execTrue = {
  name: 'exec -- true over a three-line wrapper',
  target: '1.7×',
  lab: ONE_PHONE,
  async run(r) {
    await r.acquire();
    const wrapper = threeLineWrapper(r);
    return ratio(
      ...(await interleaved([
        () => timed(r, ['device-lease', 'exec', '--', 'true']),
        () => timed(r, [wrapper, 'true']),
      ])),
    );
  },
};

export const wholeSession = {
  name: 'device-session -- adb shell true, whole, over that of 0.2.0',
  target: '1.2×',
  lab: ONE_PHONE,
  async run(r, t) {
    const released = process.env.DEVICE_LEASE_RELEASED;
    if (!released) return 'not measured: needs a built checkout of 0.2.0 in DEVICE_LEASE_RELEASED';
    if (!r.lab.adb.program) return 'not measured: needs the real adb';
    // Two versions share no registry, and 0.2.0 refuses the keys that came later.
    const old = await rig(t, ONE_PHONE);
    const config = old.lab.env.MOBILE_DEVICE_CONFIG;
    writeFileSync(config, JSON.stringify({ pool: JSON.parse(readFileSync(config, 'utf8')).pool }));
    const words = ['--', 'adb', 'shell', 'true'];
    return ratio(
      ...(await interleaved([
        () => timed(r, ['device-session', ...words]),
        () => timed(old, [resolve(released, 'dist/device-session.cjs'), ...words]),
      ])),
    );
  },
};
