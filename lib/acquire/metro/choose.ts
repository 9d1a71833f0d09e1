/** Whether a lease, a command or a shell uses Metro, and on which port. */
import { unconfined } from '../../base/confined-env.js';
import { messageOf } from '../../base/errors.js';
import type { Environment } from '../../base/programs.js';
import { wrongValue } from '../../base/readers.js';
import { worktreeOf } from '../../base/worktree.js';
import type { Context } from '../../lease/context.js';
import { findOwner, touchOwner } from '../../lease/rules/owners.js';
import { portFor } from '../../lease/rules/ports.js';
import { transact } from '../../lease/transact.js';
import type { DeviceLease, Owner } from '../../registry/state.js';
import { appAround, projectInWorktree, realFolder } from './find-app.js';

export interface MetroChoice {
  /** The folder of the app, or of its worktree. */
  project: string;
  port: number;
}

type Where = Pick<Context, 'env' | 'cwd' | 'config'>;

/** An RCT_METRO_PORT that the user has set. One that we set may be another worktree's, or a wrapper's around a shard. */
export function usersMetroPort(env: Environment): number | undefined {
  const given = unconfined(env).RCT_METRO_PORT?.trim();
  if (!given || given === env.MOBILE_DEVICE_PORT) return undefined;
  if (/^\d{1,5}$/.test(given) && Number(given) > 0 && Number(given) < 65_536) return Number(given);
  throw wrongValue('RCT_METRO_PORT', 'a port from 1 to 65535', given);
}

/** `asked` is `--metro` or `--no-metro`. Without either, the lease's own choice holds, and then the configuration's. */
export function chooseMetro(
  { env, cwd, config }: Where,
  { notes, port }: DeviceLease,
  asked?: boolean,
  findProject: (cwd: string) => string | undefined = appAround,
): MetroChoice | undefined {
  const { metroProject, metroPort } = notes;
  if (!(asked ?? metroProject ?? config.defaults?.metro ?? true)) return undefined;
  const project = findProject(cwd) || metroProject || (asked && worktreeOf(realFolder(cwd)));
  if (!project) return undefined;
  return { project, port: asked ? port : (usersMetroPort(env) ?? metroPort ?? port) };
}

/** The port for a shell, which needs no lease and is the same for each. A shell is still confined if there is none. */
export async function metroPortForShell(
  context: Context,
  { id }: Owner,
  asked?: boolean,
): Promise<number | undefined> {
  const { env, cwd, config, registry } = context;
  // Behind a lease's socket, the registry and its ports are another machine's.
  if (env.MOBILE_DEVICE_SOCKET) return undefined;
  if (!(asked ?? (config.defaults?.metro !== false && projectInWorktree(cwd)))) return undefined;
  try {
    return (
      (asked ? undefined : usersMetroPort(env)) ??
      findOwner((await registry.read()).state, { id })?.port ??
      (await transact(registry, ({ state }) => portFor(state, touchOwner(state, { id }))))
    );
  } catch (error) {
    context.notify(`this shell does not get the worktree's port for Metro: ${messageOf(error)}`);
    return undefined;
  }
}
