/** Files in Android's shared storage, and through `run-as` in a debuggable app's own data. */
import { posix } from 'node:path';
import { DeviceLeaseError, unsupported } from '../../../base/errors.js';
import { quote, quoteCommand, uniqueName } from '../../../base/text.js';
import type { DeviceAccess } from '../../access.js';
import {
  type BeforeWriting,
  inSharedStorage,
  noSuchFile,
  type Place,
  sharedFolderFor,
  withName,
} from '../../files.js';
import { type DeviceShell, SCRATCH_PREFIX } from '../adb/shell.js';
import { TRANSFER_MS, withSync } from '../adb/sync.js';
import { PackageManager } from './packages.js';
import { runServiceCommand } from './service-commands.js';

export const SHARED_STORAGE = /^\/(sdcard|storage)\//;

/** Galleries and pickers list only what the media scanner has seen. */
export function mediaScanWords(path: string, api = 0): string[] {
  const url = `file://${path.split('/').map(encodeURIComponent).join('/')}`;
  const inBackground = api >= 26 ? ['--receiver-include-background'] : [];
  return [
    'am',
    'broadcast',
    '-a',
    'android.intent.action.MEDIA_SCANNER_SCAN_FILE',
    ...inBackground,
    '-d',
    url,
  ];
}

export class AndroidFiles {
  readonly #shell: DeviceShell;
  readonly #access: DeviceAccess;
  readonly #packages: PackageManager;

  constructor(shell: DeviceShell, access: DeviceAccess) {
    this.#shell = shell;
    this.#access = access;
    this.#packages = new PackageManager(shell);
  }

  async put(source: string, { path, app }: Partial<Place>, beforeWriting: BeforeWriting): Promise<string> {
    if (app) return this.#putInApp(source, path ?? 'files/', app, beforeWriting);
    const given = inSharedStorage(path ?? `${sharedFolderFor(source)}/`);
    const target = await withSync(this.#shell, async (sync) => {
      const file = withName(given, source, (await sync.kindOf(given)) === 'folder');
      await beforeWriting(file, !(await sync.kindOf(file)));
      await this.#access.confirm();
      await sync.send(source, file);
      return file;
    });
    if (SHARED_STORAGE.test(target)) await this.#announce(target);
    return target;
  }

  async fetch({ path, app }: Place, write: (chunk: Uint8Array) => void): Promise<void> {
    if (app) return this.#fetchFromApp(path, app, write);
    const file = inSharedStorage(path);
    await withSync(this.#shell, async (sync) => {
      const kind = await sync.kindOf(file);
      if (kind !== 'file') throw noSuchFile({ path: file }, kind === 'folder');
      await sync.receive(file, write);
    });
  }

  #announce(path: string): Promise<void> {
    return runServiceCommand(
      this.#shell,
      mediaScanWords(path, this.#access.device.api),
      'The file is on the device, but pickers may not list it until the device restarts.',
    );
  }

  /** The old file stays until the new one is whole. */
  async #putInApp(source: string, path: string, app: string, beforeWriting: BeforeWriting): Promise<string> {
    const file = withName(path, source, (await this.#inspect(path, app)) === 'folder');
    const found = await this.#inspect(file, app);
    if (found === 'folder') throw noSuchFile({ path: file, app }, true);
    await beforeWriting(file, found === undefined);
    const scratch = `${SCRATCH_PREFIX}${uniqueName()}`;
    await this.#access.addUndo({ kind: 'files' });
    await withSync(this.#shell, async (sync) => {
      await this.#access.confirm();
      await sync.send(source, scratch);
    });
    const folder = `./${posix.dirname(file)}`;
    const part = quote(`${folder}/.${uniqueName()}`);
    const copy = `mkdir -p ${quote(folder)} && cat > ${part} && mv ${part} ${quote(`./${file}`)} || { rm -f ${part}; exit 1; }`;
    const { status, text } = await this.#shell.act(
      `cat ${scratch} | ${await this.#asApp(app, copy)}; _status=$?; rm ${scratch}; [ $_status = 0 ]`,
      TRANSFER_MS,
    );
    if (status === 0) return file;
    throw new DeviceLeaseError(
      'ACTION_FAILED',
      `${file} was not written: ${text.trim().slice(0, 300)}`,
      'Check the path, and that the device has room.',
    );
  }

  async #fetchFromApp(path: string, app: string, write: (chunk: Uint8Array) => void): Promise<void> {
    const size = await this.#inspect(path, app);
    if (typeof size !== 'number') throw noSuchFile({ path, app }, size === 'folder');
    let received = 0;
    const line = await this.#asApp(app, `cat ${quote(`./${path}`)} 2>/dev/null`);
    await this.#shell.open(`exec:${line}`, { timeoutMs: TRANSFER_MS }, async (socket) => {
      for await (const chunk of socket as AsyncIterable<Buffer>) {
        received += chunk.length;
        write(chunk);
      }
    });
    if (received !== size)
      throw new DeviceLeaseError(
        'ACTION_FAILED',
        `${path} had ${size} bytes, and ${received} came`,
        'If the app is writing to it, stop the app first. Then try again.',
        { retryable: true },
      );
  }

  /** A file's size. */
  async #inspect(path: string, app: string): Promise<number | 'folder' | undefined> {
    const file = quote(`./${path}`);
    const test = `if [ -d ${file} ]; then echo folder; elif [ -f ${file} ]; then wc -c < ${file}; else echo none; fi`;
    const answer = (await this.#shell.ask(await this.#asApp(app, test))).text.trim();
    if (/^\d+$/.test(answer)) return Number(answer);
    if (answer === 'folder' || answer === 'none') return answer === 'folder' ? answer : undefined;
    if (/not debuggable|not an application/.test(answer))
      throw unsupported(
        `${app} is not debuggable, so Android keeps its data closed`,
        'Install a debug build, or leave out --app for the shared storage.',
      );
    throw new DeviceLeaseError(
      'ACTION_FAILED',
      `the data of ${app} cannot be reached: ${answer.slice(0, 300)}`,
      'Some phones forbid run-as. Leave out --app for the shared storage.',
    );
  }

  /** `run-as` starts in the app's folder. Old versions have no `--user`, and one user. */
  async #asApp(app: string, line: string): Promise<string> {
    const user = (await this.#packages.user()) ?? '0';
    return quoteCommand(['run-as', app, ...(user === '0' ? [] : ['--user', user]), 'sh', '-c', line]);
  }
}
