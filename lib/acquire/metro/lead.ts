/** Leads a leased device to its project's Metro, and to no other's. */
import { withAccess } from '../../access/access.js';
import { DeviceLeaseError, hasCode, messageOf, throwIfAborted } from '../../base/errors.js';
import { worktreeOf } from '../../base/worktree.js';
import { driverFor } from '../../drivers/index.js';
import type { Context } from '../../lease/context.js';
import { withLease } from '../../lease/transact.js';
import type { DeviceLease } from '../../registry/state.js';
import { chooseMetro, type MetroChoice } from './choose.js';
import { isSameProject, projectInWorktree } from './find-app.js';
import { localUrl, probe } from './probe.js';

/** Every command waits this long for a program that never answers, and the port may be in use for something else. */
const ANSWER_MS = 3000;

export function servesAnother(port: number, folder: string, remedy: string): DeviceLeaseError {
  return new DeviceLeaseError(
    'REFUSED',
    `the Metro on port ${port} serves another project: ${folder}`,
    `The app would run that project's code. Stop it there, or ${remedy}.`,
  );
}

export async function refuseForeignMetro(
  { notify }: Pick<Context, 'notify'>,
  { project, port }: MetroChoice,
  signal?: AbortSignal,
): Promise<void> {
  const { state, root } = await probe(localUrl(port), signal, ANSWER_MS);
  if (state === 'silent')
    notify(`the program on port ${port} does not answer, so it may not be this project's Metro`);
  if (root && !isSameProject(root, project))
    throw servesAnother(port, root, 'set RCT_METRO_PORT to a free port');
}

/** For the gate, which does not know a bare launcher's folder. Says why the device must not be led to this port, if so. */
export async function whyNotReversed(
  { notes, port: own }: DeviceLease,
  port: number,
): Promise<string | undefined> {
  if (!notes.metroProject || (port !== own && port !== notes.metroPort)) return undefined;
  const { root } = await probe(localUrl(port), undefined, ANSWER_MS);
  return root && !isSameProject(root, worktreeOf(notes.metroProject))
    ? servesAnother(port, root, '').message
    : undefined;
}

/** For an action after which the app loads its code. */
export async function checkMetroOf(
  context: Context,
  lease: DeviceLease,
  signal?: AbortSignal,
): Promise<void> {
  const choice = chooseMetro(context, lease);
  if (choice)
    await refuseForeignMetro(context, { ...choice, port: lease.notes.metroPort ?? choice.port }, signal);
}

function isLedTo({ device, notes }: DeviceLease, port: number): boolean {
  const isReversed = notes.upkeep?.reverses?.some(({ devicePort }) => devicePort === port);
  return notes.metroPort === port && (device.platform !== 'android' || isReversed === true);
}

/** A device that is away or shut down is led there by the next command, or as it boots. */
export async function leadToMetro(
  context: Context,
  lease: DeviceLease,
  port: number,
  signal?: AbortSignal,
): Promise<void> {
  const driver = driverFor(lease.device, context);
  if (!driver.pointAtMetro || isLedTo(lease, port)) return;
  await withAccess(
    context,
    { token: lease.token },
    { purpose: 'action', signal },
    async (access, activeRun) => {
      await driver.pointAtMetro?.(access, port);
      await activeRun.update(({ notes }) => {
        notes.metroPort = port;
      });
    },
  ).catch((error: unknown) => {
    throwIfAborted(signal);
    if (hasCode(error, 'LEASE_LOST', 'LEASE_NOT_HELD', 'REFUSED')) throw error;
    if (!hasCode(error, 'DEVICE_NOT_FOUND'))
      context.notify(`${lease.device.name} was not led to Metro's port ${port}: ${messageOf(error)}`);
  });
}

/**
 * Notes at a grant whether the lease is for a React Native project, and leads its device to the port. This never refuses a
 * lease, which may have been long in coming. Whatever would then load another project's code is refused instead.
 * A wrapper checks the port and leads the device there as its command starts, so for one the project is only noted.
 */
export async function prepareMetro(
  context: Context,
  lease: DeviceLease,
  { metro: asked, isForWrapper, signal }: { metro?: boolean; isForWrapper?: boolean; signal?: AbortSignal },
): Promise<void> {
  try {
    const choice = chooseMetro(context, lease, asked, projectInWorktree);
    if (!choice && asked === undefined) return;
    const metroProject = choice?.project ?? false;
    lease.notes.metroProject = metroProject;
    await withLease(context.registry, lease.token, (_, { notes }) => {
      notes.metroProject = metroProject;
    });
    if (!choice || isForWrapper) return;
    await refuseForeignMetro(context, choice, signal);
    await leadToMetro(context, lease, choice.port, signal);
  } catch (error) {
    throwIfAborted(signal);
    if (!hasCode(error, 'REFUSED', 'USAGE', 'LEASE_LOST', 'LEASE_NOT_HELD')) throw error;
    context.notify(`${lease.device.name} was not led to Metro: ${error.message}`);
  }
}
