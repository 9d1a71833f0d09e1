/** What the rules may know of this machine's processes and folders. */

import { statSync } from 'node:fs';
import { attempt } from '../base/debug.js';
import { busyGradleDaemons } from '../processes/gradle-daemons.js';
import { forbiddenMembers, isRunning } from '../processes/liveness.js';
import { scopeOn, viewProcesses } from '../processes/view.js';
import type { Registry } from '../registry/registry.js';
import { ReservationFolder } from './reservations/folder.js';
import { viewReservations } from './reservations/view.js';
import type { Machine } from './rules/transaction.js';

export function scopeIn({ host }: Registry): string {
  return scopeOn(host);
}

export function listReservations({ reservationFolder }: Registry): ReservationFolder | undefined {
  return reservationFolder === undefined ? undefined : new ReservationFolder(reservationFolder);
}

/** Remembers its answers, so that the pass made under the registry's lock rarely has to ask the system. */
export function observeMachine(
  registry: Registry,
  folder: ReservationFolder | undefined = listReservations(registry),
): Machine {
  const answers = new Map<string, unknown>();
  const once = <Answer>(question: string, ask: () => Answer): Answer => {
    if (!answers.has(question)) answers.set(question, ask());
    return answers.get(question) as Answer;
  };
  const view = viewProcesses(registry.host);
  return {
    ...view,
    host: registry.host,
    uid: process.getuid?.(),
    reservations: folder && viewReservations(folder, { location: registry.location, isDeleted }),
    forbiddenIn: forbiddenMembers,
    isAlive: (id) => once(`${id.pid} ${id.start}`, () => view.isAlive(id)),
    isRunning: (tree) => once(JSON.stringify(tree), () => isRunning(tree)),
    isDeleted: (folder) => once(folder, () => isDeleted(folder)),
    busyGradleDaemons: (folder) => once(`gradle ${folder}`, () => busyGradleDaemons(folder)),
  };
}

function isDeleted(folder: string): boolean {
  // A sandbox that hides the folder from us has not deleted it.
  return attempt('finding a folder', () => !statSync(folder, { throwIfNoEntry: false })) ?? false;
}
