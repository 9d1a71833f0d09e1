// What there is to find once the last job has ended.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { signalProcess } from '../../lib/processes/stop.js';
import { until } from '../support/rig.js';

export async function aftermath({ r, names }) {
  const stuck = [];
  for (const name of names) {
    const { status } = await r.run(['device-session', '--device', name, '--wait', '30s', '--', 'true']);
    if (status !== 0) stuck.push(name);
  }
  await until('the watchdogs and keepers have gone', () => strays(r.lab).length === 0, 20_000).catch(
    () => {},
  );
  const leftovers = strays(r.lab);
  // Some loop for ever, and a failed soak must not leave them to burden the next.
  for (const line of leftovers) signalProcess(Number.parseInt(line, 10), 'SIGKILL');
  return { stuck, leftovers, marks: names.flatMap((device) => marksOn(r.lab, device)) };
}

function marksOn({ folder }, device) {
  const lines =
    readFileSync(join(folder, `marks-${device}`), { encoding: 'utf8', flag: 'a+' }).match(/\d+/g) ?? [];
  return lines.map((job) => ({ device, job: Number(job) }));
}

/** Every process of the soak has the lab's folder in its environment. Only Linux tells. */
function strays({ folder }) {
  const read = (pid, name) => {
    try {
      return readFileSync(`/proc/${pid}/${name}`, 'latin1');
    } catch {
      return '';
    }
  };
  if (process.platform !== 'linux') console.log('left-over processes are not checked on this system');
  const pids = process.platform === 'linux' ? readdirSync('/proc').filter(Number) : [];
  return pids
    .filter((pid) => read(pid, 'environ').includes(folder))
    .map((pid) => `${pid} ${read(pid, 'cmdline').replaceAll('\0', ' ')}`)
    .filter((line) => !line.includes('nodaemon server'));
}
