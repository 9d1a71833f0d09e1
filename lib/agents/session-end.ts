/** Gives back the leases of an agent whose session has ended. Agents allow their hook about a second for that. */

import { startJob } from '../access/background.js';
import type { Call } from '../access/call.js';
import { ignoring } from '../base/debug.js';
import { describeDevice } from '../base/device.js';
import { notedSessions, removeAgentNote } from '../lease/agents/notes.js';
import { endAgentSession, leasesOfSession } from '../lease/rules/session-end.js';
import { preview, transact } from '../lease/transact.js';

export async function releaseAtSessionEnd(
  agent: string,
  noteId: string,
  { context, env, notify }: Call,
): Promise<void> {
  const all = notedSessions(env);
  const session = {
    agent,
    noted: all.find(({ id }) => id === noteId),
    others: all.filter(({ id }) => id !== noteId),
  };
  removeAgentNote(env, 'session', noteId);
  // Most sessions never had a device, and must not make a registry.
  if (leasesOfSession(await preview(context.registry), session).length === 0) return;
  const outcomes = await transact(context.registry, (transaction) => endAgentSession(transaction, session));
  const worktrees = new Set(outcomes.flatMap(({ lease, keptFor }) => (keptFor ? [] : lease.owner.id)));
  await Promise.all(
    [...worktrees].map((id) =>
      startJob('drainer', { env: context.env, args: [id] }).started.catch(ignoring('starting the drainer')),
    ),
  );
  for (const { lease, keptFor } of outcomes)
    notify(
      keptFor
        ? `kept ${describeDevice(lease.device)}: ${keptFor}`
        : `released ${describeDevice(lease.device)}`,
    );
}
