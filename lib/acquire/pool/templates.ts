/** Which templates for throw-away simulators are ours, and still unused. drivers/simulator/templates.ts says what one is. */

import type { FoundDevice } from '../../base/device.js';
import { hasCode } from '../../base/errors.js';
import type { BootAccess } from '../../drivers/fleet.js';
import { discard, SimulatorFleet } from '../../drivers/simulator/fleet.js';
import {
  cloneTemplate,
  listTemplates,
  makeTemplate,
  templateName,
} from '../../drivers/simulator/templates.js';
import type { Context } from '../../lease/context.js';
import { recordOf } from '../../lease/rules/devices/records.js';
import { preview, transact } from '../../lease/transact.js';
import { asOnlyKeeper } from './keeper.js';

/** Somebody who boots a template by hand changes its time of boot, and it then no longer matches its record. */
function stampOf({ bootedAt }: FoundDevice): string {
  return `template ${bootedAt ?? ''}`;
}

async function findUnused(context: Context, access: BootAccess): Promise<FoundDevice | undefined> {
  const found = await listTemplates(context, access.signal);
  const { devices } = (await preview(context.registry)).state;
  return found.find(
    (each) =>
      each.device.name === templateName(access) && devices[each.device.key]?.created === stampOf(each),
  );
}

/** Gives a lease its throw-away simulator as a clone, where it can. */
export async function cloneFresh(context: Context, access: BootAccess): Promise<void> {
  let template = await findUnused(context, access);
  const make = async (): Promise<void> => {
    template = await findUnused(context, access);
    if (template) return;
    context.notify(`making ${templateName(access)}, which later throw-away simulators are cloned from`);
    const udid = await makeTemplate(context, new SimulatorFleet(context), access);
    const made = (await listTemplates(context, access.signal)).find(({ device }) => device.deviceId === udid);
    await transact(context.registry, ({ state }) => {
      if (made) recordOf(state, made.device.key).created = stampOf(made);
    });
    template = made;
  };
  if (!template)
    await asOnlyKeeper(context, make).catch((error: unknown) => {
      // While another caller makes the template, a new simulator is ready sooner than a clone would be.
      if (!hasCode(error, 'DEVICE_IN_USE')) throw error;
    });
  if (template) await cloneTemplate(context, access, template);
}

/** Resolves to the names of those that were deleted. */
export async function deleteTemplates(context: Context, signal: AbortSignal): Promise<string[]> {
  const { devices } = (await preview(context.registry)).state;
  const deleted: string[] = [];
  if (!Object.values(devices).some(({ created }) => created?.startsWith('template '))) return deleted;
  const found = await listTemplates(context, signal).catch((error: unknown) => {
    // The records are those of a Mac that shares the registry.
    if (hasCode(error, 'TOOL_NOT_FOUND')) return [];
    throw error;
  });
  for (const { device } of found) {
    if (devices[device.key]?.created === undefined) continue;
    await discard(context, device, signal);
    await transact(context.registry, ({ state }) => {
      recordOf(state, device.key).created = undefined;
    });
    deleted.push(device.name);
  }
  return deleted;
}
