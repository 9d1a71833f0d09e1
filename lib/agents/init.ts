/** Sets up coding agents in a project or a home folder, and says what was done. */

import { resolve } from 'node:path';
import type { Call } from '../access/call.js';
import { attempt } from '../base/debug.js';
import { usageError } from '../base/errors.js';
import { AGENT_NAMES, AGENTS, type AgentName, filesToMend } from './agents.js';
import { INSTALL_HINT } from './check.js';
import { realPathOf } from './drafts.js';
import { agentsOnMachine, findAgents } from './find.js';
import { stepsForIgnored } from './ignored.js';
import { homeOf, isInside, placeAt, projectAround, type SetUpPlace, shortName } from './place.js';
import { type Change, editedParts, planChanges } from './plan.js';
import { writeShellFile } from './shell/shell-file.js';

export interface Initialized {
  root: string;
  agents: AgentName[];
  dryRun: boolean;
  files: (Change & { name: string })[];
  /** What was left as it is because the user has edited it, as in `the rule in AGENTS.md`. */
  kept: string[];
  /** What the user must still do. */
  steps: { agent: AgentName | null; text: string[] }[];
}

interface InitOptions {
  agents?: AgentName[];
  dryRun?: boolean;
  remove?: boolean;
  user?: boolean;
  dir?: string;
}

export async function setUpAgents(
  { agents: named = [], dryRun = false, remove, user = false, dir }: InitOptions,
  call: Call,
): Promise<Initialized> {
  const { env, cwd } = call;
  const place = placeAt(user ? homeOf(env) : dir ? resolve(cwd, dir) : projectAround(cwd), env, user);
  if (!user && place.root === realPathOf(homeOf(env)))
    throw usageError(
      `the project would be your home folder, ${place.root}`,
      'Add --user to set up every project, or name one with --dir.',
    );
  const agents = [...new Set(named.length > 0 ? named : remove ? AGENT_NAMES : chooseAgents(place))];
  const direction = remove ? 'remove' : 'add';
  const changes = planChanges(place, agents, direction, [...named, ...agentsOnMachine(place)]);
  const kept = editedParts(place, agents, direction);
  if (!dryRun) place.drafts.save(place.root);
  const files = changes.map((each) => ({ ...each, name: shortName(place, each.path) }));
  if (remove) return { root: place.root, agents, dryRun, files, kept, steps: [] };
  // A session that starts with no hook, as in Codex before they are trusted, finds the file all the same.
  if (!dryRun && agents.some((agent) => AGENTS[agent].shellObstacle))
    attempt('writing the shell file', () => writeShellFile(env));
  const written = files
    .filter(({ change, path }) => change !== 'delete' && isInside(place, path))
    .map(({ name }) => name);
  const general = [
    ...(place.isInstalled ? [] : [INSTALL_HINT]),
    ...(user ? [] : await stepsForIgnored(written, place.root, env)),
  ];
  const steps = [
    ...(general.length > 0 ? [{ agent: null, text: general }] : []),
    ...agents.map((agent) => ({
      agent,
      text: [
        ...filesToMend(agent, place),
        ...AGENTS[agent].steps(place),
        ...(dryRun ? [] : shellSteps(agent, place)),
      ],
    })),
  ];
  return { root: place.root, agents, dryRun, files, kept, steps };
}

function shellSteps(agent: AgentName, { root, env }: SetUpPlace): string[] {
  const obstacle = AGENTS[agent].shellObstacle?.(root, env);
  return obstacle ? [`Its scripts are not yet kept to its device: ${obstacle.message}.`, obstacle.fix] : [];
}

function chooseAgents(place: SetUpPlace): readonly AgentName[] {
  const found = findAgents(place);
  if (found.length > 0) return found;
  if (!place.isHome) return AGENT_NAMES;
  throw usageError('no coding agent was found on this machine', `Name one of ${AGENT_NAMES.join(', ')}.`);
}

const DONE = { create: 'created', edit: 'edited', delete: 'deleted' };

export function describeSetUp(
  { root, agents, dryRun, files, kept, steps }: Initialized,
  { remove }: InitOptions,
): string[] {
  const titles = agents.map((agent) => AGENTS[agent].title).join(', ');
  const next = remove ? 'delete it by hand' : 'for our newest text, delete it and run init again';
  const keptLines = kept.map((part) => `  kept ${part}, which has edits of yours: ${next}`);
  if (files.length === 0)
    return [
      remove
        ? `nothing ${kept.length > 0 ? 'was removed' : 'to remove'} in ${root}`
        : `already set up in ${root}: ${titles}`,
      ...keptLines,
    ];
  return [
    remove ? `removing the set-up in ${root}` : `setting up ${titles} in ${root}`,
    ...files.map(
      ({ change, name, parts }) =>
        `  ${dryRun ? `would ${change}` : DONE[change]} ${name}: ${parts.join(', ')}`,
    ),
    ...keptLines,
    ...steps.flatMap(({ agent, text }) => [
      '',
      agent ? `Still to do in ${AGENTS[agent].title}:` : 'Still to do:',
      ...text.map((line) => `  ${line}`),
    ]),
  ];
}
