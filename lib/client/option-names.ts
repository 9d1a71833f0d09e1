/** Plain JavaScript gets no help from the types, and a misspelt `device` would lease any device at all. */
import { usageError } from '../base/errors.js';
import { suggest } from '../base/text.js';

/** One list for all entry points, so that a caller may hand the same object to each. */
const OPTION_NAMES = [
  ...['owner', 'platform', 'env', 'cwd', 'onNotice', 'secrets', 'signal', 'token'],
  ...['device', 'os', 'api', 'iosFamily', 'allowPhysical', 'label', 'ttl', 'wait'],
  ...['boot', 'window', 'fresh', 'holder', 'exclusive'],
  ...['provider', 'url', 'parallels', 'app', 'otherApps', 'project', 'build', 'name', 'orientation'],
  ...['geolocation', 'timezone', 'language', 'locale', 'networkProfile', 'customNetwork', 'resign'],
  ...['capabilities', 'force', 'limit', 'size', 'prune', 'delete', 'sessionId'],
];

export function validateOptionNames(options: object): void {
  if (typeof options !== 'object' || options === null)
    throw usageError('the options must be an object', "As in { platform: 'android' }.");
  const [unknown] =
    Object.entries(options).find(([name, value]) => value !== undefined && !OPTION_NAMES.includes(name)) ??
    [];
  if (unknown === undefined) return;
  // Flags and result fields have longer names for the same things: noBoot, ttlMinutes, deviceId.
  const words = unknown.split(/[-_]|(?=[A-Z])/).map((word) => word.toLowerCase());
  const meant = suggest(unknown, OPTION_NAMES) ?? words.find((word) => OPTION_NAMES.includes(word));
  throw usageError(
    `${unknown} is not an option`,
    meant ? `Did you mean ${meant}?` : 'The options are in guides/client.md.',
  );
}
