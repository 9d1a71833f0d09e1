import { readFileSync, statSync } from 'node:fs';
import { DeviceLeaseError, unlessUnsupported, unsupported } from '../../base/errors.js';
import type { DeviceAccess } from '../access.js';
import type { AppLaunch, Apps, CurrentApp, Installed, Intent } from '../apps.js';
import { inSharedStorage, type Place, sharedFolderFor, withName } from '../files.js';
import type { Host } from '../host.js';
import type { ShadeState, System } from '../system.js';
import type { Provider } from './provider.js';
import { Session, serverSaid } from './session.js';

const ABSENT = 0;
const ARTIFACTS = 'If the provider keeps one, get it afterwards with device-lease artifacts.';

const IPHONE_CLIPBOARD =
  'A real iPhone hides it unless WebDriverAgent is in front. Type the text with device-tap --type TEXT.';

/** A file travels as one JSON text. */
const MAX_FILE_MB = 20;
const SHADE_COMMANDS = { open: 'expandNotifications', settings: 'expandSettings', close: 'collapse' };

const lacks = (what: string, hint = 'Use a local device for that.'): Promise<never> =>
  Promise.reject(unsupported(`a hosted device has no ${what}`, hint));

/** Apps and state alike are Appium's `mobile:` commands. */
export class WebDriverApps implements Apps, System {
  readonly #host: Host;
  readonly #session: Session;
  readonly #access: DeviceAccess;
  readonly #provider: Provider;
  readonly #isAndroid: boolean;

  constructor(host: Host, access: DeviceAccess, provider: Provider) {
    this.#session = new Session(host, access.device, access);
    this.#host = host;
    this.#access = access;
    this.#provider = provider;
    this.#isAndroid = access.device.platform === 'android';
  }

