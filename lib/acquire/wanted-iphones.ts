import { isIphone } from '../base/device.js';
import type { WantsIphones } from '../drivers/driver.js';
import { isCalled } from '../lease/rules/fit.js';
import { isSession } from '../lease/rules/owners.js';
import { acquiredLeases } from '../lease/rules/reach.js';
import type { Request } from '../lease/rules/request.js';
import { preview } from '../lease/transact.js';
import type { Registry } from '../registry/registry.js';

/**
 * A request for another device does not wait for devicectl. And since a phone may be called "iPhone 17" too, a name
 * that another device has asks for no iPhone. Where there is nothing else, the refusal should name the phones.
 */
export function wantsIphones(registry: Registry, { criteria, owner, holder }: Request): WantsIphones {
  const { allowPhysical, device: name } = criteria;
  if (allowPhysical && name === undefined) return true;
  return async (others) => {
    if (!others.some(({ device }) => name === undefined || isCalled(device, name))) return true;
    const own = isSession(holder) ? [] : acquiredLeases((await preview(registry)).state, owner, 'ios');
    return own.some(({ device }) => isIphone(device));
  };
}
