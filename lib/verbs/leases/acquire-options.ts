/** What may be asked of a lease. */

import { PLATFORMS, type Platform } from '../../base/device.js';
import { usageError } from '../../base/errors.js';
import {
  boolean,
  exactText,
  listOf,
  oneOf,
  type Reader,
  reader,
  wholeNumber,
  wrongValue,
} from '../../base/readers.js';
import { IOS_FAMILIES } from '../../config/config.js';
import { allOrSomeApps } from '../../config/kept-apps.js';
import { PROVIDER_NAMES } from '../../drivers/hosted/providers.js';
import { PRIORITIES } from '../../lease/rules/request.js';
import { AVD_PREFIX, type Field, OWNER, option, profileOf, UNCOMMON } from '../fields.js';
import { json, milliseconds, name, textUpTo } from '../values.js';
import { LABEL, leaseTime, TTL } from './lease-terms.js';
import { METRO } from './metro-option.js';

const version = reader({ type: 'string' }, (value, place): string => {
  if (typeof value !== 'object' && /^\d+(\.\d+)*$/.test(String(value))) return String(value);
  throw wrongValue(place, 'a version, such as 14 or 18.2', value);
});

type OneOrSeveral = Platform | readonly Platform[] | 'android,ios' | 'ios,android';

const platforms = reader<Platform[], OneOrSeveral>({ type: 'string' }, (value, place) => {
  const words =
    typeof value === 'string' ? value.split(',') : Array.isArray(value) && value.length > 0 ? value : [value];
  const list = words.map((word) => oneOf(PLATFORMS)(word, place));
  if (new Set(list).size === list.length) return list;
  throw usageError(`${place} names a platform twice`, 'For two of one kind, use --count 2.');
});

export const WINDOW = { window: option(boolean, 'Show the window of an emulator that is started') };

const hosted = <Out, In>(type: Reader<Out, In>, describe: string): Field<Out, In, false> =>
  option(type, describe, { group: 'hosted' });

export const ACQUIRE_OPTIONS = {
  ...OWNER,
  platform: option(platforms, 'android, ios, or android,ios for one of each'),
  count: option(wholeNumber(1, 64), 'This many devices on each platform, all or none'),
  device: option(name, 'Only this serial, UDID, AVD or simulator name'),
  os: option(version, 'Only this version, such as 14 or 18.2'),
  api: option(wholeNumber(1), 'Only this Android API level', UNCOMMON),
  iosFamily: option(oneOf(IOS_FAMILIES), 'iphone, ipad or all', UNCOMMON),
  allowPhysical: option(boolean, 'Physical phones will do too'),
  ...LABEL,
  ...TTL,
  maxHold: option(leaseTime, 'End the lease this long after its grant, however it is renewed', UNCOMMON),
  yieldAfter: option(
    leaseTime,
    'End this lease when it has been idle for so long and somebody waits, such as 10m',
    UNCOMMON,
  ),
  wait: option(milliseconds, 'How long to queue; 0 does not (default: 30m)', { unit: 'seconds' }),
  priority: option(oneOf(PRIORITIES), 'high, normal or low: who goes first in the queue', UNCOMMON),
  takeOver: option(
    boolean,
    "If no device is free, end somebody's lease and get that device; needs --reason",
    UNCOMMON,
  ),
  reason: option(textUpTo(200), 'What the holder is told of a take-over', UNCOMMON),
  exclusive: option(boolean, 'Never reuse a lease that is already held', UNCOMMON),
  boot: option(boolean, 'Start a stopped device; --no-boot never does'),
  ...WINDOW,
  profile: profileOf('acquire'),
  fresh: option(boolean, 'A throw-away simulator or read-only emulator, removed with the lease'),
  restore: option(
    boolean,
    '--no-restore leaves the settings that other tools change; --restore puts back all of a phone too',
    UNCOMMON,
  ),
  keepApps: option(
    allOrSomeApps,
    'Remove no apps when the owner changes, or spare these ids, with commas between',
    {
      ...UNCOMMON,
      isValueOptional: true,
    },
  ),
  metro: { ...METRO, ...UNCOMMON },
  ...AVD_PREFIX,
  asIs: option(boolean, 'Take --device even though its clean-up has failed', UNCOMMON),

  provider: hosted(oneOf(PROVIDER_NAMES), 'browserstack, or webdriver for any Appium server'),
  url: hosted(exactText, "The Appium server's URL"),
  parallels: hosted(wholeNumber(1, 1000), 'How many sessions that server takes (default: 1)'),
  app: hosted(exactText, 'A bs:// reference, a URL or a file'),
  otherApps: hosted(listOf(exactText), 'Up to three to install later, with commas between'),
  project: hosted(exactText, "BrowserStack's project"),
  build: hosted(exactText, "BrowserStack's build"),
  name: hosted(exactText, "The session's name (default: --label)"),
  orientation: hosted(oneOf(['portrait', 'landscape']), 'portrait or landscape'),
  geolocation: hosted(exactText, 'A country code, or latitude,longitude'),
  timezone: hosted(exactText, 'Such as New_York'),
  language: hosted(exactText, 'Such as fr'),
  locale: hosted(exactText, 'Such as CA'),
  networkProfile: hosted(exactText, 'Such as 4g-lte-good'),
  customNetwork: hosted(exactText, 'DOWN_KBPS,UP_KBPS,LATENCY_MS,LOSS_PERCENT'),
  resign: hosted(boolean, "--no-resign keeps an iOS app's signature"),
  tunnel: hosted(boolean, "Open BrowserStack Local to the worktree's port, for device-app metro"),
  capabilities: hosted(json, 'More of them, as JSON or a file of it'),
};
