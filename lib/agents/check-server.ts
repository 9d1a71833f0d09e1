/** Why an agent would not start the MCP server, although its entry is there. */
import { isAbsolute } from 'node:path';
import { attempt } from '../base/debug.js';
import { findProgram } from '../base/programs.js';
import { type AgentName, setUpOf } from './agents.js';
import { type Path, plainValueAt } from './json-edits.js';
import { type SetUpPlace, shortName } from './place.js';
import { readSettings } from './shell/bash-env.js';
import { claudeSettingsPaths } from './shell/claude.js';

function settingAt(file: string, path: Path): unknown {
  return attempt("parsing an agent's settings", () => plainValueAt(readSettings(file), path));
}

export function serverTrouble(
  name: AgentName,
  place: SetUpPlace,
  cwd: string,
): { message: string; fix: string } | undefined {
  const { env, isHome } = place;
  const { path } = setUpOf(name, place).server;
  const command = path.endsWith('.json') && settingAt(path, ['mcpServers', 'device-lease', 'command']);
  // A full path that somebody has put there may fit only their machine. The agent expands variables in it.
  const isFullPath = typeof command === 'string' && isAbsolute(command) && !command.includes('$');
  if (isFullPath && !findProgram(command, { env, cwd }).path)
    return {
      message: `its MCP server is ${command}, which cannot be run here`,
      fix: `Correct that command in ${shortName(place, path)}.`,
    };
  if (name !== 'claude' || isHome) return undefined;
  const refusing = claudeSettingsPaths(cwd, env).find((file) =>
    [settingAt(file, ['disabledMcpjsonServers'])].flat().includes('device-lease'),
  );
  if (!refusing) return undefined;
  return {
    message: 'its MCP server is turned off',
    fix: `Take device-lease out of disabledMcpjsonServers in ${refusing}.`,
  };
}
