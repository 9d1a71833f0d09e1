import { resolve } from 'node:path';
import type { DeviceCall } from '../access/call.js';
import { openTunnel, tunnelOf } from '../acquire/hosted/tunnel.js';
import { usersMetroPort } from '../acquire/metro/choose.js';
import { isSameProject } from '../acquire/metro/find-app.js';
import { localUrl, probe } from '../acquire/metro/probe.js';
import type { Platform } from '../base/device.js';
import { DeviceLeaseError, unsupported, usageError } from '../base/errors.js';
import { takesOption } from '../drivers/hosted/providers.js';
import { withoutAgent } from '../lease/rules/owners.js';
import { bundleUrls, findProject, type Kind, type Project } from './project.js';
import { ensureMetro } from './server.js';

export interface MetroStart {
  kind: Kind;
  project: string;
  port: number;
  /** False for one that was running already. */
  started: boolean;
  /** Null for one that we did not start, as `log` is. */
  pid: number | null;
  log: string | null;
  /** Where the device finds it. */
  url: string;
  bundles: Record<Platform, string>;
}

interface Options {
  project?: string;
  kind?: Kind;
  port?: number;
  publicUrl?: string;
  host?: string;
  resetCache?: boolean;
  timeout?: number;
}

/** Starts or reuses the project's Metro, and points the device at it. */
export async function startForDevice(input: Options, call: DeviceCall): Promise<MetroStart> {
  const { context, activeRun, access } = call;
  // A worktree's agents share its port, and so its Metro.
  const owner = withoutAgent(activeRun.lease.owner);
  const {
    port = usersMetroPort(call.env) ?? activeRun.lease.port,
    publicUrl,
    resetCache: resetsCache = false,
    timeout: timeoutMs = 120_000,
  } = input;
  const project = findProject(resolve(call.cwd, input.project ?? '.'), input.kind);
  validateRoute(input, port, call);
  const { signal } = access;
  const { isNew, record } = await ensureMetro(context, {
    project,
    owner,
    port,
    publicUrl,
    resetsCache,
    timeoutMs,
    signal,
  });
  if (publicUrl) await checkAddress(publicUrl, project, call);
  if (publicUrl && !record && project.kind === 'expo')
    call.notify(
      'this Expo was started elsewhere, and names that address only if it has EXPO_PACKAGER_PROXY_URL',
    );
  const url = await point(input, port, project, call);
  await activeRun.update((lease) => {
    Object.assign(lease.notes, { metroPort: port, metroProject: project.folder });
  });
  return {
    ...{ kind: project.kind, project: project.folder, port, started: isNew },
    ...{
      pid: record?.tree.root.pid ?? null,
      log: record?.log ?? null,
      url,
      bundles: bundleUrls(project, url),
    },
  };
}

/** Refuses a route that the device cannot take, before anything is started. */
function validateRoute({ publicUrl, host }: Options, port: number, { activeRun, driver }: DeviceCall): void {
  const {
    device,
    notes: { tunnel },
    port: own,
  } = activeRun.lease;
  if (host && (device.hosted || device.platform !== 'android'))
    throw usageError(
      "--host is for an Android phone on a lab's adb server",
      'Leave it out, or use --public-url.',
    );
  if (publicUrl || driver.pointAtMetro) return;
  if (!tunnel)
    throw unsupported(
      `${device.name} has no way to this machine's ports`,
      takesOption(device.hosted?.provider, 'tunnel')
        ? 'A session joins a tunnel only as it starts: release it, and acquire with --tunnel. Or give --public-url.'
        : 'Give --public-url an address at which it reaches Metro.',
    );
  if (port !== own) throw usageError(`the lease's tunnel leads only to port ${own}`, 'Leave out --port.');
}

/** Resolves to Metro's address, as the device knows it. */
async function point(
  { publicUrl, host }: Options,
  port: number,
  project: Project,
  call: DeviceCall,
): Promise<string> {
  const { driver, access, activeRun, context } = call;
  if (driver.pointAtMetro) {
    const { via, remark } = await driver.pointAtMetro(access, port, host);
    if (via) await checkAddress(`http://${via}:${port}`, project, call);
    if (remark) call.notify(remark);
    return publicUrl ?? localUrl(port);
  }
  if (publicUrl) return publicUrl;
  await openTunnel(context, await activeRun.update((lease) => lease), access.signal);
  return `http://${(await tunnelOf(activeRun.lease)).hostname}:${port}`;
}

/** An address may work for the device and not from here, so only another project's answer is an error. */
async function checkAddress(url: string, { folder }: Project, { access, notify }: DeviceCall): Promise<void> {
  const { state, root = folder } = await probe(url, access.signal);
  if (state !== 'metro')
    notify(`from this machine, no Metro answers at ${url}. Check that the device can reach it there`);
  if (isSameProject(root, folder)) return;
  throw new DeviceLeaseError(
    'REFUSED',
    `${url} leads to the Metro of another project: ${root}`,
    "Have it lead to this worktree's port.",
  );
}
