// Which job comes when. Kinds are dealt like cards, so that even a short soak has each.
import { seeded } from '../support/random.js';
import { agent } from './agent.js';
import { acquired, caller, session, shards, yielding } from './jobs.js';
import { bare, twoSessions } from './shells.js';

const priorityFrom = (random) => (random.chance(0.2) ? random.pick(['high', 'high', 'low']) : undefined);

const KINDS = {
  session: (machine, turn) => session(machine, turn, { priority: priorityFrom(turn.random) }),
  acquired: (machine, turn) => acquired(machine, turn, { priority: priorityFrom(turn.random) }),
  named: (machine, turn) => acquired(machine, turn, { isNamed: true }),
  set: (machine, turn) => acquired(machine, turn, { sets: true }),
  restore: (machine, turn) => session(machine, turn, { sets: true }),
  install: (machine, turn) => session(machine, turn, { installs: true }),
  receipt: (machine, turn) =>
    turn.random.pick([session, session, acquired])(machine, turn, { evidence: true }),
  shards: (machine, turn) => shards(machine, turn, { evidence: turn.random.chance(0.25) }),
  'take-over': (machine, turn) => acquired(machine, turn, { takesOver: true }),
  agent,
  bare,
  'two-sessions': twoSessions,
  caller,
  yielding,
  group(machine, turn) {
    const { job, random } = turn;
    job.size = Math.min(random.pick([2, 2, 3]), machine.names.length);
    const how = { evidence: random.chance(0.15), sets: random.chance(0.15) };
    return random.chance(0.7)
      ? session(machine, turn, how)
      : acquired(machine, turn, { evidence: how.evidence });
  },
};

export const KIND_NAMES = Object.keys(KINDS);

const DECK = [
  ...[
    'named',
    'set',
    'restore',
    'receipt',
    'receipt',
    'shards',
    'take-over',
    'agent',
    'acquired',
    'acquired',
  ],
  ...['bare', 'bare', 'two-sessions', 'caller', 'yielding'],
  ...Array(2).fill('install'),
  ...Array(3).fill('session'),
];
/** So many jobs hold every kind. */
export const ROUND = 27;

/** Every fourth job is a group or a plain session, so that groups do not fill the queue. */
function kindOf(number, { seed, kinds }) {
  if (kinds.length > 0) return kinds[number % kinds.length];
  if (number % 4 === 0) return number % 8 === 0 ? 'session' : 'group';
  const dealt = number - Math.ceil(number / 4);
  const random = seeded(seed * 1e6 - Math.floor(dealt / DECK.length));
  const shuffled = DECK.map((kind) => ({ kind, place: random.next() })).sort((a, b) => a.place - b.place);
  return shuffled[dealt % DECK.length].kind;
}

/** `number` counts from 0. */
export async function runJob(machine, number) {
  // The ids in between are for shards.
  const id = (number + 1) * 10;
  const job = {
    id,
    kind: kindOf(number, machine),
    startedAt: Date.now(),
    freezes: [],
    keeperStrikes: [],
    steps: [],
  };
  machine.jobs.push(job);
  await KINDS[job.kind](machine, {
    job,
    random: seeded(machine.seed * 1e6 + id),
    // A worktree of its own, since a lease that its job abandoned would be handed to the next.
    cwd: `job-${id}`,
    fontScale: (101 + (number % 199)) / 100,
  });
  for (const each of machine.jobs) if (each.id - (each.id % 10) === id) each.endedAt = Date.now();
}
