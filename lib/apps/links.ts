/** Deep links, for `open` and `event`. */

import type { DeviceCall } from '../access/call.js';
import { usageError } from '../base/errors.js';
import type { Secrets } from '../base/secrets.js';

export const isLink = (target: string): boolean => /^[a-z][a-z\d+.-]*:\S/i.test(target);

/** A `%name%` that is a whole parameter's value or a login. A percent-escape never stands so. */
const NAMED_CREDENTIAL = /(?<=[=/:])%[a-z_][\w-]*%(?=[&#;@]|$)/gi;

/** Puts secrets into a link. A recorded credential that has no value is refused, or the wrong link would be opened. */
export function expandLink(link: string, secrets: Secrets): { text: string; isSecret: boolean } {
  for (const [placeholder] of link.matchAll(NAMED_CREDENTIAL)) secrets.expand(placeholder);
  return secrets.expand(link);
}

/** Checks a link as the device will get it. `hasSecret` says that a secret was put into it. */
export function validateLink(
  link: string,
  { access: { device }, caller, secrets }: DeviceCall,
  hasSecret = false,
): void {
  caller.limits?.validateLink(link, device);
  // simctl and devicectl take a link only as an argument.
  if (device.platform === 'ios' && !device.hosted && (hasSecret || secrets.redact(link) !== link))
    throw usageError(
      "a link on iOS would show a secret in the Mac's process list",
      'Type it with device-tap --type TEXT.',
    );
}
