/** `device-app metro`. Its actions differ in whether they need a lease, so each is a verb of its own. */

import { chooseMetro, type MetroChoice } from '../../acquire/metro/choose.js';
import { refuseForeignMetro } from '../../acquire/metro/lead.js';
import { usageError } from '../../base/errors.js';
import { oneOf } from '../../base/readers.js';
import type { Lines } from '../../base/text.js';
import { describeStart, describeStatus } from '../../metro/describe.js';
import type { MetroStart } from '../../metro/start.js';
import type { MetroStatus } from '../../metro/status.js';
import { option, profileOf, required, WHICH_LEASE } from '../fields.js';
import { port } from '../values.js';
import { deviceVerb, hostVerb } from '../verb.js';
import { METRO_OPTIONS } from './options.js';

const VERBS = { start: 'startMetro', status: 'metroStatus', reload: 'reload', stop: 'stopMetro' } as const;
const ACTIONS = Object.keys(VERBS) as (keyof typeof VERBS)[];

type Result = MetroStart | MetroStatus | { stopped: number[] } | { port: number };

export const metro = hostVerb({
  summary: "Start this worktree's Metro and point the device at it; or status, reload, stop",
  examples: [
    'device-app metro start',
    'device-app metro start --project apps/mobile --reset-cache',
    'device-app metro stop',
  ],
  input: {
    action: required(oneOf(ACTIONS), 'What to do', { operand: `<${ACTIONS.join('|')}>` }),
    ...METRO_OPTIONS,
    // `start` reads the profile, and the others follow the port that it chose.
    profile: profileOf(),
    ...WHICH_LEASE,
  },
  acts: ({ action }) => action !== 'status',
  check({ action, ...given }, { caller }) {
    const stray = Object.keys(given).find((key) => key in METRO_OPTIONS && key !== 'port');
    if (stray && action !== 'start')
      throw usageError(`${caller.spell?.(stray) ?? stray} is for metro start`, 'Leave it out.');
  },
  run({ action, profile, ...input }, call): Promise<Result> {
    // The verb that is dispatched below writes the step to the journal, so this one must not.
    call.under = undefined;
    if (action === 'start') return call.dispatch('startMetro', { ...input, profile }, call.caller);
    return call.dispatch(VERBS[action], input, call.caller);
  },
  text(result): Lines {
    if ('bundles' in result) return describeStart(result);
    if ('state' in result) return describeStatus(result);
    if (!('stopped' in result)) return `reloaded through port ${result.port}`;
    return result.stopped.length > 0
      ? `stopped Metro on port ${result.stopped.join(', ')}`
      : 'no Metro was running';
  },
  status: (result) => ('state' in result && result.state !== 'running' ? 1 : 0),
});

export const startMetro = deviceVerb({
  summary: "Start or reuse the project's Metro, and point the device at it",
  input: { ...METRO_OPTIONS, profile: profileOf('metro') },
  acts: true,
  sharesDevice: true,
  run: async (input, call) => (await import('../../metro/start.js')).startForDevice(input, call),
});

const WHICH_METRO = { port: METRO_OPTIONS.port, ...WHICH_LEASE };

export const metroStatus = hostVerb({
  summary: "Tell whether this worktree's Metro runs",
  input: WHICH_METRO,
  acts: false,
  run: async (input, call) => (await import('../../metro/status.js')).readMetroStatus(input, call),
});

export const stopMetro = hostVerb({
  summary: 'Stop the Metro that was started for this worktree',
  input: WHICH_METRO,
  acts: true,
  run: async (input, call) => (await import('../../metro/status.js')).stopOwnMetros(input, call),
});

export const reload = deviceVerb({
  summary: "Reload the apps that are connected to this worktree's Metro",
  examples: ['device-app reload'],
  input: { port: option(port, "Metro's port (default: the worktree's)") },
  acts: true,
  async run(input, { access, activeRun, context }) {
    const { lease } = activeRun;
    const { port = lease.notes.metroPort ?? chooseMetro(context, lease)?.port ?? lease.port } = input;
    const { project } = chooseMetro(context, lease, true) as MetroChoice;
    await refuseForeignMetro(context, { project, port }, access.signal);
    await access.confirm();
    await (await import('../../metro/reload.js')).reloadApps(port, access.signal);
    return { port };
  },
  text: ({ port }) => `reloaded through port ${port}`,
});
