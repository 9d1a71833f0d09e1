import { DeviceLeaseError, unsupported } from '../../base/errors.js';
import { quoteCommand } from '../../base/text.js';
import type { AppInfo, Apps, CurrentApp, FrameStats, PermissionChange, Streaming } from '../apps.js';
import type { Host } from '../host.js';
import type { Warrant } from '../warrant.js';
import { parseGfxinfo } from './gfxinfo.js';
import { installOnAndroid } from './install.js';
import { readLogcat } from './logcat.js';
import { runManager } from './managers.js';
import { DeviceShell } from './shell.js';
import { parseWindows, windowQuery } from './windows.js';

/** The names that simctl has too. Any other is Android's own. */
const PERMISSIONS = new Map([
  ['microphone', ['RECORD_AUDIO']],
  ['location', ['ACCESS_COARSE_LOCATION', 'ACCESS_FINE_LOCATION']],
  ['contacts', ['READ_CONTACTS']],
  ['calendar', ['READ_CALENDAR']],
  ['notifications', ['POST_NOTIFICATIONS']],
]);

export class AndroidApps implements Apps {
  readonly #host: Host;
  readonly #warrant: Warrant;
  readonly #shell: DeviceShell;

  constructor(host: Host, warrant: Warrant) {
    this.#host = host;
    this.#warrant = warrant;
    this.#shell = new DeviceShell(host, warrant);
  }

  install(files: string[], options: { grant?: boolean; downgrade?: boolean }): Promise<string | null> {
    return installOnAndroid(this.#host, this.#warrant, this.#shell, files, options);
  }

  uninstall(id: string): Promise<void> {
    return runManager(
      this.#shell,
      ['pm', 'uninstall', id],
      'A system app or a device administrator cannot be removed.',
    );
  }

  async list(withSystem: boolean): Promise<AppInfo[]> {
    const { text, status } = await this.#shell.ask(`pm list packages${withSystem ? '' : ' -3'}`);
    const ids = text.match(/(?<=^package:)\S+/gm) ?? [];
    if (ids.length > 0 || (status === 0 && text.trim() === ''))
      return ids.sort().map((id) => ({ id, name: null }));
    throw new DeviceLeaseError(
      'TOOL_FAILED',
      `the package manager did not answer: ${text.trim().slice(0, 200)}`,
      'The device may still be starting: device-lease boot waits for it.',
      { retryable: true },
    );
  }

  async current(): Promise<CurrentApp | undefined> {
    const resumed = async (): Promise<string | undefined> =>
      / u\d+ ([\w.]+\/[\w.$]+)/.exec(
        (await this.#shell.ask('dumpsys activity activities | grep ResumedActivity')).text,
      )?.[1];
    const { activity = await resumed() } = parseWindows(
      (await this.#shell.ask(windowQuery(this.#warrant.device.api))).text,
    );
    const [id, name] = activity?.split('/') ?? [];
    return id && name ? { id, name: null, activity: name.replace(/^\./, `${id}.`) } : undefined;
  }

  async launch(id: string, relaunch: boolean): Promise<void> {
    const intent = ['-a', 'android.intent.action.MAIN', '-c', 'android.intent.category.LAUNCHER'];
    const { text } = await this.#shell.ask(
      quoteCommand(['cmd', 'package', 'resolve-activity', '--brief', ...intent, id]),
    );
    const activity = text.trim().split('\n').at(-1) ?? '';
    if (!activity.includes('/') || activity.includes('ResolverActivity')) {
      const message = `${id} has ${activity.includes('/') ? 'several launcher activities' : 'no launcher activity'}`;
      throw new DeviceLeaseError(
        'ACTION_FAILED',
        message,
        'Open it by a deep link, or with: device-lease exec -- adb shell am start -n ID/ACTIVITY',
      );
    }
    if (relaunch) await this.stop(id);
    await runManager(
      this.#shell,
      ['am', 'start', '-W', ...intent, '-n', activity],
      `See why with: device-app logs ${id}`,
    );
  }

  openLink(url: string, id: string | undefined): Promise<void> {
    const words = [
      'am',
      'start',
      '-W',
      '-a',
      'android.intent.action.VIEW',
      '-d',
      url,
      ...(id ? ['-p', id] : []),
    ];
    return runManager(this.#shell, words, 'Check that an installed app handles this link.');
  }

  stop(id: string): Promise<void> {
    return runManager(this.#shell, ['am', 'force-stop', id], 'Try again.');
  }

  clear(id: string): Promise<void> {
    return runManager(
      this.#shell,
      ['pm', 'clear', id],
      'Some phones forbid this. Uninstall the app instead.',
    );
  }

  logs(id: string, onLine: (line: string) => void, follow: Streaming | undefined): Promise<void> {
    return readLogcat(this.#shell, id, onLine, follow);
  }

  async perf(id: string, reset: boolean): Promise<FrameStats> {
    const stats = parseGfxinfo(
      (await this.#shell.ask(quoteCommand(['dumpsys', 'gfxinfo', id, 'framestats']))).text,
    );
    if (reset) await this.#shell.act(quoteCommand(['dumpsys', 'gfxinfo', id, 'reset']));
    return stats;
  }

  async permission(change: PermissionChange, name: string, id: string): Promise<void> {
    if (change === 'reset')
      throw unsupported("Android cannot reset one app's permission", 'Revoke it, or clear the app.');
    const photos = (this.#warrant.device.api ?? 0) >= 33 ? 'READ_MEDIA_IMAGES' : 'READ_EXTERNAL_STORAGE';
    for (const each of PERMISSIONS.get(name.toLowerCase()) ?? [
      name.toLowerCase() === 'photos' ? photos : name,
    ]) {
      const permission = each.includes('.') ? each : `android.permission.${each.toUpperCase()}`;
      await runManager(
        this.#shell,
        ['pm', change, id, permission],
        "It must be a runtime permission that the app's manifest asks for.",
      );
    }
  }

  async push(): Promise<void> {
    throw unsupported(
      'Android has no way to simulate a push notification',
      'Send one through FCM. To copy a file, use: device-lease exec -- adb push',
    );
  }
}
