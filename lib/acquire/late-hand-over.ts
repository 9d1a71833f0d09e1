/** A simulator that was granted shut down may be booted by a launcher or by simctl, and its hand-over is then still due. */
import { discover } from '../drivers/discover.js';
import type { Context } from '../lease/context.js';
import type { DeviceLease } from '../registry/state.js';
import { awaitSimulator } from './booting.js';
import { handOver } from './hand-over.js';

/** Does nothing while the simulator is shut down. The caller must not have the device's turn for an action. */
export async function finishHandOver(
  context: Context,
  lease: DeviceLease,
  signal?: AbortSignal,
): Promise<void> {
  const found = await discover(context, 'ios', undefined, false);
  const { status } = found.find(({ device }) => device.key === lease.device.key) ?? {};
  if (status !== 'running' && status !== 'booting') return;
  await awaitSimulator(context, lease.token, { signal });
  await handOver(context, { lease, isNew: false, status: 'running' }, { signal });
}