  /** The server fetches the app itself, so a path is one on its machine. */
  async install([app = '', ...others]: string[]): Promise<Installed> {
    if (others.length > 0) return lacks('way to install split APKs', 'Give one universal APK.');
    this.#provider.validateInstall?.(app);
    await this.#session.mobile('act', 'installApp', { [this.#isAndroid ? 'appPath' : 'app']: app }, [
      '/appium/device/install_app',
      { appPath: app },
    ]);
    return { id: null, changed: null };
  }

  uninstall(id: string): Promise<void> {
    return this.#onApp('removeApp', id, 'remove_app');
  }

  async current(): Promise<CurrentApp | undefined> {
    const app = this.#isAndroid
      ? {
          bundleId: await this.#session.mobile<string>('ask', 'getCurrentPackage', {}, [
            '/appium/device/current_package',
          ]),
          name: '',
        }
      : await this.#session.mobile<{ bundleId?: string; name?: string }>('ask', 'activeAppInfo');
    return app?.bundleId ? { id: app.bundleId, name: app.name || null, activity: null } : undefined;
  }

  async launch(id: string, { relaunch, activity, extras, args }: AppLaunch): Promise<undefined> {
    // Appium hands these to the device's shell, and whether it quotes them depends on its version.
    if (extras || activity?.includes('$'))
      return lacks("safe way to pass extras, or an inner class's name", 'Open a link that carries them.');
    if (relaunch) await this.stop(id);
    if (args) await this.#session.mobile('act', 'launchApp', { bundleId: id, arguments: args });
    else if (activity)
      await this.#session.mobile('act', 'startActivity', { component: `${id}/${activity}`, wait: true });
    else await this.#onApp('activateApp', id, 'activate_app');
  }

  async openLink(url: string, id: string | undefined, { activity, extras }: Intent = {}): Promise<undefined> {
    if (activity || extras) return lacks('way to give a link an activity or extras', 'Leave them out.');
    await (this.#isAndroid ? this.#openOnAndroid(url, id) : this.#openOnIos(url, id));
  }

  /** UiAutomator2 before 3.9.3 opens nothing unless an app is named. The session's own is the likely one. */
  async #openOnAndroid(url: string, id: string | undefined): Promise<void> {
    try {
      await this.#session.mobile('act', 'deepLink', { url, package: id });
    } catch (error) {
      if (id || !serverSaid(error, /package arguments are required/)) throw error;
      const capabilities = await this.#session
        .ask<Record<string, string> | null>('')
        .catch(unlessUnsupported);
      const own = capabilities?.appPackage ?? capabilities?.['appium:appPackage'];
      if (!own) throw unsupported('this server opens a link only in a named app', 'Name it with --app.');
      await this.#openOnAndroid(url, own);
    }
  }

  /** Before iOS 16.4, WebDriverAgent speaks the link to Siri, and may call that a success. */
  async #openOnIos(url: string, id: string | undefined): Promise<void> {
    const { os = 'unknown' } = this.#access.device;
    const [major = 0, minor] = os.split('.').map(Number);
    if (major < 16 || (major === 16 && minor !== undefined && minor < 4))
      return lacks(`way to open a link on iOS ${os}`, 'Acquire one with iOS 16.4 or later.');
    if (major === 16 && minor === undefined)
      this.#host.notify('links open only from iOS 16.4 on, and this may be older. Look at the screen');
    await this.#session.mobile('act', 'deepLink', { url, bundleId: id });
  }

  stop(id: string): Promise<void> {
    return this.#onApp('terminateApp', id, 'terminate_app');
  }

  clear(id: string): Promise<void> {
    return this.#isAndroid
      ? this.#onApp('clearApp', id)
      : lacks("way to clear an iOS app's data", 'Start a new session.');
  }

  async readClipboard(): Promise<string> {
    const content = await this.#session.mobile<string>('ask', 'getClipboard', {}, [
      '/appium/device/get_clipboard',
      {},
    ]);
    if (!content && this.#isRealIphone) return lacks('clipboard that shows anything', IPHONE_CLIPBOARD);
    return Buffer.from(content ?? '', 'base64').toString();
  }

  async writeClipboard(text: string): Promise<void> {
    const content = Buffer.from(text).toString('base64');
    await this.#session.mobile('act', 'setClipboard', { content }, [
      '/appium/device/set_clipboard',
      { content },
    ]);
    if (text && this.#isRealIphone) await this.readClipboard();
  }

  /** On a real iPhone the clipboard reads as empty, and takes nothing, without a word of failure. */
  get #isRealIphone(): boolean {
    return !this.#isAndroid && this.#provider.hasRealPhones === true;
  }

  isKeyboardShown(): Promise<boolean> {
    return this.#session.mobile('ask', 'isKeyboardShown', {}, ['/appium/device/is_keyboard_shown']);
  }

  async hideKeyboard(): Promise<void> {
    if (!(await this.isKeyboardShown())) return;
    await this.#session
      .mobile('act', 'hideKeyboard', {}, ['/appium/device/hide_keyboard', {}])
      .catch((error: unknown) => {
        if (!serverSaid(error, /Did not know how to dismiss the keyboard/)) throw error;
        // Pressing Return for the caller could submit a form.
        throw unsupported(
          'this keyboard has no key that hides it',
          'Tap outside the field, or use device-tap --key enter if the form may be submitted.',
        );
      });
  }

  async shade(state: ShadeState): Promise<void> {
    if (!this.#isAndroid)
      return lacks('command for Notification Centre', 'Pull it down with device-tap 25%,0% --to 25%,70%.');
    await this.#session.mobile('act', 'statusBar', { command: SHADE_COMMANDS[state] });
  }

  /** Appium has the media scanner look at the file. */
  async putFile(
    source: string,
    { path = `${sharedFolderFor(source)}/`, app }: Partial<Place>,
  ): Promise<string> {
    const remotePath = withName(await this.#remotePath({ path, app }), source);
    if (statSync(source).size > MAX_FILE_MB * 2 ** 20)
      return lacks(`way to take a file of over ${MAX_FILE_MB} MB`);
    const payload = readFileSync(source, 'base64');
    await this.#session.mobile('act', 'pushFile', { remotePath, payload }, [
      '/appium/device/push_file',
      { path: remotePath, data: payload },
    ]);
    return remotePath;
  }

  async fetchFile(place: Place, write: (chunk: Uint8Array) => void): Promise<void> {
    const remotePath = await this.#remotePath(place);
    const content = await this.#session.mobile<string>('ask', 'pullFile', { remotePath }, [
      '/appium/device/pull_file',
      { path: remotePath },
    ]);
    write(Buffer.from(content, 'base64'));
  }

  async #remotePath({ path, app }: Place): Promise<string> {
    return this.#isAndroid && !app
      ? inSharedStorage(path)
      : lacks("files for us but Android's shared storage");
  }

  list = (): Promise<never> => lacks('list of its apps', 'Name an app by its id.');
  stamps = this.list;
  describe = this.list;
  versions = this.list;
  biometric = (): Promise<never> => lacks('simulated fingerprint or face', 'Use an emulator or a simulator.');
  logs = (): Promise<never> => lacks('live log', ARTIFACTS);
  crashes = (): Promise<never> => lacks('crash log', ARTIFACTS);
  record = (): Promise<never> => lacks('recorder of ours', ARTIFACTS);
  perf = (): Promise<never> => lacks('frame figures: they are unavailable');
  resetPerf = this.perf;
  permission = (): Promise<never> =>
    lacks('way to set a permission', 'Answer its prompt with device-tap --alert.');
  push = (): Promise<never> => lacks('simulated notifications');
  reverse = (): Promise<never> => lacks("way to this machine's ports", 'For Metro, acquire with --tunnel.');

  /** Appium's commands for apps answer "false", or nothing, for an app that is not there. */
  async #onApp(command: string, id: string, legacy?: string): Promise<void> {
    const args = { [this.#isAndroid ? 'appId' : 'bundleId']: id };
    if (await this.#isAbsent(id))
      throw new DeviceLeaseError(
        'NOT_FOUND',
        `no app with the id ${id} is installed`,
        'A hosted device knows apps by their id only.',
      );
    await this.#session.mobile('act', command, args, legacy ? [`/appium/device/${legacy}`, args] : undefined);
  }

  async #isAbsent(id: string): Promise<boolean> {
    if (this.#isAndroid) {
      const args = { appId: id };
      return (
        (await this.#session.mobile('ask', 'queryAppState', args, ['/appium/device/app_state', args])) ===
        ABSENT
      );
    }
    // An iOS app's state does not tell: 0 means unknown there. A server that cannot be asked gets the command anyway.
    const args = { bundleId: id };
    const isInstalled = await this.#session
      .mobile('ask', 'isAppInstalled', args, ['/appium/device/app_installed', args])
      .catch(unlessUnsupported);
    return isInstalled === false;
  }
}
