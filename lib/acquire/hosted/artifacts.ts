import { DeviceLeaseError, unsupported } from '../../base/errors.js';
import { Deadline, until } from '../../base/time.js';
import type { Artifacts } from '../../drivers/hosted/provider.js';
import { loadProvider, PROVIDER_NAMES, servicesOf } from '../../drivers/hosted/providers.js';
import type { Context } from '../../lease/context.js';
import { everyDeviceLease } from '../../lease/rules/leases.js';
import { sameOwner, withoutAgent } from '../../lease/rules/owners.js';
import type { LeaseSelector } from '../../lease/rules/select.js';
import { preview } from '../../lease/transact.js';

export type { Artifacts };

const POLL_MS = 1000;

/** The links to a session's video, logs and dashboard. Without an id, the selector's latest, which may have ended. */
export async function findArtifacts(
  context: Context,
  selector: LeaseSelector,
  options: { sessionId?: string; waitMs: number; signal?: AbortSignal },
): Promise<Artifacts> {
  const deadline = new Deadline(options.waitMs, options.signal);
  const { state } = await preview(context.registry);
  const leases = everyDeviceLease(state);
  const held = leases.map(({ device, owner, token }) => ({ ...device, ...device.hosted, owner, token }));
  const known = [...state.events.filter(({ type }) => type !== 'granted'), ...held];
  const latest = known.findLast(({ provider, deviceId, owner, token }) =>
    options.sessionId
      ? deviceId === options.sessionId
      : provider &&
        deviceId &&
        ('token' in selector
          ? token === selector.token
          : sameOwner(withoutAgent(owner), { id: selector.owner, name: selector.as })),
  );
  const sessionId = options.sessionId ?? latest?.deviceId;
  if (!sessionId)
    throw new DeviceLeaseError(
      'NOT_FOUND',
      'no hosted session is on record for you',
      "Give the session's id.",
    );
  const isRunning = leases.some(({ device, ended }) => device.deviceId === sessionId && !ended);
  // A session that is not on record was started elsewhere, most likely with the same account.
  const name = latest ? latest.provider : (servicesOf(context)[0] ?? PROVIDER_NAMES[0]);
  const provider = name ? await loadProvider(name) : undefined;
  if (!provider?.artifacts)
    throw unsupported(
      `${name ?? 'a local device'} keeps no artifacts`,
      'Use device-app record and logs on a local device.',
    );
  const ask = provider.artifacts.bind(provider, { ...context, signal: options.signal }, sessionId);
  if (isRunning) return { ...(await ask()), pending: true };
  return until(deadline, ask, { everyMs: POLL_MS, isDone: ({ pending }) => !pending });
}
