// Kills and freezes keepers.
import { keeperOf } from '../../lib/confine/gate/keeper-record.js';
import { gateFolder } from '../../lib/confine/gate/places.js';
import { signalProcess } from '../../lib/processes/stop.js';
import { lookUp } from '../../lib/processes/table.js';
import { sleep } from '../support/rig.js';
import { jobIn } from './judges/history.js';

/** Longer than a device may stand idle, so a keeper that holds others up by being frozen is found. */
export const LONG_FREEZE_MS = 40_000;
/** The shells' gate, and one for each shard. */
const SLOTS = [0, 1, 2, 3];

/** Strikes a keeper of this lease's owner, if one runs. Without `freezeMs` it is killed. */
export function strikeKeeper(machine, random, lease, freezeMs = undefined) {
  if (!lease) return;
  const { r, jobs, faults } = machine;
  const { owner, label } = lease;
  const keeper = random.pick(
    SLOTS.flatMap((slot) => keeperOf({ folder: gateFolder(r.lab.env, { owner, slot }) }) ?? []),
  );
  if (!keeper) return;
  signalProcess(keeper.pid, freezeMs ? 'SIGSTOP' : 'SIGKILL');
  faults[freezeMs ? 'keeperStops' : 'keeperKills']++;
  const job = jobs.find(({ id }) => id === jobIn(label)) ?? jobs.find(({ id }) => id === parseInt(label, 10));
  job?.keeperStrikes.push({ from: Date.now(), to: Date.now(), isKill: !freezeMs });
  if (freezeMs) machine.pending.push(wakeLater(machine, keeper, Date.now() + freezeMs));
}

async function wakeLater(machine, keeper, at) {
  do await sleep(200);
  while (Date.now() < at && !machine.isOver && lookUp(keeper)?.frozen);
  if (lookUp(keeper)) signalProcess(keeper.pid, 'SIGCONT');
}
