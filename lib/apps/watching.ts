/** Looks that also tell what has become of the opened app. */

import type { DeviceCall } from '../access/call.js';
import type { Backend } from '../drivers/controls.js';
import { openViewer } from '../screen/open-viewer.js';
import type { Observation } from '../screen/render.js';
import type { Viewer } from '../screen/viewer.js';
import type { WatchedResult } from './app-trouble.js';

/** Runs a step that sees the screen through `viewer`, and adds what has become of the opened app. */
export async function watchingApp<T extends WatchedResult>(
  call: DeviceCall,
  viewer: Viewer,
  step: () => Promise<T>,
  onlyLooks = false,
): Promise<T> {
  const { appWatch, watchedBuilds } = call.activeRun.lease.notes;
  const watched = async (): Promise<T> =>
    appWatch ? (await import('./app-trouble.js')).withTrouble(call, viewer, step) : step();
  if (!watchedBuilds) return watched();
  return (await import('./replacement.js')).noticingReplacement(call, viewer, watched, onlyLooks);
}

/** Opens the screen for a verb that only looks, and watches the app meanwhile. A script may take a check's exit status for a pass. */
export async function withViewer<T extends Partial<Observation>>(
  call: DeviceCall,
  backend: Backend | undefined,
  work: (viewer: Viewer) => Promise<T>,
  { isCheck = false } = {},
): Promise<T> {
  const viewer = await openViewer(call, backend);
  return watchingApp(call, viewer, () => work(viewer), !isCheck);
}
