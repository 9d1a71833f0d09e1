/** The job that shuts down the pool devices which have been idle for too long, and exits. */

import { messageOf } from '../../base/errors.js';
import type { Context } from '../../lease/context.js';
import { contextFor } from '../../lease/context.js';
import { forgetStart, idleFor, ownStarts } from '../../lease/rules/devices/idle-devices.js';
import { liveLaunches } from '../../lease/rules/devices/launches.js';
import type { Transaction } from '../../lease/rules/transaction.js';
import { preview, transact } from '../../lease/transact.js';
import type { StartedDevice } from '../../registry/state.js';
import { idleLimitMs } from './idle.js';
import { members, retire } from './members.js';

async function shutDown(context: Context, { key, platform }: StartedDevice): Promise<void> {
  // It was started as a member, perhaps by a command with another prefix for the pool.
  const [found] = await members(context, platform, (device) => device.key === key);
  const isIdle = (transaction: Transaction): boolean =>
    idleFor(transaction, idleLimitMs(context.config)).some((each) => each.key === key);
  const isStillOurs = await transact(context.registry, (transaction) => {
    // An emulator that runs without the process that we started has been started again by hand.
    const isUp =
      platform === 'android'
        ? liveLaunches(transaction).some((launch) => launch.key === key)
        : found !== undefined && found.status !== 'stopped';
    if (!isUp && isIdle(transaction)) forgetStart(transaction, key);
    for (const each of ownStarts(transaction))
      if (found?.claim && each.key === key) each.idleSince = transaction.now;
    return isUp;
  });
  if (found && isStillOurs) await retire(context, found, { onlyIf: isIdle });
}

export async function shutDownIdleDevices(): Promise<void> {
  const context = contextFor(process.env, '/');
  for (const device of idleFor(await preview(context.registry), idleLimitMs(context.config))) {
    // Nobody reads our output, so the next command is left to say it.
    await shutDown(context, device).catch((error: unknown) =>
      transact(context.registry, (transaction) => {
        for (const each of ownStarts(transaction))
          if (each.key === device.key) each.failure = messageOf(error);
      }),
    );
  }
}
