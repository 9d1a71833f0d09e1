// What strikes a simulated history. Between hosts it stays within what lease/rules/transaction.ts says exclusion rests on.
import { install } from './apps.js';
import { release } from './clients.js';

export function* strike(place, self) {
  const { scheduler, random, registry, judge, tally, isShared } = place;
  const running = () => [...scheduler.processes.values()].filter(({ job }) => job);
  const disturb = (isStruck) => {
    for (const job of place.liveJobs) job.isDisturbed ||= isStruck(job);
  };
  const victim = (what) => {
    const all = running();
    const holders = all.filter(({ job }) => job.standing > 0);
    const chosen = random.pick(holders.length > 0 && random.chance(0.7) ? holders : all);
    if (chosen) {
      chosen.job.isDisturbed = true;
      if (chosen.isKeeper) tally.keepersStruck++;
      judge.tell(`${what} pid ${chosen.pid}, of job ${chosen.job.label}`);
    }
    return chosen;
  };
  const isFree = ({ name, info }) =>
    !registry.state.devices[info.key]?.cleanup &&
    !registry.state.leases.some(({ devices }) => devices.some(({ device }) => device.name === name));
  const faults = {
    kills() {
      const chosen = victim('kill');
      if (chosen) scheduler.kill(chosen);
    },
    pauses() {
      const chosen = victim('pause');
      if (!chosen || (isShared && chosen.frozenUntil > 0)) return;
      chosen.frozenUntil =
        scheduler.time + random.below(isShared ? 8000 : random.pick([500, 5000, 5000, 100_000]));
    },
    forcedReleases() {
      const name = random.pick([...place.devices.keys()]);
      const isMeant = ({ device, label }) => {
        if (device.name === name) place.jobs.get(label).isDisturbed = true;
        return device.name === name;
      };
      const details = { host: random.pick(place.hosts), job: { label: 'of the forcer' } };
      scheduler.spawn(details, (forcer) => release(place, forcer, isMeant, { forcedBy: 'somebody' }));
    },
    deletedWorktrees() {
      const chosen = victim('delete the worktree of');
      if (chosen?.job.worktree) place.deletedFolders.add(chosen.job.worktree);
    },
    absences() {
      const device = random.pick([...place.devices.values()]);
      if (device.isAway) return;
      judge.tell(`${device.name} is away`);
      scheduler.spawn({}, function* () {
        device.isAway = true;
        disturb((job) => job.standing === 0);
        yield random.below(5000);
        disturb((job) => job.standing === 0);
        device.isAway = false;
      });
    },
    /** Another registry lends a device that is free here, and says so in a reservation on it. */
    *otherLeases() {
      const device = random.pick([...place.devices.values()]);
      for (let tries = 0; !isFree(device); yield 5) if (++tries > 400) return;
      judge.tell(`another registry lends ${device.name}`);
      device.lentUntil = scheduler.time + 500 + random.below(4000);
      disturb((job) => job.standing === 0);
    },
    /** Somebody installs an app of their own between two leases. */
    *ownApps() {
      const device = random.pick([...place.devices.values()]);
      for (let tries = 0; !isFree(device); yield 5) if (++tries > 400) return;
      if (place.hasApps && device.apps.size < 8) install(place, device, place.uniqueName(), {});
    },
    /** Each waiter sees the devices again at a moment of its own, and none may lose its turn by that. */
    adbRestarts() {
      judge.tell('adb restarts');
      for (const job of place.liveJobs)
        if (!(job.blindUntil > scheduler.time - 10_000))
          job.blindUntil = scheduler.time + random.below(12_000);
    },
    ...(isShared
      ? {
          cuts() {
            const host = random.pick(place.hosts);
            registry.cutUntil.set(host, scheduler.time + random.below(random.chance(0.1) ? 90_000 : 3000));
            judge.tell(`${host} is cut off until ${registry.cutUntil.get(host)}`);
            disturb((job) => job.host === host);
          },
        }
      : {
          clockChanges() {
            registry.skewMs += random.below(60_000) - 30_000;
            judge.tell(`the clock is off by ${registry.skewMs}`);
            disturb(() => true);
            judge.clockChanged();
          },
        }),
  };
  const kinds = [...Object.keys(faults), 'kills', 'kills', 'pauses', 'pauses'];
  // Faults come with the grants, or a long wait would draw many.
  for (let next = 0; place.hasFaults; yield 100 + random.below(self.paceMs)) {
    if (judge.leases < next) continue;
    next = judge.leases + random.below(12);
    const kind = random.pick(kinds);
    tally[kind]++;
    place.lastFaultAt = scheduler.time;
    const lasting = faults[kind]();
    if (lasting) scheduler.spawn({}, () => lasting);
  }
}
