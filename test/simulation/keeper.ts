// A shell's bare commands, which no wrapper supervises, and the keeper that they go through.
import { tokenBehind } from '../../lib/lease/rules/gates.js';
import { activeLeases, finishRun, recordRun, recordUse } from '../../lib/lease/rules/lifecycle.js';

/**
 * keeper/lease-follower.ts and keeper/use-meter.ts. The shell knows no token, and goes on calling whatever becomes of its
 * lease. Each call is one stream, to every device behind the gate.
 */
export function* serveBareCalls(place, self, job) {
  const { registry, scheduler, random, judge, tally } = place;
  for (let left = 1 + random.below(4); left > 0; left--) {
    const run = { id: place.uniqueName(), supervisor: self.id, purpose: 'gate' };
    const { value: names } = yield* registry.commit(self, (transaction) => {
      const token = tokenBehind(transaction, { owner: job.owner, slot: 0 });
      judge.ledTo(job, token);
      if (!token) return undefined;
      const leases = activeLeases(transaction.state, token, 'LEASE_NOT_HELD');
      recordRun(transaction, leases[0], run);
      recordUse(transaction, leases[0]);
      job.usedAt = scheduler.time;
      return leases.map(({ device }) => device.name);
    });
    if (names) {
      job.streams.add(self);
      yield random.below(300);
      for (const name of names) judge.acted(job, name, true);
      job.streams.delete(self);
    }
    if (job.hasEnded) tally.lateCalls++;
    // The keeper tries for as long as it lives to take its run off the record.
    while (!('value' in (yield* registry.commit(self, (transaction) => finishRun(transaction, run.id)))));
    yield random.below(400);
  }
}
