/** `doctor`'s view of what `init` sets up. It cannot see whether an agent has been told to trust it. */

import { agentsInVariables, kindOfAgent } from '../base/agent-variables.js';
import { DeviceLeaseError } from '../base/errors.js';
import type { Environment } from '../base/programs.js';
import type { Finding } from '../drivers/driver.js';
import { AGENT_NAMES, AGENTS, type AgentName, filesToMend, partsOf, setUpOf } from './agents.js';
import { serverTrouble } from './check-server.js';
import { agentsInProject } from './find.js';
import { homeOf, placeAt, projectAround, type SetUpPlace, shortName } from './place.js';
import { applied, isPresent, isSetUp } from './plan.js';
import type { ShellObstacle } from './shell/obstacle.js';
import { isShellFileCurrent, shellFilePath } from './shell/shell-file.js';

export const INSTALL_HINT = 'Install device-lease so that it is on PATH, where the agents look for it.';

type Verdict = Omit<Finding, 'check'>;

/** Never a problem, since devices can be leased without it. */
export function checkAgents(cwd: string, env: Environment): Finding[] {
  return AGENT_NAMES.flatMap((name) => {
    const check = AGENTS[name].title;
    try {
      const home = placeAt(homeOf(env), env, true);
      const project = placeAt(projectAround(cwd), env, false);
      const places = project.root === home.root ? [home] : [project, home];
      const verdict = judge(name, places, cwd);
      return verdict ? { check, ...verdict } : [];
    } catch (error) {
      if (!(error instanceof DeviceLeaseError)) throw error;
      return { check, status: 'warning', message: error.message, fix: error.hint };
    }
  });
}

function judge(name: AgentName, places: SetUpPlace[], cwd: string): Verdict | undefined {
  const place = places.find((each) => isSetUp(each, setUpOf(name, each)));
  const fix = `Run device-lease init ${name}${place?.isHome ? ' --user' : ''}.`;
  if (!place) {
    const isUsed = places.some((each) => !each.isHome && agentsInProject(each).includes(name));
    return isUsed
      ? { status: 'warning', message: 'this project uses it, and it is not set up', fix }
      : undefined;
  }
  // Another worktree's personal part serves this one too, so only the shell's obstacle tells whether one is lacking.
  const lacking = partsOf(setUpOf(name, place))
    .filter((part) => !part.isPersonal)
    .filter((part) => applied(place, part, 'add') !== place.drafts.open(part.path).text)
    .map(
      (part) =>
        `${part.name} in ${shortName(place, part.path)} is ${isPresent(place, part) ? 'out of date' : 'missing'}`,
    );
  if (lacking.length > 0) return { status: 'warning', message: lacking.join('; '), fix };
  const [mend] = filesToMend(name, place);
  if (mend) return { status: 'warning', message: 'it is set up, but cannot read that', fix: mend };
  if (!place.isInstalled)
    return { status: 'warning', message: 'it is set up, but cannot start us', fix: INSTALL_HINT };
  const obstacle = shellObstacle(name, place, cwd);
  if (obstacle) return { status: 'warning', ...obstacle };
  const trouble = serverTrouble(name, place, cwd);
  if (trouble) return { status: 'warning', ...trouble, message: `it is set up, but ${trouble.message}` };
  return { status: 'ok', message: `set up in ${place.root}` };
}

/** Follows the way from the agent's settings to a command's variables. In the agent's own shell, that includes the last step. */
function shellObstacle(name: AgentName, { env }: SetUpPlace, cwd: string): ShellObstacle | undefined {
  if (!AGENTS[name].shellObstacle) return undefined;
  const obstacle = AGENTS[name].shellObstacle(cwd, env);
  if (obstacle) return { ...obstacle, message: `it is set up, but ${obstacle.message}` };
  const path = shellFilePath(env);
  if (!isShellFileCurrent(env))
    return {
      message: `the file that its shell reads, ${path}, is missing or out of date`,
      fix: 'Start the agent, or run device-lease init. If this stays, allow writing in that folder.',
    };
  const isItsShell = agentsInVariables(env).map(kindOfAgent).join() === name;
  if (!isItsShell || env.MOBILE_DEVICE_AGENT_SHELL || env.MOBILE_DEVICE_RUN) return undefined;
  return {
    message: "it is set up, but this session's shell has not read our file",
    fix: "Start the agent again, in the project's top folder, and trust its hooks.",
  };
}
