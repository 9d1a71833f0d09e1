/** Confines a shell to its owner's lease, whichever that is at the time. */

import { lstatSync } from 'node:fs';
import { metroPortForShell } from '../acquire/metro/choose.js';
import { messageOf } from '../base/errors.js';
import type { Environment } from '../base/programs.js';
import type { Context } from '../lease/context.js';
import { makeToolFolder, toolVariables } from '../lease/tool-folders.js';
import type { Owner } from '../registry/state.js';
import { clientVariables } from './client-variables.js';
import { confiningVariables } from './confining-variables.js';
import { ensureGate, findGate, type GatePlace, shellToolFolder } from './gate/places.js';
import { startKeeper } from './gate/reach.js';

/** Starts the keeper too. Without one the variables still hold, and bare commands reach no device. */
export async function shellVariables(context: Context, owner: Owner, metro?: boolean): Promise<Environment> {
  const name = { owner, slot: 0 };
  const known = await ensureGate(context.env, name);
  const gate = await startKeeper(context, name).catch((error: unknown) => tellOfNoKeeper(context, error));
  return variablesBehind(context, gate ?? known, await metroPortForShell(context, owner, metro));
}

/** The variables of a shell behind this gate, whether or not a keeper serves it yet. */
export function variablesBehind(context: Context, gate: GatePlace, metroPort?: number): Environment {
  const { cwd, config } = context;
  const { owner } = gate;
  const tools = shellToolFolder(context.env, gate.folder);
  makeToolFolder(context, tools);
  // Another user could have guessed its name.
  const isOwn = lstatSync(tools, { throwIfNoEntry: false })?.uid === process.getuid?.();
  const shims = { owner: owner.id, as: owner.name, agent: owner.agent };
  return confiningVariables(gate, context.env, {
    forClients: (env) => ({
      ...toolVariables(isOwn ? tools : gate.folder, env.MOBILE_DEVICE_GATE, env),
      ...clientVariables(env, { cwd, gateNode: config.defaults?.gateNode ?? true, metroPort, shims }),
    }),
  });
}

/** Brings back the keeper of an owner that has a gate, since some shell may be waiting at its address. */
export async function reviveKeeper(context: Context, owner: Owner): Promise<void> {
  const name = { owner, slot: 0 };
  try {
    if (findGate(context.env, name)) await startKeeper(context, name);
  } catch (error) {
    tellOfNoKeeper(context, error);
  }
}

function tellOfNoKeeper({ notify }: Context, error: unknown): undefined {
  notify(`${messageOf(error)}. Bare adb reaches no device, so wrap it in device-lease exec`);
}
