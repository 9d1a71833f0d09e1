/** Uninstalls an app, or deletes its data. */

import type { DeviceCall } from '../access/call.js';
import { DeviceLeaseError, usageError } from '../base/errors.js';
import { forgetBuilds, moveBuild, watchBuild } from '../lease/rules/devices/builds.js';
import { type AppResult, identifyApp } from './identify.js';
import { recordStamp, recordStopped } from './records.js';
import { surveyBuilds } from './whose-build.js';

export async function destroy(
  verb: 'uninstall' | 'clear',
  { app: id, force }: { app: string; force?: boolean },
  call: DeviceCall,
): Promise<AppResult> {
  const { driver, access, activeRun } = call;
  if (access.device.kind === 'phone' && !force)
    throw new DeviceLeaseError(
      'REFUSED',
      `${access.device.name} is a physical phone, where ${id} may hold somebody's own data`,
      `To ${verb} it all the same, add --force.`,
    );
  const apps = await driver.apps(access);
  const meant = await identifyApp(apps, id);
  if (meant !== id) throw usageError(`${verb} takes an app's exact id`, `Did you mean ${meant}?`);
  // A simulator clears an app by installing it anew, after which it is still the same worktree's build.
  const isReinstall = verb === 'clear' && access.device.kind === 'simulator';
  const before = isReinstall ? (await surveyBuilds(call, apps)).stamps[id] : undefined;
  await apps[verb](id);
  await recordStopped(activeRun, id);
  if (verb === 'clear' && !isReinstall) return { id };
  const after = isReinstall ? (await apps.stamps())[id] : undefined;
  if (isReinstall || activeRun.lease.notes.apps?.[id]) await recordStamp(activeRun, id, after);
  await activeRun.update((lease, { state }) => {
    if (before && after) return moveBuild(state, lease, id, before, after);
    forgetBuilds(state, lease, [id]);
    watchBuild(lease, id, undefined);
  });
  return { id };
}
