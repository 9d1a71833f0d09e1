/**
 * A phone's package and activity managers. A virtual APK is text: `package=ID`, and optionally `version=N`,
 * `versionName=TEXT`, `testOnly=true`, `debuggable=false`, and any number of `activity=CLASS` and `permission=NAME`.
 */

import { mkdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { quote, quoteCommand } from '../../base/text.js';
import { flagValue } from '../program.js';
import { SAMPLE_APP_ID } from '../screen/sample-app.js';
import type { VirtualScreen } from '../screen/screen.js';
import { appFor } from '../screen/settings-app.js';
import { plainApp } from '../screen/view.js';
import { hostPath, type PhoneCommand, type Reply } from './adb/shell.js';
import { InstallSessions } from './install-sessions.js';
import { readIntent, type VirtualIntent } from './intents.js';
import { VirtualProcess } from './performance.js';
import { changePermission, dumpsysPackage, requestedBy } from './permissions.js';
import { describeApk, HELPER_PACKAGE } from './screen/helper/apks.js';

export interface VirtualPackage {
  version: number;
  versionName?: string;
  path: string;
  /** What its APKs hold, the base first. */
  contents?: string[];
  /** By the phone's clock. Default: long ago. */
  installedAt?: number;
  hasCrashed?: boolean;
  isSystem?: boolean;
  /** It cannot be opened. */
  isService?: boolean;
  splits?: number;
  /** Its launcher activities. Without them it has one of the lab's naming, and `am start` takes any. */
  activities?: string[];
  pid?: number;
  /** Those that its manifest asks for. Default: all that the lab knows. */
  permissions?: string[];
  /** Those that the system does not let anybody change. */
  fixed?: string[];
  granted: Set<string>;
  /** Activities that only the app itself may start. */
  unexported?: string[];
  isRelease?: boolean;
  /** What `dumpsys gfxinfo` prints for it, in place of its process's frames. */
  gfxinfo?: string;
}

interface Phone {
  root: string;
  api: number;
  uptimeMs: number;
  screen: VirtualScreen;
  helper: { kill(): void };
  logd: { clockOffsetMs: number };
  keyboards: { setPackage(id: string, isInstalled: boolean): void };
  logcat(pid: number, tag: string, text: string): void;
}

const HANDLED_LINKS = /^(example|https):/;
const LAUNCHER = 'com.android.launcher3';

function denial(verb: string, reason: string): Reply {
  return {
    err: `\nException occurred while executing '${verb}':\njava.lang.SecurityException: Permission Denial: ${reason}\n`,
    status: 255,
  };
}

/** As pairs of path and content. */
function apksOf({ path, contents = [path] }: VirtualPackage): [string, string][] {
  return contents.map((content, at) => [
    at > 0 ? path.replace(/base.apk$/, `split_${at}.apk`) : path,
    content,
  ]);
}

export class Packages {
  readonly installed = new Map<string, VirtualPackage>();
  /** The links that were opened. Only `example:` and `https:` have a handler. */
  readonly links: string[] = [];
  /** Those that started an activity. An app that only came to the front gets none. */
  readonly intents: VirtualIntent[] = [];
  readonly broadcasts: VirtualIntent[] = [];
  /** The user in front. Only that one has the apps. */
  user = 0;
  /** A profile that the shell may not look into, such as Samsung's Secure Folder. */
  lockedUser: number | undefined;
  /** Every install fails with this, such as `INSTALL_FAILED_USER_RESTRICTED`. */
  refusal: string | undefined;
  readonly #phone: Phone;
  readonly #sessions: InstallSessions;
  #count = 4000;
  readonly #processes = new Map<number, VirtualProcess>();

  constructor(phone: Phone) {
    this.#phone = phone;
    this.#sessions = new InstallSessions(phone, (contents, flags) => this.install(contents, flags));
    this.#add(SAMPLE_APP_ID, { pid: this.#count++ });
    this.#add('com.android.settings', { isSystem: true });
    for (const id of [LAUNCHER, 'com.android.providers.settings'])
      this.#add(id, { isSystem: true, isService: true });
  }

  install(contents: string[], flags: string[]): Reply {
    const field = (name: string): string | undefined =>
      new RegExp(`^${name}=(.+)`, 'm').exec(contents[0] ?? '')?.[1];
    const [id, version] = [field('package'), Number(field('version') ?? 1)];
    const failure = (reason: string): Reply => ({ out: `Failure [${reason}]\n`, status: 1 });
    if (flags.includes('--no-incremental'))
      return { out: 'Error: Unknown option: --no-incremental\n', status: 255 };
    if (this.refusal) return failure(this.refusal);
    if (field('signed') === 'false') return failure('INSTALL_PARSE_FAILED_NO_CERTIFICATES');
    if (field('testOnly') === 'true' && !flags.includes('-t')) return failure('INSTALL_FAILED_TEST_ONLY');
    if (!id) return failure('INSTALL_PARSE_FAILED_NOT_APK: Failed to parse base.apk');
    if (version < (this.installed.get(id)?.version ?? 0) && !flags.includes('-d'))
      return failure('INSTALL_FAILED_VERSION_DOWNGRADE');
    this.stop(id);
    const activities = contents[0]?.match(/(?<=^activity=).+/gm) ?? undefined;
    const permissions = contents[0]?.match(/(?<=^permission=).+/gm) ?? undefined;
    const granted = new Set(flags.includes('-g') ? requestedBy({ permissions }) : []);
    this.#add(id, {
      version,
      installedAt: Date.now() + this.#phone.logd.clockOffsetMs,
      versionName: field('versionName'),
      contents,
      splits: contents.length,
      activities,
      permissions,
      granted,
      isService: field('service') === 'true',
      isRelease: field('debuggable') === 'false',
    });
    this.#phone.keyboards.setPackage(id, true);
    return { out: 'Success\n' };
  }

  readonly pm: PhoneCommand = ([verb = '', ...operands]) => {
    const user = flagValue(operands, '--user');
    const [id = '', permission = ''] = operands.slice(operands[0] === '--user' ? 2 : 0);
    // Most verbs take user 0 for granted, and not the one in front.
    const isUsers = verb === 'uninstall' || Number(user ?? 0) === this.user;
    const app = isUsers ? this.installed.get(id) : undefined;
    if (verb === 'install' && !operands.includes('-S')) return this.#installPushed(operands);
    if (verb.startsWith('install')) return this.#sessions.answer(verb, operands);
    if (verb === 'list') {
      if (user === undefined && this.lockedUser !== undefined)
        return {
          err: `\nException occurred while executing 'list':\njava.lang.SecurityException: Shell does not have permission to access user ${this.lockedUser}\n`,
          status: 255,
        };
      const shown = [...this.installed].filter(([, { isSystem }]) => !(isSystem && operands.includes('-3')));
      return {
        out: shown
          .map(
            ([name, { path, version }]) =>
              `package:${operands.includes('-f') ? `${path}=` : ''}${name}${operands.includes('--show-versioncode') ? ` versionCode:${version}` : ''}\n`,
          )
          .join(''),
      };
    }
    if (verb === 'path')
      return app
        ? {
            out: apksOf(app)
              .map(([path]) => `package:${path}\n`)
              .join(''),
          }
        : { status: 1 };
    if (verb === 'resolve-activity' && operands.includes('-d'))
      return { out: this.#receiver(flagValue(operands, '-d') ?? '') };
    if (verb === 'resolve-activity' || verb === 'query-activities')
      return { out: this.#launchers(verb, operands.at(-1) ?? '') };
    if (verb === 'grant' || verb === 'revoke')
      return changePermission(this.#phone.api, verb, app, permission);
    // Old versions exit 0 here.
    if (verb === 'uninstall' && (!app || app.isSystem))
      return { out: 'Failure [DELETE_FAILED_INTERNAL_ERROR]\n' };
    if (!app) return { err: 'Failed\n', status: 1 };
    this.stop(id);
    app.granted.clear();
    rmSync(this.dataFolder(id), { recursive: true, force: true });
    if (verb === 'uninstall') this.#remove(id);
    this.#phone.keyboards.setPackage(id, this.installed.has(id));
    return { out: 'Success\n' };
  };

  /** `am start` exits 0 when it fails. */
  readonly am: PhoneCommand = (args) => {
    if (args[0] === 'get-current-user') return { out: `${this.user}\n` };
    if (args[0] === 'force-stop') return this.stop(args[1] ?? '');
    if (args.includes('android.intent.category.HOME')) {
      this.#phone.screen.app = plainApp(LAUNCHER, 'Home');
      return {
        out: 'Starting: Intent { act=android.intent.action.MAIN cat=[android.intent.category.HOME] }\n',
      };
    }
    const intent = readIntent(args.slice(1));
    const { data: link, component = args.at(-1) ?? '' } = intent;
    const [id = '', activity] = link && !intent.component ? [SAMPLE_APP_ID] : component.split('/');
    const app = this.installed.get(id);
    const out = `Starting: Intent { ${link ? `dat=${link}` : `cmp=${id}/${activity}`} }\n`;
    if (link && !HANDLED_LINKS.test(link))
      return { out, err: `Error: Activity not started, unable to resolve Intent { dat=${link} }\n` };
    const fully = (name = ''): string => name.replace(/^\./, `${id}.`);
    // One that is cut short at its `$` was not quoted for the device's shell.
    const isKnown = app?.activities?.map(fully).includes(fully(activity)) ?? activity !== '.Main';
    if (!app || (!link && !isKnown))
      return { out, err: `Error type 3\nError: Activity class {${id}/${activity}} does not exist.\n` };
    if (app.unexported?.map(fully).includes(fully(activity)))
      return {
        out,
        ...denial(
          'start',
          `starting Intent { cmp=${component} } from null (pid=1, uid=2000) not exported from uid 10123`,
        ),
      };
    if (link) this.links.push(link);
    const { screen } = this.#phone;
    const isLauncher = intent.action === 'android.intent.action.MAIN';
    if (!app.pid || !isLauncher) this.intents.push(intent);
    const [state, ms] = !app.pid ? ['COLD', 312] : isLauncher ? ['HOT', 41] : ['WARM', 120];
    if (app.pid && screen.window.app === id)
      return {
        out: `${out}Warning: Activity not started, its current task has been brought to the front\nStatus: ok\n`,
      };
    if (!app.pid) {
      app.pid = this.#count++;
      this.#phone.logcat(
        500,
        'ActivityManager',
        `Start proc ${app.pid}:${id}/u0a123 for next-top-activity {${id}/.Main}`,
      );
      this.#phone.logcat(app.pid, 'Example', 'started');
      this.process(id);
    }
    screen.app = appFor(id);
    const kind = this.#phone.api >= 29 ? `LaunchState: ${state}\n` : '';
    return { out: `${out}Status: ok\n${kind}TotalTime: ${ms}\nWaitTime: ${ms + 3}\nComplete\n` };
  };

  /** Undefined unless it is refused. An app that is stopped hears one only if the sender asks for that. */
  broadcast(args: string[]): Reply | undefined {
    const intent = readIntent(args.slice(1));
    if (intent.action === 'android.intent.action.BOOT_COMPLETED')
      return denial('broadcast', `not allowed to send broadcast ${intent.action} from pid=1, uid=2000`);
    const isStopped = intent.package !== undefined && !this.installed.get(intent.package)?.pid;
    if (!isStopped || intent.flags.includes('--include-stopped-packages')) this.broadcasts.push(intent);
  }

  /** Undefined while the app is not running. */
  process(id: string): VirtualProcess | undefined {
    const pid = this.installed.get(id)?.pid;
    if (pid && !this.#processes.has(pid))
      this.#processes.set(pid, new VirtualProcess(pid, () => this.#phone.uptimeMs));
    return pid ? this.#processes.get(pid) : undefined;
  }

  dataFolder(id: string): string {
    return hostPath(this.#phone.root, `/data/user/${this.user}/${id}`);
  }

  readonly runAs: PhoneCommand = ([id = '', ...rest]) => {
    const [user, command] = rest[0] === '--user' ? [Number(rest[1]), rest.slice(2)] : [0, rest];
    const app = user === this.user ? this.installed.get(id) : undefined;
    const reason = !app
      ? 'unknown package'
      : app.isSystem
        ? 'package not an application'
        : app.isRelease && 'package not debuggable';
    if (reason) return { err: `run-as: ${reason}: ${id}\n`, status: 1 };
    mkdirSync(this.dataFolder(id), { recursive: true });
    return {
      next: `(cd ${quote(this.dataFolder(id))} && ${quoteCommand(command).replaceAll('\n', '\'"$_newline"\'')})`,
    };
  };

  /** What `dumpsys package ID` prints. */
  describe(id: string): string {
    if (id === 'packages') return [...this.installed.keys()].map((each) => this.describe(each)).join('');
    const app = this.installed.get(id);
    const others = [...new Set([0, this.lockedUser ?? 0])].filter((each) => each !== this.user);
    return app ? dumpsysPackage(id, app, this.user, others) : `Unable to find package: ${id}\n`;
  }

  apkAt(path: string): string | undefined {
    return new Map([...this.installed.values()].flatMap(apksOf)).get(path);
  }

  #receiver(link: string): string {
    const isHandled = HANDLED_LINKS.test(link) && this.installed.has(SAMPLE_APP_ID);
    return isHandled ? this.#launchers('resolve-activity', SAMPLE_APP_ID) : 'No activity found\n';
  }

  #launchers(verb: string, id: string): string {
    const app = this.installed.get(id);
    const classes = app?.isService ? [] : (app?.activities ?? ['.Main$Activity']);
    const names = classes.map((name) => `${id}/${name.startsWith(`${id}.`) ? name.slice(id.length) : name}`);
    if (names.length === 0) return 'No activity found\n';
    if (verb === 'resolve-activity')
      return `priority=0 preferredOrder=0\n${names.length > 1 ? 'android/com.android.internal.app.ResolverActivity' : names[0]}\n`;
    const entries = names.map(
      (name, at) => `  Activity #${at}:\n    priority=0 preferredOrder=0\n    ${name}\n`,
    );
    return `${names.length} activities found:\n${entries.join('')}`;
  }

  #installPushed(operands: string[]): Reply {
    const path = operands.at(-1) ?? '';
    const file = hostPath(this.#phone.root, path);
    return statSync(file, { throwIfNoEntry: false })?.isFile()
      ? this.install([describeApk(readFileSync(file))], operands)
      : { err: `Error: Unable to open file: ${path}\n`, status: 255 };
  }

  /** Each install has a folder of its own, and the one before it goes. */
  #add(id: string, details: Partial<VirtualPackage>): void {
    const folder = `/data/app/~~${this.#count++}==/${id}-x==`;
    mkdirSync(hostPath(this.#phone.root, folder), { recursive: true });
    this.#removeFolder(id);
    this.installed.set(id, { version: 1, path: `${folder}/base.apk`, granted: new Set(), ...details });
  }

  #remove(id: string): void {
    this.#removeFolder(id);
    this.installed.delete(id);
  }

  #removeFolder(id: string): void {
    const { path } = this.installed.get(id) ?? {};
    if (path) rmSync(hostPath(this.#phone.root, dirname(path)), { recursive: true, force: true });
  }

  stop(id: string): Reply {
    if (id === HELPER_PACKAGE) this.#phone.helper.kill();
    const { screen } = this.#phone;
    Object.assign(this.installed.get(id) ?? {}, { pid: undefined });
    if (screen.window.app === id) screen.app = plainApp(LAUNCHER, 'Home');
    return {};
  }
}
