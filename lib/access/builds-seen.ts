/**
 * Notes which builds are on the device at each step, and around each of the run's own installs. The evidence's own
 * readings are seconds apart, and would miss a build from outside that is gone again by the next.
 */
import { readFileSync } from 'node:fs';
import { attempt } from '../base/debug.js';
import { messageOf } from '../base/errors.js';
import type { Environment } from '../base/programs.js';
import { uniqueName } from '../base/text.js';
import type { DeviceLease } from '../registry/state.js';
import { note, notesFile } from './journal.js';

/** Never throws. Readings around an install are always noted, since their times bound what it can explain. */
export async function noteBuilds(
  lease: DeviceLease,
  env: Environment,
  readStamps: () => Promise<Record<string, string> | undefined>,
  transaction: 'step' | 'before install' | 'after install',
): Promise<void> {
  const from = Date.now();
  try {
    const all = Object.entries((await readStamps()) ?? {});
    for (const journal of lease.journals ?? []) {
      // Only new builds are noted, or a device with many apps would soon fill the journal.
      const noted = attempt('reading a journal', () => readFileSync(notesFile(journal), 'utf8')) ?? '';
      const fresh = all.filter(
        ([id, stamp]) => !noted.includes(JSON.stringify({ [id]: stamp }).slice(1, -1)),
      );
      if (fresh.length > 0 || transaction !== 'step')
        note({ ...lease, journals: [journal] }, env, {
          type: 'builds',
          from,
          stamps: Object.fromEntries(fresh),
        });
    }
  } catch (error) {
    // After any other moment, the next reading still finds the same builds.
    if (transaction !== 'before install') return;
    const message = `the apps could not be listed before one was installed or removed: ${messageOf(error)}`;
    note(lease, env, { type: 'unchecked', message });
  }
}

/** Whether an adb service installs or removes an app. The calls that prepare an install in several parts change nothing yet. */
export function changesPackages(service: string): boolean {
  return /\b(pm|package)[\s'"\0]+(un)?install(?!-(create|write|abandon))/.test(service);
}

/**
 * An adb service that installs or removes an app is the run's own doing, until the function that this gives is called.
 * Its client must wait for that call, or a build from outside that comes right after would pass for the service's.
 */
export async function noteService(
  lease: DeviceLease,
  readStamps: () => Promise<Record<string, string>>,
): Promise<() => Promise<void>> {
  await noteBuilds(lease, {}, readStamps, 'before install');
  const span = uniqueName();
  note(lease, {}, { type: 'installing', span });
  return () => {
    note(lease, {}, { type: 'done', span });
    return noteBuilds(lease, {}, readStamps, 'after install');
  };
}
