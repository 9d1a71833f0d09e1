/** Takes off an emulator what leases brought, as far as it still is what they brought. It may be done again. */
import { DeviceLeaseError } from '../../../base/errors.js';
import type { Brought, PutFile } from '../../../base/leftovers.js';
import { quote, quoteCommand } from '../../../base/text.js';
import type { DeviceShell } from '../adb/shell.js';
import { TRANSFER_MS } from '../adb/sync.js';
import { parseUsersApps, USERS_APPS } from './app-survey.js';
import { mediaScanWords, SHARED_STORAGE } from './files.js';
import { PackageManager } from './packages.js';

const failure = (message: string): DeviceLeaseError =>
  new DeviceLeaseError('ACTION_FAILED', message, 'Remove it by hand, or wipe the emulator.');

/** Resolves to the apps that it uninstalled. */
export async function removeFromEmulator(
  shell: DeviceShell,
  { apps, files }: Brought,
  api?: number,
): Promise<string[]> {
  const packages = new PackageManager(shell);
  for (const file of files) await removeFile(shell, packages, file, api);
  if (Object.keys(apps).length === 0) return [];
  const stillThere = async (): Promise<string[]> => {
    const { text } = await shell.ask(USERS_APPS);
    const listed = parseUsersApps(text);
    if (!listed) throw failure(`the package manager did not answer: ${text.trim().slice(0, 200)}`);
    return Object.keys(apps).filter((id) => listed[id]?.stamp === apps[id]);
  };
  const due = await stillThere();
  const answers = new Map<string, string>();
  // Without a user, it goes for all of them, as adb installs it for all.
  for (const id of due) answers.set(id, (await shell.act(quoteCommand(['pm', 'uninstall', id]))).text.trim());
  const [stuck] = due.length > 0 ? await stillThere() : [];
  if (stuck) throw failure(`${stuck} could not be uninstalled: ${answers.get(stuck)?.slice(0, 200)}`);
  return due;
}

async function removeFile(
  shell: DeviceShell,
  packages: PackageManager,
  { path, app, hash }: PutFile,
  api?: number,
): Promise<void> {
  const file = quote(app ? `./${path}` : path);
  const rescan = !app && SHARED_STORAGE.test(path) ? ` && ${quoteCommand(mediaScanWords(path, api))}` : '';
  // The name follows the sum, and may contain the hash of the file's first content.
  const line = `case "$(sha256sum ${file} 2>/dev/null)" in ${hash}*) rm ${file}${rescan}; [ ! -e ${file} ] || echo it stays ;; esac`;
  const user = app && (await packages.user());
  // An app that has gone makes run-as fail, and has taken the file with it.
  const asApp =
    app && quoteCommand(['run-as', app, ...(Number(user) ? ['--user', `${user}`] : []), 'sh', '-c', line]);
  const { text } = await shell.act(asApp || line, TRANSFER_MS);
  if (/^it stays$/m.test(text))
    throw failure(`${path} could not be removed: ${text.split('\n')[0]?.slice(0, 200)}`);
}
