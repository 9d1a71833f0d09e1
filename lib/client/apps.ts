import type { AppResult } from '../apps/identify.js';
import type { InstallResult } from '../apps/install.js';
import type { Log } from '../apps/logs.js';
import type { Network } from '../apps/network/list.js';
import type { NetworkRequest } from '../apps/network/read.js';
import type { Opened } from '../apps/open.js';
import type { Perf } from '../apps/perf.js';
import type { Crash, CurrentApp, PermissionChange } from '../drivers/apps.js';
import type { ListedApp } from '../verbs/apps/installed.js';
import { type CallOptions, Methods, type Options } from './ask.js';

export type { Crash, InstallResult, ListedApp, Log, Network, NetworkRequest, Opened, Perf };
export type InstallOptions = Options<'install', 'source'>;
export type OpenOptions = Options<'open', 'target'>;
export type LogOptions = Options<'logs'>;

/** An `app` is an id, or a name that only one installed app has. Where it is optional, the default is the app in front. */
export class AppCalls extends Methods {
  /**
   * Takes an .apk, split APKs or their folder, an .aab, an .app, an archive of one, an https URL or
   * `github:OWNER/REPO/ARTIFACT`. `id` is null if it cannot be learnt.
   */
  install(source: string | string[], options: InstallOptions = {}): Promise<InstallResult> {
    return this.ask('install', options, { source });
  }

  /** By its exact id. On a physical phone it needs `force`. */
  uninstall(id: string, options: Options<'uninstall', 'app'> = {}): Promise<AppResult> {
    return this.ask('uninstall', options, { app: id });
  }

  /** Deletes the app's data. By its exact id; on a physical phone it needs `force`. */
  clear(id: string, options: Options<'clear', 'app'> = {}): Promise<AppResult> {
    return this.ask('clear', options, { app: id });
  }

  /** Opens an app, or a link such as `myapp://cart`. */
  open(target: string, options: OpenOptions = {}): Promise<Opened> {
    return this.ask('open', options, { target });
  }

  stop(app?: string, options: CallOptions = {}): Promise<AppResult> {
    return this.ask('stop', options, { app });
  }

  /** The apps that were installed, and with `all` the system's too. */
  list(options: Options<'listApps'> = {}): Promise<ListedApp[]> {
    return this.ask('listApps', options);
  }

  /** Undefined while no app is in front. */
  current(options: CallOptions = {}): Promise<CurrentApp | undefined> {
    return this.ask('current', options);
  }

  /** Every app's lines. */
  logs(options: LogOptions & { all: true }): Promise<Log>;
  /**
   * By default those of the app last opened, since the grant. With `follow` it goes on, across the app's restarts,
   * until `signal` aborts. The call then resolves.
   */
  logs(options?: LogOptions): Promise<AppResult & Log>;
  logs(options: LogOptions = {}): Promise<Log> {
    return this.ask('logs', options);
  }

  /** By default those of every app, since the grant. Oldest first. */
  crashes(options: Options<'crashes'> = {}): Promise<Crash[]> {
    return this.ask('crashes', options);
  }

  /** The requests that the app has logged. By default those of the app last opened, since the grant. */
  network(options: Options<'network'> = {}): Promise<Network> {
    return this.ask('network', options);
  }

  /** Since the app started, was opened or was last read. With `reset: false` the window goes on. */
  perf(app?: string, options: Options<'perf', 'app'> = {}): Promise<Perf> {
    return this.ask('perf', options, { app });
  }

  permission(
    change: PermissionChange,
    name: string,
    app?: string,
    options: CallOptions = {},
  ): Promise<AppResult> {
    return this.ask('permission', options, { change, permission: name, app });
  }

  /** Sends the app an event of its own, through the link that the configuration or `link` gives. */
  event(
    name: string,
    payload?: object,
    options: Options<'event', 'name' | 'payload'> = {},
  ): Promise<{ event: string; id: string | null }> {
    return this.ask('event', options, { name, payload });
  }

  /** Simulates a push notification: `{ aps: { alert: 'Hello' } }` on iOS, and `{ action, extras }` on Android. */
  push(app: string, payload: object, options: CallOptions = {}): Promise<AppResult> {
    return this.ask('push', options, { app, payload });
  }
}
