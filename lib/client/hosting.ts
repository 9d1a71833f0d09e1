/** Leasing a hosted device. A plan's parallels are slots that the queue hands out, and a lease owns its slot's session. */
import { createHash } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import {
  type DeviceInfo,
  type FoundDevice,
  type Hosted,
  onHost,
  type Platform,
  type Provider,
} from '../base/device.js';
import { DeviceLeaseError, usageError } from '../base/errors.js';
import { sleep } from '../base/time.js';
import { baseUrl, browserStackUrls, credentialsFor } from '../drivers/webdriver/account.js';
import { BrowserStack, sha256Of } from '../drivers/webdriver/browserstack.js';
import {
  BROWSERSTACK_IDLE_S,
  BROWSERSTACK_LIFETIME_MS,
  buildCapabilities,
  givenOptions,
  idleMsOf,
} from '../drivers/webdriver/capabilities.js';
import { createSession, Session } from '../drivers/webdriver/session.js';
import type { Request } from '../lease/grant.js';
import { touchSession } from '../lease/hosted.js';
import { endLease } from '../lease/settle.js';
import type { Site } from '../lease/site.js';
import { activeLease, renewLease } from '../lease/tenure.js';
import { preview, transact } from '../lease/transact.js';
import type { Lease } from '../registry/state.js';
import type { AcquireOptions } from './request.js';
import { underWarrant } from './warrant.js';

const MAX_PARALLELS = 1000;
const POLL_MS = 250;
/** Between a grant and the start of its creation there is a moment with no run. */
const ABANDONED_ROUNDS = 8;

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
  (slot.hosted as Hosted).request = await fingerprint(site, options);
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
  site: Site,
  provider: Provider,
  hub: string,
  device: Pick<DeviceInfo, 'platform' | 'name' | 'os'>,
): DeviceInfo {
  const account = credentialsFor(provider, site.env)?.user;
  const address = hub.replace('//localhost', '//127.0.0.1');
  const key = `hosted:${provider === 'browserstack' ? `${account}@` : ''}${address}`;
  const slot: DeviceInfo = {
    ...device,
    key,
    kind: 'hosted',
    deviceId: '',
    hosted: { provider, hub, account },
  };
  // Every host has a server of its own on loopback.
  return provider === 'webdriver' && /\/\/(127\.|\[::1)/.test(address) ? onHost(slot, site.name) : slot;
}

/** With each app's content, so that a new build counts as another request. */
async function fingerprint({ cwd }: Site, options: AcquireOptions): Promise<string> {
  const paths = [options.app ?? [], options.otherApps ?? []].flat().map((app) => resolve(cwd, app));
  const contents = await Promise.all(
    paths.filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile()).map(sha256Of),
  );
  return createHash('sha256')
    .update(JSON.stringify([givenOptions(options), contents]))
    .digest('hex')
    .slice(0, 16);
}

/** For an owner who asks again: its session must be the one that was asked for, and must exist. */
export async function rejoin(site: Site, { token, device }: Lease, options: AcquireOptions): Promise<Lease> {
  if (givenOptions(options).length > 0 && (await fingerprint(site, options)) !== device.hosted?.request)
    throw usageError(
      `the session on ${device.name} was started with another app or other options`,
      'Release it first, to get a new one.',
    );
  for (let idleRounds = 0; idleRounds < ABANDONED_ROUNDS; await sleep(POLL_MS, options.signal)) {
    const lease = await transact(site.registry, ({ state }) => activeLease(state, token, 'LEASE_LOST'));
    if (lease.hostedSession) return touchSession(site, lease);
    idleRounds = lease.runs.some(({ purpose }) => purpose === 'boot') ? 0 : idleRounds + 1;
  }
  await transact(site.registry, (moment) =>
    endLease(moment, activeLease(moment.state, token, 'LEASE_LOST'), 'device-lost'),
  );
  throw new DeviceLeaseError(
    'PROVIDER_FAILED',
    'an earlier acquire was cut off while its session was starting',
    'That one may have started all the same, and ends when it has been idle. Look before you ask again.',
  );
}

async function atBrowserStack(
  site: Site,
  request: Request,
  platform: Platform,
  options: AcquireOptions,
): Promise<Offer> {
  const { criteria } = request;
  const { hub } = browserStackUrls(site.env);
  const service = new BrowserStack(site, options.signal);
  if (!criteria.device || !options.app)
    throw usageError(
      'BrowserStack needs a device and an app',
      'As in: --device "Google Pixel 8" --os 14.0 --app app.apk',
    );
  const apps = [options.app, ...(options.otherApps ?? [])];
  for (const app of apps) service.validateApp(app, platform);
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
    slot: slotAt(site, 'browserstack', hub, { platform, name: device, os }),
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
  return {
    slot: slotAt(site, 'webdriver', hub, {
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
    const { id } = await createSession(site, hosted, capabilities, warrant.signal);
    try {
      return await hold.update((lease, moment) => {
        const endsAt = hosted.provider === 'browserstack' ? moment.now + BROWSERSTACK_LIFETIME_MS : undefined;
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
