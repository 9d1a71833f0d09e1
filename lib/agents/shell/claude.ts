/** Claude Code's shell gets our file from the hook at a session's start, so all depends on its hooks. */
import { join } from 'node:path';
import type { Environment } from '../../base/programs.js';
import { worktreeOf } from '../../base/worktree.js';
import { homeOf } from '../place.js';
import { readSettings } from './bash-env.js';
import type { ShellObstacle } from './obstacle.js';

/** Claude Code's files of settings, the strongest first. */
export function claudeSettingsPaths(cwd: string, env: Environment): string[] {
  const project = join(worktreeOf(cwd), '.claude');
  return [
    join(project, 'settings.local.json'),
    join(project, 'settings.json'),
    join(env.CLAUDE_CONFIG_DIR || join(homeOf(env), '.claude'), 'settings.json'),
  ];
}

export function claudeObstacle(cwd: string, env: Environment): ShellObstacle | undefined {
  for (const path of claudeSettingsPaths(cwd, env)) {
    const [, value] = /"disableAllHooks"\s*:\s*(true|false)/.exec(readSettings(path)) ?? [];
    if (value === 'false') break;
    if (value) return { message: 'its hooks are turned off', fix: `Take disableAllHooks out of ${path}.` };
  }
  return undefined;
}
