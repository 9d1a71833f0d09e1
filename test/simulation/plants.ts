// Faults to plant in the rules' own source, to show that the simulation finds them.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

/** Each is the file in lib/lease/rules, a piece of it, what takes its place, and what must then be found. */
export const PLANTS = {
  'hasty-drain': ['expire.ts', ' && !machine.isRunning(run.tree)', '', 'overlap'],
  'impatient-host': [
    'expire.ts',
    'Math.min(expiresAt, endedAt + UNSEEN_RUN_MS)',
    'Math.min(expiresAt, endedAt)',
    'overlap',
  ],
  'offer-of-a-leased-device': ['queue/queue.ts', '!taken.has(key) && ', '', 'double grant'],
  'ended-lease-confirmed': [
    'lifecycle.ts',
    'if (lease && !lease.ended)',
    'if (lease)',
    'success after a loss',
  ],
  'run-keeps-one-device': [
    'leases.ts',
    'devices?.includes(number) ?? true',
    'devices?.includes(number) ?? number === 1',
    'overlap',
  ],
  'group-ends-singly': [
    'expire.ts',
    'all.filter((other) => other !== named)',
    '(named ? [] : all)',
    'partial grant',
  ],
  'clean-up-dropped': ['devices/cleanups.ts', 'if (postponed.length === 0)', 'if (true)', 'setting left'],
  'kept-place-holds-nothing': [
    'queue/kept-places.ts',
    "how === 'stopped' && waiter.owner.agent === undefined",
    'true',
    'place lost',
  ],
  'kept-place-holds-on': [
    'queue/kept-places.ts',
    'KEPT_OFFER_MS = 20_000',
    'KEPT_OFFER_MS = 200_000',
    'held too long',
  ],
  'unseen-device-given-up': ['queue/lost-sight.ts', 'now < until &&', 'false &&', 'passed over'],
  'everybody-gives-way': ['grant.ts', '?? request.defaultYieldAfterMs', '?? 1000', 'gave way unasked'],
  'gives-way-at-once': ['queue/giving-way.ts', ' + holder.yieldAfterMs', '', 'gave way too soon'],
  'command-overlooked': ['queue/giving-way.ts', ' || runs.some(isCommand)', '', 'gave way under a command'],
  'keep-alive-overlooked': ['queue/giving-way.ts', 'holder.keptUntil ?? 0', '0', 'gave way while kept alive'],
  'keeper-overlooked': [
    'expire.ts',
    'if (!run.tree) return !isAttended',
    "if (!run.tree) return !isAttended || (run.purpose === 'gate' && ended)",
    'overlap',
  ],
  'gate-stays-open': ['reach.ts', '!ended && !isSession', '!isSession', 'outlived its lease'],
  'stream-overlooked': [
    'queue/giving-way.ts',
    ' || supervisor !== undefined',
    '',
    'gave way under a command',
  ],
  'one-identity': ['reach.ts', 'its.agent !== owner.agent || ', '', 'wrong lease'],
  'all-sessions-end': [
    'session-end.ts',
    '[lease.owner.agent, lease.holder.parentAgent].includes(agent)',
    'lease.owner.agent',
    'ended by another session',
  ],
  'session-end-ignored': [
    'session-end.ts',
    'if (!keptFor) releaseLease(transaction, lease);',
    '',
    'outlived its session',
  ],
  'agent-forgotten': ['grant.ts', 'endsWith?.process ?? ', '', 'outlived its session'],
  'command-ends-with-session': [
    'session-end.ts',
    'if (isWorking(transaction, lease)) {',
    'if (false) {',
    'failure without a fault',
  ],
  'apps-stay': ['devices/leftovers.ts', 'if (isCleaned) takeAway', 'if (false) takeAway', 'app left'],
  'updated-app-goes': ['devices/leftovers.ts', 'return isNew && ', 'return ', 'app wrongly removed'],
  'own-apps-go': ['devices/leftovers.ts', 'last !== worktree && ', '', 'app wrongly removed'],
  'reservation-ignored': ['devices/reservations.ts', 'remainingMs > 0 &&', 'false &&', 'lent twice'],
  'last-come-first': ['queue/queue.ts', 'rankOf(a) - rankOf(b)', 'rankOf(b) - rankOf(a)', 'starved'],
};

/** The module simulate.ts, on rules that have this fault, if one is named. As a bundle it runs much faster than under tsx. */
export async function withPlant(name) {
  const [file, piece, fault] = PLANTS[name] ?? [];
  const plant = ({ path }) => {
    const source = readFileSync(path, 'utf8');
    if (!source.includes(piece)) throw new Error(`${file} no longer has: ${piece}`);
    return { contents: source.replace(piece, fault), loader: 'ts' };
  };
  const { outputFiles } = await build({
    entryPoints: [fileURLToPath(new URL('simulate.ts', import.meta.url))],
    ...{ bundle: true, platform: 'node', format: 'esm', write: false },
    plugins: name
      ? [{ name, setup: ({ onLoad }) => onLoad({ filter: new RegExp(`/lease/rules/${file}$`) }, plant) }]
      : [],
  });
  return import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
}
