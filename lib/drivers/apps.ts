/** What every platform offers for apps. One that cannot do something throws `UNSUPPORTED_CAPABILITY`. */

export interface AppInfo {
  id: string;
  /** Android does not tell an app's name. */
  name: string | null;
}

export interface CurrentApp extends AppInfo {
  activity: string | null;
}

export interface FrameStats {
  /** False when the app has drawn no frames that were counted. The figures are then null. */
  available: boolean;
  frames: number | null;
  dropped: number | null;
  droppedPercent: number | null;
  p50Ms: number | null;
  p90Ms: number | null;
  p99Ms: number | null;
}

export interface Streaming {
  /** Ends it in good order. */
  stop: AbortSignal;
}

export const PERMISSION_CHANGES = ['grant', 'revoke', 'reset'] as const;
export type PermissionChange = (typeof PERMISSION_CHANGES)[number];

export interface Apps {
  /** Resolves to the app's id, where it can be learnt. */
  install(files: string[], options: { grant?: boolean; downgrade?: boolean }): Promise<string | null>;
  uninstall(id: string): Promise<void>;
  /** Undefined where the device cannot tell. */
  list(withSystem: boolean): Promise<AppInfo[] | undefined>;
  current(): Promise<CurrentApp | undefined>;
  launch(id: string, relaunch: boolean): Promise<void>;
  openLink(url: string, id: string | undefined): Promise<void>;
  stop(id: string): Promise<void>;
  clear(id: string): Promise<void>;
  /** What the app has logged, and with `follow` what it logs from now on. */
  logs(id: string, onLine: (line: string) => void, follow: Streaming | undefined): Promise<void>;
  perf(id: string, reset: boolean): Promise<FrameStats>;
  permission(change: PermissionChange, name: string, id: string): Promise<void>;
  /** A notification, as JSON. */
  push(id: string, payload: string): Promise<void>;
}
