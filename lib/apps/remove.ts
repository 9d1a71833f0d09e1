/** Uninstalls an app, or deletes its data. */

import type { DeviceCall } from '../access/call.js';
import { DeviceLeaseError, unlessUnsupported, usageError } from '../base/errors.js';
import { type AppResult, identifyApp } from './identify.js';
import { recordStamp, recordStopped } from './records.js';

export async function destroy(
  verb: 'uninstall' | 'clear',
  { app: id, force }: { app: string; force?: boolean },
  { driver, access, activeRun }: DeviceCall,
): Promise<AppResult> {
  if (access.device.kind === 'phone' && !force)
    throw new DeviceLeaseError(
      'REFUSED',
      `${access.device.name} is a physical phone, where ${id} may hold somebody's own data`,
      `To ${verb} it all the same, add --force.`,
    );
  const apps = await driver.apps(access);
  const meant = await identifyApp(apps, id);
  if (meant !== id) throw usageError(`${verb} takes an app's exact id`, `Did you mean ${meant}?`);
  await apps[verb](id);
  await recordStopped(activeRun, id);
  // A simulator clears an app by installing it anew.
  if (verb === 'uninstall' ? activeRun.lease.notes.apps?.[id] : access.device.platform === 'ios')
    await recordStamp(
      activeRun,
      id,
      verb === 'clear' ? (await apps.stamps().catch(unlessUnsupported))?.[id] : undefined,
    );
  return { id };
}
