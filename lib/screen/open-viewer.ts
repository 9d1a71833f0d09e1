/** Opens the screen of a call's device. */

import type { Caller, DeviceCall } from '../access/call.js';
import { oneOf } from '../base/readers.js';
import { registryFolder } from '../base/user-folders.js';
import { BACKENDS, type Backend, type ControlOptions } from '../drivers/controls.js';
import { lookFile } from './saved-look.js';
import { Viewer } from './viewer.js';

/** The viewer that a flow's step used, so that its evidence needs no look of its own. */
export const viewersOfSteps: WeakMap<Caller, Viewer> = new WeakMap();

export function lookFileOf({ env, activeRun }: DeviceCall): string {
  return lookFile(registryFolder(env), activeRun.lease.token);
}

export function controlOptions(
  { caller, context, env, isCommand }: DeviceCall,
  backend?: Backend,
): ControlOptions {
  const variable = env.MOBILE_DEVICE_BACKEND;
  return {
    backend:
      backend ??
      (variable ? oneOf(BACKENDS)(variable, 'MOBILE_DEVICE_BACKEND') : context.config.defaults?.backend),
    staysWarm: caller.staysWarm ?? (caller.leaseHandle !== undefined && !isCommand),
  };
}

export async function openViewer(call: DeviceCall, backend?: Backend): Promise<Viewer> {
  const { context, access, activeRun, driver, env, secrets } = call;
  // The gate notes whatever a wrapped script sends. On other platforms the element itself is checked.
  const isWatched = access.device.platform !== 'android' || env.MOBILE_DEVICE_GATE;
  const viewer = new Viewer({
    ...{ context, activeRun, secrets },
    controls: await driver.controls(access, controlOptions(call, backend)),
    signal: access.signal,
    file: lookFileOf(call),
    isUnseen: call.caller.isUnseen,
    enclosingRun: isWatched ? env.MOBILE_DEVICE_RUN : undefined,
  });
  if (call.caller.flowLine) viewersOfSteps.set(call.caller, viewer);
  return viewer;
}
