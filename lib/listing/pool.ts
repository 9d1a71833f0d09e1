/** Lists the pool's own devices. */

import { members } from '../acquire/pool/members.js';
import { isPooled, type Platform } from '../base/device.js';
import { avdPrefixIn } from '../base/pool-prefix.js';
import type { Context } from '../lease/context.js';
import { preview } from '../lease/transact.js';
import { buildListing, type ListedDevice } from './listing.js';

export async function listPool(context: Context, platform?: Platform): Promise<ListedDevice[]> {
  const found = await members(context, platform);
  const { devices } = buildListing(await preview(context.registry), found, platform, context.config);
  const poolPrefix = avdPrefixIn(context.env);
  const isMember = ({ name, kind }: ListedDevice): boolean =>
    isPooled({ name, kind, ...(kind === 'emulator' && { poolPrefix }) });
  return devices.filter((each) => isMember(each) && (each.host ?? undefined) === context.name);
}
