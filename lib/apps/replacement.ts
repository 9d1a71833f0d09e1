/**
 * Has a step notice that the app under it has been replaced. An install removes the folder of the copy before it, so a
 * step need only look for that: on Android in the shell lines that it sends anyway, and for a simulator on this disk.
 * Only if the folder has gone is the device asked what it has now.
 */
import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import type { DeviceCall } from '../access/call.js';
import { watchBuild } from '../lease/rules/devices/builds.js';
import { appOf } from '../screen/render.js';
import type { Screen } from '../screen/screen.js';
import type { Viewer } from '../screen/viewer.js';

interface Replacement {
  id: string;
  message: string;
}

/** An action or a check is refused, before its input if it looks first. A step that `onlyLooks` gets a warning. */
export async function noticingReplacement<T extends { warning?: string }>(
  call: DeviceCall,
  viewer: Viewer,
  step: () => Promise<T>,
  onlyLooks: boolean,
): Promise<T> {
  const { access, activeRun } = call;
  const watched = (): [string, string][] => Object.entries(activeRun.lease.notes.watchedBuilds ?? {});
  const missing = new Set<string>();
  const watchFolders = (): void => {
    access.folderWatch = { folders: watched().map(([, stamp]) => dirname(stamp)), missing };
  };
  const isGone = (stamp: string): boolean =>
    access.device.kind === 'simulator' ? !existsSync(stamp) : missing.has(dirname(stamp));
  const find = async (look: Screen | undefined): Promise<Replacement | undefined> => {
    const suspects = watched().flatMap(([id, stamp]) =>
      isGone(stamp) || id === activeRun.lease.notes.replacedApp ? id : [],
    );
    return suspects.length > 0 ? findReplacement(call, suspects, look).finally(watchFolders) : undefined;
  };
  const refuseIfReplaced = async (look: Screen | undefined): Promise<void> => {
    const found = await find(look);
    if (found) throw (await import('./whose-build.js')).wrongBuild(found.message, found.id, activeRun.lease);
  };
  watchFolders();
  if (!onlyLooks) {
    await refuseIfReplaced(undefined);
    viewer.onLook = refuseIfReplaced;
  }
  const result = await step();
  const look = viewer.sight === 'failed' ? undefined : viewer.sight;
  if (!onlyLooks && !look) await refuseIfReplaced(undefined);
  const found = onlyLooks && (await find(look));
  return found ? { ...result, warning: found.message } : result;
}

async function findReplacement(
  call: DeviceCall,
  suspects: string[],
  look: Screen | undefined,
): Promise<Replacement | undefined> {
  const { access, activeRun, driver } = call;
  const [apps, { objectionTo, surveyBuilds }] = await Promise.all([
    driver.apps(access),
    import('./whose-build.js'),
  ]);
  const { stamps, verdicts, own } = await surveyBuilds(call, apps);
  // A simulator's screen gives only the name of the app in front.
  const listed = access.device.platform === 'ios' ? await apps.list(false) : [];
  const shows = (id: string): boolean =>
    look !== undefined &&
    (look.dump.nodes.some(({ app }) => app === id) ||
      listed.some((app) => app.id === id && app.name === appOf(look)));
  for (const id of suspects) {
    const { watchedBuilds, openedApp, appWatch } = activeRun.lease.notes;
    if (!stamps[id] || own.includes(id)) {
      await activeRun.update((lease) => watchBuild(lease, id, stamps[id]));
      continue;
    }
    // An install ends the app, so one that should be in front is the step's concern even if it does not show.
    const isUnderStep = shows(id) || (id === openedApp && !appWatch?.isSentAway);
    if (stamps[id] === watchedBuilds?.[id] || !isUnderStep) continue;
    await activeRun.update(({ notes }) => Object.assign(notes, { replacedApp: id }));
    const objection = objectionTo(verdicts.get(id), activeRun.lease);
    return { id, message: objection ?? `${id} was replaced from outside the lease, after it was opened` };
  }
  return undefined;
}
