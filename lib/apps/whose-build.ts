/** Keeps a caller from opening a build that is not its worktree's. */
import type { DeviceCall } from '../access/call.js';
import { buildInfo, describeInstaller } from '../access/installs/describe.js';
import { takeReading } from '../access/installs/installs.js';
import { DeviceLeaseError } from '../base/errors.js';
import { quote } from '../base/text.js';
import type { Apps } from '../drivers/apps.js';
import {
  applyReading,
  type BuildVerdict,
  judgeBuild,
  latestBuilds,
  pendingInstalls,
} from '../lease/rules/devices/builds.js';
import type { DeviceLease } from '../registry/state.js';

export interface BuildSurvey {
  /** By app, of every one that a user installed. */
  stamps: Record<string, string>;
  /** By app, of those that are on record. */
  verdicts: Map<string, BuildVerdict>;
  /** The apps that are as this worktree installed them. */
  own: string[];
}

/** Asks the device for its apps, and brings its record up to date. A hosted device lists none, and is new for each lease. */
export async function surveyBuilds({ access, activeRun }: DeviceCall, apps: Apps): Promise<BuildSurvey> {
  if (access.device.hosted) return { stamps: {}, verdicts: new Map(), own: [] };
  const reading = await takeReading(() => apps.stamps());
  const { stamps } = reading;
  return activeRun.update((lease, transaction) => {
    const { state } = transaction;
    applyReading(transaction, lease, reading);
    const builds = latestBuilds(state, lease);
    return {
      stamps,
      verdicts: new Map(builds.map(({ id }) => [id, judgeBuild(state, lease, id, stamps[id])])),
      own: builds.flatMap(({ id, owner, stamp }) =>
        owner === lease.owner.id && stamp === stamps[id] ? id : [],
      ),
    };
  });
}

/** Throws unless the app may be opened. With `anyBuild` it only says whose it is. Resolves to the app's stamp. */
export async function requireOwnBuild(
  call: DeviceCall,
  apps: Apps,
  id: string,
  anyBuild = false,
): Promise<string | undefined> {
  const { stamps, verdicts } = await surveyBuilds(call, apps);
  const objection = objectionTo(verdicts.get(id), call.activeRun.lease);
  if (objection && !anyBuild) throw wrongBuild(objection, id, call.activeRun.lease);
  if (objection) call.notify(objection);
  return stamps[id];
}

/**
 * The same for a link, and the app that it is for, if one was named. A build that `open` has let through under this
 * lease passes. The device is asked only if a worktree has installed something there.
 */
export async function requireOwnReceiver(
  call: DeviceCall,
  apps: Apps,
  link: string,
  named?: string,
): Promise<void> {
  const { activeRun } = call;
  const isAnyKnown = await activeRun.update(
    (lease, { state }) => latestBuilds(state, lease).length + pendingInstalls(state, lease).length > 0,
  );
  if (!isAnyKnown) return;
  const { stamps, verdicts } = await surveyBuilds(call, apps);
  const { lease } = activeRun;
  const suspects = [...verdicts].flatMap(([id, { kind }]) =>
    kind === 'own' || lease.notes.watchedBuilds?.[id] === stamps[id] ? [] : id,
  );
  if (suspects.length === 0) return;
  const receivers = named ? [named] : ((await apps.receiversOf?.(link, suspects)) ?? []);
  const id = receivers.find((each) => suspects.includes(each));
  if (id) throw wrongBuild(objectionTo(verdicts.get(id), lease) as string, id, lease);
}

export function objectionTo(verdict: BuildVerdict | undefined, { owner }: DeviceLease): string | undefined {
  if (!verdict || verdict.kind === 'own') return undefined;
  const { id } = verdict.build;
  const installer = describeInstaller(buildInfo(verdict.build, owner));
  return verdict.kind === 'foreign'
    ? `${id} is another worktree's build: it was installed by ${installer}`
    : `${id} was replaced from outside the lease, after it was installed by ${installer}`;
}

export function wrongBuild(message: string, id: string, { device }: DeviceLease): DeviceLeaseError {
  const tool = device.platform === 'android' ? './gradlew installDebug' : 'your launcher';
  return new DeviceLeaseError('REFUSED', message, [
    `Install yours with device-app install FILE, or with ${tool} under the lease.`,
    `To use this build all the same: device-app open ${quote(id)} --any-build`,
  ]);
}
