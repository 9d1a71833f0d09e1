/** Gives back the lease of an agent whose session has ended. Agents allow their hook about a second for that. */

import { startJob } from '../access/background.js';
import type { Call } from '../access/call.js';
import { ignoring } from '../base/debug.js';
import { describeDevice } from '../base/device.js';
import { acquiredLeases } from '../lease/rules/reach.js';
import { releaseUnattended } from '../lease/rules/session-end.js';
import { resolveNamedOwner } from '../lease/selection.js';
import { preview, transact } from '../lease/transact.js';

export async function releaseAtSessionEnd(cwd: string, { context, env, notify }: Call): Promise<void> {
  // Whoever started the agent has lent it that lease.
  if (env.MOBILE_DEVICE_TOKEN?.trim()) return;
  const owner = resolveNamedOwner({ ...context, cwd }, {});
  // Most sessions never had a device, and must not make a registry.
  if (acquiredLeases((await preview(context.registry)).state, owner).length === 0) return;
  const outcomes = await transact(context.registry, (transaction) => releaseUnattended(transaction, owner));
  if (outcomes.some(({ keptFor }) => !keptFor))
    await startJob('drainer', { env: context.env, args: [owner.id] }).started.catch(
      ignoring('starting the drainer'),
    );
  for (const { lease, keptFor } of outcomes)
    notify(
      keptFor
        ? `kept ${describeDevice(lease.device)}: ${keptFor}`
        : `released ${describeDevice(lease.device)}`,
    );
}
