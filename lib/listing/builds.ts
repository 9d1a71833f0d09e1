/** The builds that worktrees have installed on leased devices, as far as the registry knows. */
import { type BuildInfo, buildInfo, describeInstaller } from '../access/installs/describe.js';
import { table } from '../base/text.js';
import { latestBuilds } from '../lease/rules/devices/builds.js';
import type { DeviceLease, State } from '../registry/state.js';

/** One for each app, the newest first. */
export function listedBuilds(state: State, lease: DeviceLease): BuildInfo[] {
  return latestBuilds(state, lease)
    .map((build) => buildInfo(build, lease.owner))
    .reverse();
}

export function renderBuilds(leases: { name: string; builds: BuildInfo[] }[]): string[] | undefined {
  const rows = leases.flatMap(({ name, builds }) =>
    builds.map((build) => [
      name,
      build.id,
      describeInstaller(build) + (build.replaced ? ', and since replaced from outside' : ''),
    ]),
  );
  return rows.length > 0 ? table(['NAME', 'APP', 'INSTALLED BY'], rows) : undefined;
}
