/** Turns a caller's options, with the configuration's defaults, into a request. */

import { agentsInVariables } from '../base/agent-variables.js';
import { usageError } from '../base/errors.js';
import { validateHostedOptions } from '../drivers/hosted/providers.js';
import type { Context } from '../lease/context.js';
import type { Criteria } from '../lease/rules/fit.js';
import type { Request } from '../lease/rules/request.js';
import { resolveNamedOwner, resolveOwner, resolvePlatform } from '../lease/selection.js';
import { type AcquireInput, validTtl } from './options.js';
import { newTokens, plainRequest } from './request.js';

const HOLDER_KINDS = {
  process: 'session',
  owner: 'worktree',
  agent: 'agent',
  maintenance: 'maintenance',
} as const;

export function buildRequest(context: Context, acquireInput: AcquireInput): Request {
  const { count, platform: platforms = [], priority, takeOver, reason } = acquireInput;
  const isMixed = platforms.length > 1;
  const group =
    isMixed || count
      ? {
          count: count ?? 1,
          platforms: isMixed ? platforms : undefined,
          deviceTokens: newTokens((count ?? 1) * (platforms.length || 1)),
        }
      : undefined;
  validateTogether(acquireInput, isMixed, group !== undefined);
  const plain = plainRequest(context);
  const { worktree } = resolveOwner(context, { owner: acquireInput.owner });
  const owner = resolveNamedOwner(context, { owner: acquireInput.owner, as: acquireInput.as });
  const isForAgent =
    owner.agent !== undefined || acquireInput.holder === 'agent' || agentsInVariables(context.env).length > 0;
  const criteria = { ...buildCriteria(context, acquireInput), isForAgent, tried: acquireInput.tried };
  return {
    ...plain,
    ...{ owner, worktree, group, priority },
    takeOver: takeOver ? reason?.trim() : undefined,
    label: acquireInput.label || undefined,
    criteria: isMixed ? { ...criteria, platform: undefined } : criteria,
    holder: HOLDER_KINDS[acquireInput.holder ?? 'process'],
    exclusive: acquireInput.exclusive,
    isProgram: acquireInput.command === undefined,
    hasOwnPort: acquireInput.isShard,
    restore: acquireInput.restore ?? context.config.defaults?.restore,
    asIs: acquireInput.asIs,
    ttlMs: acquireInput.ttl,
    maxHoldMs: acquireInput.maxHold,
    command: acquireInput.command,
    defaultTtlMs: validTtl(plain.defaultTtlMs, 'the TTL'),
    waitMs: acquireInput.wait ?? plain.waitMs,
  };
}

function validateTogether(acquireInput: AcquireInput, isMixed: boolean, isGroup: boolean): void {
  const { takeOver, reason, fresh } = acquireInput;
  if (Boolean(takeOver) !== Boolean(reason?.trim()))
    throw usageError(
      '--take-over and --reason go together',
      "As in: --take-over --reason 'demo in five minutes'",
    );
  if (takeOver && (isGroup || fresh))
    throw usageError(
      '--take-over is for one device that exists',
      'Leave out --count and --fresh, and name one platform.',
    );
  if (acquireInput.asIs && isGroup) throw usageError('--as-is is for one device', 'Leave out --count.');
  const narrowing = (['device', 'os', 'api', 'provider'] as const).find(
    (name) => acquireInput[name] !== undefined,
  );
  if (isMixed && narrowing)
    throw usageError(`--${narrowing} cannot hold for both platforms`, 'Leave it out, or name one platform.');
}

function buildCriteria(context: Context, acquireInput: AcquireInput): Criteria {
  const { defaults = {}, neverLend } = context.config;
  const { os, api, iosFamily, provider, fresh } = acquireInput;
  const device = acquireInput.device?.trim();
  if (fresh && acquireInput.boot === false)
    throw usageError('a fresh device has to be booted', 'Leave out --no-boot.');
  if (acquireInput.asIs && (!device || fresh || provider))
    throw usageError(
      '--as-is is for one local device that is set aside',
      'Name it with --device, without --fresh or --provider.',
    );
  const implied = api ? 'android' : iosFamily && 'ios';
  // A named device says more than a standing default or an inherited variable does.
  const asked = acquireInput.platform?.[0] ?? implied ?? (device ? undefined : resolvePlatform(context, {}));
  if (api && asked === 'ios') throw usageError('--api is for Android', 'For iOS, use --os.');
  const local = (['fresh', 'api', 'iosFamily', 'window'] as const).find(
    (name) => provider && acquireInput[name] !== undefined,
  );
  if (local)
    throw usageError(
      `--${local.replace('F', '-f')} is for local devices`,
      'Leave it out. A hosted session is always fresh.',
    );
  const ofModel = provider && device ? (/^ip(hone|ad)/i.test(device) ? 'ios' : 'android') : undefined;
  const platform = asked ?? ofModel ?? defaults.platform;
  validateHostedOptions(acquireInput, platform);
  if (provider) return { provider, platform, device, os };
  return {
    ...{ device, os, api, neverLend, fresh },
    platform: device ? asked : platform,
    iosFamily: iosFamily ?? (device ? 'all' : defaults.iosFamily),
    allowPhysical: acquireInput.allowPhysical ?? (defaults.allowPhysical || undefined),
    boot: acquireInput.boot ?? defaults.boot,
  };
}
