/** Opens an app or a link. */

import type { DeviceCall } from '../access/call.js';
import { unlessUnsupported, unsupported, usageError } from '../base/errors.js';
import { nonBlank } from '../base/non-blank.js';
import { classIn, extraFlags } from '../drivers/android/apps/intents.js';
import type { AppLaunch, Apps, Extras } from '../drivers/apps.js';
import type { Startup } from '../drivers/performance.js';
import { watchBuild } from '../lease/rules/devices/builds.js';
import { identifyApp } from './identify.js';
import { expandLink, isLink, validateLink } from './links.js';
import { recordOpened, recordPerf, recordSentAway, recordStamp } from './records.js';
import { destroy } from './remove.js';
import { requireOwnBuild, requireOwnReceiver } from './whose-build.js';

export interface Opened {
  /** Null for a link whose app was not named. */
  id: string | null;
  /** Only on Android, and if an activity was started. */
  startup?: Startup;
}

const MAX_ARGUMENT_BYTES = 16_384;

interface OpenRequest {
  target: string;
  args?: string[];
  relaunch?: boolean;
  clear?: boolean;
  force?: boolean;
  anyBuild?: boolean;
  app?: string;
  activity?: string;
  extras?: Extras;
}

export async function openTarget(input: OpenRequest, call: DeviceCall): Promise<Opened> {
  const apps = await call.driver.apps(call.access);
  const expanded = isLink(input.target) ? expandLink(input.target, call.secrets) : undefined;
  const link = expanded?.text;
  if (link) validateLink(link, call, expanded.isSecret);
  const named = link ? input.app : nonBlank(input.target, 'the app');
  const id = named && (await identifyApp(apps, named));
  // The launch is checked before anything is cleared or stopped.
  const how = launchOf(input, id, call);
  const isIos = call.access.device.platform === 'ios';
  // iOS chooses a link's app by itself, even if one was named.
  if (link && (!id || isIos) && !input.anyBuild) await requireOwnReceiver(call, apps, link);
  if (!id) {
    const startup = await apps.openLink(link as string, undefined, how);
    await recordSentAway(call.activeRun);
    await repeatPosition(call);
    return { id: null, ...(startup && { startup }) };
  }
  const found = await requireOwnBuild(call, apps, id, input.anyBuild);
  if (input.clear) await destroy('clear', { app: named as string, force: input.force }, call);
  if (link && how.relaunch) await apps.stop(id);
  // Clearing may have installed it anew.
  const fresh = input.clear ? await call.driver.apps(call.access) : apps;
  const stamp = found && input.clear && isIos ? (await fresh.stamps())[id] : found;
  return opening(call, fresh, { id, stamp }, () =>
    link ? fresh.openLink(link, id, how) : fresh.launch(id, how),
  );
}

function launchOf(input: OpenRequest, id: string | undefined, { access, secrets }: DeviceCall): AppLaunch {
  const { target, activity, args = [] } = input;
  const given = Object.entries(input.extras ?? {});
  // An app that is running would never see them.
  const { relaunch = !isLink(target) && given.length + args.length > 0 } = input;
  if (access.device.platform === 'android') {
    if (args.length > 0)
      throw unsupported('an Android app takes no launch arguments', `Give it --extras '{"name": "value"}'.`);
    const expanded = given.map(([key, value]) => [
      key,
      typeof value === 'string' ? secrets.expand(value).text : value,
    ]);
    const extras = given.length > 0 ? Object.fromEntries(expanded) : undefined;
    extraFlags(extras);
    return { relaunch, extras, activity: activity && classIn(id as string, activity, 'the activity') };
  }
  if (activity) throw unsupported('an iOS app has no activities', 'Open that screen by a deep link.');
  if (isLink(target) && given.length > 0)
    throw unsupported(
      'on iOS a link takes no extras',
      'Put them in the link, or open the app with them first.',
    );
  const defaults = given.flatMap(([key, value]) => [
    `-${key}`,
    typeof value === 'string' ? value : JSON.stringify(value),
  ]);
  const all = [...defaults, ...args];
  if (all.some((word) => secrets.expand(word).isSecret))
    throw usageError(
      "a launch argument would show a secret in the Mac's process list",
      'Type it with device-tap --type TEXT.',
    );
  if (all.join('').includes('\0') || Buffer.byteLength(all.join(' ')) > MAX_ARGUMENT_BYTES)
    throw usageError(
      `the launch arguments have a NUL character, or over ${MAX_ARGUMENT_BYTES} bytes`,
      'Shorten them.',
    );
  return { relaunch, args: all.length > 0 ? all : undefined };
}

async function opening(
  call: DeviceCall,
  apps: Apps,
  { id, stamp }: { id: string; stamp: string | undefined },
  start: () => Promise<Startup | undefined>,
): Promise<Opened> {
  const { access, activeRun } = call;
  // A stamp on record stays, or opening would hide that somebody has replaced the app.
  if (stamp && !activeRun.lease.notes.apps?.[id]) await recordStamp(activeRun, id, stamp);
  const listed =
    access.device.platform === 'ios' ? await apps.list(true).catch(unlessUnsupported) : undefined;
  const baseline = await apps.resetPerf(id).catch(unlessUnsupported);
  const at = await activeRun.update((lease, { now }) => {
    watchBuild(lease, id, stamp);
    return now;
  });
  const startup = await start();
  await recordOpened(activeRun, id, listed?.find((app) => app.id === id)?.name ?? undefined, at);
  if (baseline || startup) await recordPerf(activeRun, id, { baseline, ...(startup && { startup }) });
  await repeatPosition(call);
  return { id, ...(startup && { startup }) };
}

/** An app that has just begun to listen has missed the fixes that were sent before. */
async function repeatPosition({ access, driver }: DeviceCall): Promise<void> {
  if (access.upkeep.position !== undefined) await driver.keepUp?.(access);
}
