import { readFileSync } from 'node:fs';
import { ONE_PHONE, rig, sleep } from '../support/rig.js';
import { residentMb } from './gate.js';
import { interleaved, ratio, timed } from './measure.js';

const IDLE_MS = 30_000;

/** Of all its threads, from the scheduler's own count. */
function cpuMs(pid) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 13);
  return 10 * (Number(user) + Number(system));
}

export const idle = {
  name: 'an idle wrapper and an idle waiter',
  target: 'under 1% of a core, under 80 MB',
  lab: ONE_PHONE,
  async run(r) {
    if (process.platform !== 'linux') return 'not measured: needs /proc';
    const wrapper = r.start(['device-session', '--', 'sh', '-c', 'echo up; exec sleep 600']);
    await wrapper.says(/up/);
    const waiter = r.start(['device-session', '--', 'true']);
    await waiter.says(/place/);
    await sleep(5000);
    const jobs = Object.entries({ wrapper, waiter }).map(([name, { pid }]) => ({
      name,
      pid,
      before: cpuMs(pid),
    }));
    await sleep(IDLE_MS);
    const results = jobs.map(
      ({ name, pid, before }) =>
        `${name} ${((100 * (cpuMs(pid) - before)) / IDLE_MS).toFixed(2)}%, ${residentMb(pid).toFixed(0)} MB`,
    );
    wrapper.child.kill();
    await Promise.all([wrapper.done, waiter.done]);
    return results.join('; ');
  },
};

/** A real phone runs its shell on its own processor. A virtual one starts it on ours, one after another. */
function answerWithoutShell(phone) {
  const open = phone.open.bind(phone);
  phone.open = (service, dial) =>
    service === 'exec:getprop' ? (stream) => stream.end(phone.commands.getprop([]).out) : open(service, dial);
}

const KINDS = [
  ['simulators:', 'ios', 'simulators', () => {}],
  ['phones:', 'android', 'phones', answerWithoutShell],
  ['phones with a shell here:', 'android', 'phones', () => {}],
];

export const manyDevices = {
  name: 'acquire and list, 100 devices against 10',
  target: 'at most 3×',
  async run(_, t) {
    const results = [];
    for (const [title, platform, kind, prepare] of KINDS) {
      const labs = [];
      for (const count of [100, 10])
        labs.push(
          await rig(t, {
            [kind]: Array.from({ length: count }, (_, index) => ({ name: `Device_${index}` })),
          }),
        );
      for (const { lab } of labs) lab.phones.forEach(prepare);
      for (const verb of ['acquire', 'list']) {
        const once = (r) => () =>
          timed(r, ['device-lease', verb, '--platform', platform]).finally(() =>
            r.ok('device-lease release'),
          );
        results.push(`${title} ${verb} ${ratio(...(await interleaved(labs.map(once), 11)))}`);
      }
    }
    return results.join(', ');
  },
};
