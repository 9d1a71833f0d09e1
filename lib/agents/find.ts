/** Which coding agents a project or a machine has. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { findProgram } from '../base/programs.js';
import { AGENT_NAMES, AGENTS, type AgentName, usersText } from './agents.js';
import { homeOf, type SetUpPlace } from './place.js';

export function agentsInProject(place: SetUpPlace): AgentName[] {
  const has = (sign: string): boolean => existsSync(join(place.root, sign));
  return AGENT_NAMES.filter((name) => AGENTS[name].signs.some(has));
}

export function agentsOnMachine(place: SetUpPlace): AgentName[] {
  const home = { ...place, root: homeOf(place.env), isHome: true };
  const isOnPath = (program: string): unknown =>
    findProgram(program, { env: place.env, cwd: place.root }).path;
  return AGENT_NAMES.filter(
    (name) => existsSync(AGENTS[name].folder(home)) || AGENTS[name].programs.some(isOnPath),
  );
}

/** The agents that the project shows signs of, or else this machine's. Its own AGENTS.md is a sign of whichever reads only that. */
export function findAgents(place: SetUpPlace): AgentName[] {
  const installed = agentsOnMachine(place);
  const used = place.isHome ? [] : agentsInProject(place);
  if (used.length === 0) return installed;
  const readers = usersText(place, join(place.root, 'AGENTS.md')) ? ['codex', 'cursor'] : [];
  return AGENT_NAMES.filter(
    (name) => used.includes(name) || (readers.includes(name) && installed.includes(name)),
  );
}
