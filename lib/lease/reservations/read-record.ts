/**
 * Reads another registry's record of a device. Any user may have written it, and it goes into our state, our messages
 * and the device's shell. So only known fields are copied, each within a limit, and a malformed part is left out whole,
 * after which the apps that it names stay.
 */
import { attempt } from '../../base/debug.js';
import type { DeviceInfo, UndoStep } from '../../base/device.js';
import type { Brought, Leftovers } from '../../base/leftovers.js';
import type { DeviceRecord, InstalledBuild, LastHolder, PendingInstall } from '../../registry/state.js';
import { MAX_BUILDS } from '../rules/devices/builds.js';
import { isCleanable, MAX_BROUGHT } from '../rules/devices/leftovers.js';

export type KnownOfDevice = Pick<
  DeviceRecord,
  'lastHolder' | 'leftovers' | 'builds' | 'pendingInstalls' | 'undo'
>;

/** How the writer's times and owners become ours. */
interface Translation {
  shiftMs: number;
  /** In a shared registry, an owner's id starts with its host. */
  hosts: { theirs?: string; ours?: string };
  /** By the writer's clock, for a lease whose end the writer did not see. */
  endedAt?: number;
}

const LONGEST_TEXT = 2000;
/** Every command reads our whole state. A part that names as many apps and files as it may takes half of this. */
const LONGEST_PART = 64_000;
const MAX_STEPS = 20;
const APP_ID = /^\w[\w.-]*$/;
const KEYBOARD = /^[\w./$]*$/;
const ANDROID_STEPS: UndoStep['kind'][] = [
  'helper',
  'instrumentation',
  'keyboard',
  'files',
  'shade',
  'reverses',
];

/** Whether the step means the same to any registry, and can be done on that device. */
export function isCarried({ kind }: UndoStep, device: DeviceInfo): boolean {
  if (kind === 'apps' || kind === 'leftovers') return isCleanable(device);
  if (device.platform === 'android') return kind === 'settings' || ANDROID_STEPS.includes(kind);
  return kind === 'settings' && device.kind === 'simulator';
}

function sound<T>(value: T, isSound: boolean): T {
  if (!isSound) throw new Error('it is malformed');
  return value;
}

function text(value: string, pattern = /^/, longest = LONGEST_TEXT): string {
  return sound(value, typeof value === 'string' && value.length <= longest && pattern.test(value));
}

/** For text that people read. */
function plain(value: string): string {
  return text(value).replace(/\p{Cc}/gu, ' ');
}

function optional<T>(value: T | undefined, read: (value: T) => T): T | undefined {
  return value === undefined ? undefined : read(value);
}

function list<T>(values: T[], read: (value: T) => T, most: number = MAX_BROUGHT): T[] {
  return sound(values, Array.isArray(values) && values.length <= most).map((value) => read(value));
}

const appId = (id: string): string => text(id, APP_ID);
const appIds = (ids: string[]): string[] => list(ids, appId);
/** The bound is that of a date which can be printed. */
const moment = (at: number): number => sound(at, typeof at === 'number' && Math.abs(at) < 1e14);

function brought({ apps, files }: Brought): Brought {
  return {
    apps: Object.fromEntries(list(Object.entries(apps), ([id, stamp]) => [appId(id), text(stamp)])),
    files: list(files, ({ path, app, hash }) => ({
      path: sound(text(path, /^[^\0-][^\0]*$/), !path.split('/').includes('..')),
      app: optional(app, appId),
      hash: text(hash, /^[\da-f]{16,64}$/),
    })),
  };
}

export function readKnown(
  written: KnownOfDevice | undefined,
  device: DeviceInfo,
  { shiftMs, hosts, endedAt }: Translation,
): KnownOfDevice {
  const time = (at: number): number => moment(moment(at) + shiftMs);
  const owner = (id: string): string => {
    const prefix = typeof hosts.theirs === 'string' ? `${hosts.theirs}:` : '';
    const local = id.startsWith(prefix) ? id.slice(prefix.length) : id;
    return (hosts.ours === undefined ? '' : `${hosts.ours}:`) + plain(local);
  };
  const owners = (ids: string[]): string[] => list(ids, owner);
  const installer = (each: InstalledBuild | PendingInstall) => ({
    ...{ owner: owner(each.owner), at: time(each.at) },
    ...{ branch: optional(each.branch, plain), commit: optional(each.commit, plain) },
  });
  const lastHolder = ({ owner: { id, name, agent }, label, hadSecrets, at }: LastHolder): LastHolder => ({
    owner: { id: owner(id), name: optional(name, plain), agent: optional(agent, plain) },
    label: optional(label, plain),
    hadSecrets: hadSecrets ? true : undefined,
    at: time(endedAt ?? at),
  });
  const leftovers = (each: Leftovers): Leftovers => ({
    ...brought(each),
    worktrees: owners(each.worktrees),
    running: optional(each.running, appIds),
    cleanedFor: optional(each.cleanedFor, owners),
  });
  const build = (each: InstalledBuild): InstalledBuild => ({
    ...{ ...installer(each), id: appId(each.id), stamp: text(each.stamp) },
    isReplaced: each.isReplaced ? true : undefined,
  });
  const pending = (each: PendingInstall): PendingInstall => ({
    ...{ ...installer(each), id: text(each.id) },
    before: optional(each.before, (digests) => text(digests, /^/, LONGEST_PART)),
  });
  const step = (each: UndoStep): UndoStep => {
    const { kind } = sound(each, isCarried(each, device));
    switch (each.kind) {
      case 'leftovers':
        return { kind: each.kind, ...brought(each) };
      case 'apps':
        return {
          ...{ kind: each.kind, baseline: text(each.baseline, /^[\w-]*$/, LONGEST_PART) },
          ...{ clockMs: moment(each.clockMs), at: time(each.at), spared: optional(each.spared, appIds) },
          // If nothing tells when the lease ended, no app can be shown to be its doing.
          until: time(each.until ?? endedAt ?? each.at),
        };
      case 'settings':
        for (const { value, saved = '' } of Object.values(each.before))
          for (const words of [value, saved]) text(words, /^/, LONGEST_PART);
        return { kind: each.kind, before: { ...each.before } };
      case 'instrumentation':
        return { kind: each.kind, spared: optional(each.spared, (ids) => list(ids, plain)) };
      case 'keyboard':
        return {
          ...{
            kind: each.kind,
            previous: text(each.previous, KEYBOARD),
            wasEnabled: each.wasEnabled === true,
          },
          ime: optional(each.ime, (id) => text(id, KEYBOARD)),
        };
      default:
        return { kind } as UndoStep;
    }
  };
  const part = <T>(value: T | undefined, read: (value: T) => T): T | undefined =>
    attempt("reading a device's record", () =>
      optional(value, (given) => read(sound(given, JSON.stringify(given).length <= LONGEST_PART))),
    );
  const steps = Array.isArray(written?.undo) ? written.undo.slice(0, MAX_STEPS) : [];
  return {
    lastHolder: part(written?.lastHolder, lastHolder),
    leftovers: isCleanable(device) ? part(written?.leftovers, leftovers) : undefined,
    builds: part(written?.builds, (all) => list(all, build, MAX_BUILDS)),
    pendingInstalls: part(written?.pendingInstalls, (all) => list(all, pending, MAX_BUILDS)),
    undo: steps.flatMap((each) => part(each, step) ?? []),
  };
}
