/** Leasing a hosted device. A plan's parallels are slots that the queue hands out, and a lease owns its slot's session. */
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { DeviceInfo, FoundDevice, Hosted, Platform } from '../base/device.js';
import { usageError } from '../base/errors.js';
import { baseUrl, browserStackUrls, credentialsFor } from '../drivers/webdriver/account.js';
import { BrowserStack } from '../drivers/webdriver/browserstack.js';
import {
  BROWSERSTACK_IDLE_S,
  BROWSERSTACK_LIFETIME_MS,
  buildCapabilities,
  idleMsOf,
} from '../drivers/webdriver/capabilities.js';
import { createSession, Session } from '../drivers/webdriver/session.js';
import type { Request } from '../lease/grant.js';
import type { Site } from '../lease/site.js';
import { renewLease } from '../lease/tenure.js';
import { preview } from '../lease/transact.js';
import type { Lease } from '../registry/state.js';
import type { AcquireOptions } from './request.js';
import { underWarrant } from './warrant.js';

const MAX_PARALLELS = 1000;

export interface Hosting {
  slots(): Promise<FoundDevice[]>;
  /** Creates the session of a lease that has just been granted a slot. */
  start(lease: Lease): Promise<Lease>;
}

/** Checks all that can be checked, and uploads the app, before a slot is waited for or anything is spent. */
export async function prepareHosting(
  site: Site,
  request: Request,
  options: AcquireOptions,
): Promise<Hosting> {
  const { platform } = request.criteria;
  if (!platform)
    throw usageError('a hosted device needs a platform', 'Add --platform android or --platform ios.');
  const { slot, capabilities, capacity } = await (options.provider === 'browserstack'
    ? atBrowserStack
    : atAppium)(site, request, platform, options);
  return {
    async slots() {
      const { parallels, running } = await capacity();
      const { leases } = (await preview(site.registry)).state;
      const devices = Array.from({ length: parallels }, (_, index) => ({
        ...slot,
        key: `${slot.key}:${index + 1}`,
      }));
      const held = leases.map(({ device }) => device).filter(({ key }) => key.startsWith(`${slot.key}:`));
      // The plan also counts sessions that were started elsewhere, and not yet those of ours that are starting.
      let elsewhere = running - held.filter(({ deviceId }) => deviceId).length;
      return devices
        .toReversed()
        .map((device): FoundDevice => {
          const isTaken = !held.some(({ key }) => key === device.key) && elsewhere-- > 0;
          return { device, status: isTaken ? 'booting' : 'stopped' };
        })
        .reverse();
    },
    start: (lease) => startSession(site, lease, capabilities, options.signal),
  };
}

interface Offer {
  slot: DeviceInfo;
  capabilities: Record<string, unknown>;
  capacity(): Promise<{ parallels: number; running: number }>;
}

function slotAt(
  hosted: Hosted,
  account: string,
  device: Pick<DeviceInfo, 'platform' | 'name' | 'os'>,
): DeviceInfo {
  return { ...device, key: `hosted:${account}@${hosted.hub}`, kind: 'hosted', deviceId: '', hosted };
}

async function atBrowserStack(
  site: Site,
  request: Request,
  platform: Platform,
  options: AcquireOptions,
): Promise<Offer> {
  const { criteria } = request;
  const urls = browserStackUrls(site.env);
  const service = new BrowserStack(site, options.signal);
  if (!criteria.device || !options.app)
    throw usageError(
      'BrowserStack needs a device and an app',
      'As in: --device "Google Pixel 8" --os 14.0 --app app.apk',
    );
  const apps = [options.app, ...(options.otherApps ?? [])];
  for (const app of apps) service.validateApp(app);
  const { device, os_version: os } = await service.findModel(platform, criteria.device, criteria.os);
  const references: string[] = [];
  for (const app of apps) references.push(await service.resolveApp(app));
  const [app, ...others] = references;
  if (others.length > 0) site.notify(`device-app install can add: ${others.join(', ')}`);
  const resolved = {
    ...options,
    app,
    otherApps: others.length > 0 ? others : undefined,
    name: options.name ?? request.label,
  };
  return {
    slot: slotAt(
      { provider: 'browserstack', ...urls },
      credentialsFor('browserstack', site.env)?.user ?? '',
      { platform, name: device, os },
    ),
    capabilities: buildCapabilities(resolved, { platform, device, os, idleSeconds: BROWSERSTACK_IDLE_S }),
    capacity: () => service.plan(),
  };
}

async function atAppium(
  site: Site,
  request: Request,
  platform: Platform,
  options: AcquireOptions,
): Promise<Offer> {
  const { url, parallels = 1 } = options;
  if (!url) throw usageError('--provider webdriver needs a server', 'Add --url http://127.0.0.1:4723');
  if (!(Number.isInteger(parallels) && parallels >= 1 && parallels <= MAX_PARALLELS))
    throw usageError(`--parallels must be from 1 to ${MAX_PARALLELS}`, 'Correct it.');
  const hub = baseUrl(url, '--url', 'webdriver');
  const { device, os } = request.criteria;
  // The server reads the app itself, from its own folder.
  const app =
    options.app && existsSync(resolve(site.cwd, options.app)) ? resolve(site.cwd, options.app) : options.app;
  const idleSeconds = Math.ceil((request.ttlMs ?? request.defaultTtlMs) / 1000);
  // Every host has a server of its own at 127.0.0.1.
  const account = /^https?:\/\/(localhost|127\.|\[::1)/.test(hub) ? (site.name ?? '') : '';
  return {
    slot: slotAt({ provider: 'webdriver', hub }, account, {
      platform,
      name: device ?? new URL(hub).host,
      os,
    }),
    capabilities: buildCapabilities({ ...options, app }, { platform, device, os, idleSeconds }),
    capacity: async () => ({ parallels, running: 0 }),
  };
}

function startSession(
  site: Site,
  { token }: Lease,
  capabilities: Record<string, unknown>,
  signal: AbortSignal | undefined,
): Promise<Lease> {
  return underWarrant(site, token, { purpose: 'boot', signal }, async (warrant, hold) => {
    const hosted = warrant.device.hosted as Hosted;
    site.notify(`starting a session on ${warrant.device.name}`);
    const askedAt = await hold.update((_, { now }) => now);
    const { id } = await createSession(site, hosted, capabilities, warrant.signal);
    try {
      return await hold.update((lease, moment) => {
        const endsAt = hosted.provider === 'browserstack' ? askedAt + BROWSERSTACK_LIFETIME_MS : undefined;
        lease.device.deviceId = id;
        lease.hostedSession = { touchedAt: moment.now, idleMs: idleMsOf(capabilities), endsAt };
        return renewLease(moment, lease);
      });
    } catch (error) {
      // Nobody else knows of it.
      await new Session(site, { ...warrant.device, deviceId: id }).end().catch(() => {});
      throw error;
    }
  });
}
