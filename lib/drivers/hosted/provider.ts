/**
 * What differs between services, which all speak WebDriver. A new one implements this, and joins `providers.ts`.
 * `webdriver.ts` is the shortest example. A service called `acme` reads `ACME_USERNAME` and `ACME_ACCESS_KEY`.
 */
import type { Platform } from '../../base/device.js';
import type { Environment } from '../../base/programs.js';
import type { Host } from '../host.js';

export interface SessionOptions {
  /** For `webdriver`: the Appium server. */
  url?: string;
  /** For `webdriver`: how many sessions that server may have at once. Default: 1. */
  parallels?: number;
  /** A `bs://` reference, a URL or a file. */
  app?: string;
  /** Up to three more, which `apps.install` may then install by reference. */
  otherApps?: string[];
  project?: string;
  build?: string;
  name?: string;
  orientation?: 'portrait' | 'landscape';
  /** A country code for the address, or `latitude,longitude` for the GPS. */
  geolocation?: string;
  timezone?: string;
  language?: string;
  locale?: string;
  networkProfile?: string;
  /** `DOWN_KBPS,UP_KBPS,LATENCY_MS,LOSS_PERCENT`. */
  customNetwork?: string;
  /** False keeps an iOS app's own signature. */
  resign?: boolean;
  /** Open the provider's tunnel to the lease's port, for Metro. */
  tunnel?: boolean;
  /** The user's capabilities, which override ours. */
  capabilities?: Record<string, unknown>;
}

export type SessionRequest = SessionOptions & {
  platform: Platform;
  device?: string;
  os?: string;
  idleSeconds: number;
};
export type SessionOffer = { hub: string; name: string; os?: string; capabilities: Record<string, unknown> };
/** `running` counts the account's sessions, whoever started them. */
export type AccountPlan = { parallels: number; running: number };
export type ProviderHost = Host & { signal?: AbortSignal };

/** `video` and `publicUrl` open without a login, for anybody who has them. */
export interface Artifacts {
  sessionId: string;
  status: string | null;
  reason: string | null;
  /** Whether the video or the logs are not there yet. */
  pending: boolean;
  video: string | null;
  appiumLogs: string | null;
  deviceLogs: string | null;
  sessionLogs: string | null;
  dashboard: string | null;
  publicUrl: string | null;
}

/** A service's own program, through which its devices reach a port of this machine. */
export interface Tunnel {
  /** What a device calls this machine. */
  hostname: string;
  /** Throws if it is not installed. */
  program(host: Host): string;
  /** The program can read `settings` once from `settingsPath`. That is a pipe, so they may hold a key. */
  invocation(
    host: Host,
    tunnel: { id: string; port: number; settingsPath: string },
  ): { args: string[]; settings: string };
  /** What the program prints when the tunnel is open, and when it never will be. */
  opened: RegExp;
  failed: RegExp;
  /** The hub's refusal of a session whose tunnel it has not heard of yet. */
  unknownToHub: RegExp;
  /** The capabilities of a session that uses it. */
  join(capabilities: Record<string, unknown>, id: string): Record<string, unknown>;
}

export interface Provider {
  tunnel?: Tunnel;
  /** A service's own hub. Its key is sent to no other. */
  hub?(env: Environment): string;
  /** How long a session may last, however busy. */
  lifetimeMs?: number;
  hasRealPhones?: boolean;
  /** Checks all that can be checked, and uploads the apps. It starts no session. */
  offer(caller: ProviderHost, wanted: SessionRequest): Promise<SessionOffer>;
  plan(caller: ProviderHost, options: SessionOptions): Promise<AccountPlan>;
  /** Throws for an app that a running session cannot install. */
  validateInstall?(app: string): void;
  mark?(caller: ProviderHost, sessionId: string, passed: boolean, reason: string): Promise<void>;
  artifacts?(caller: ProviderHost, sessionId: string): Promise<Artifacts>;
}
