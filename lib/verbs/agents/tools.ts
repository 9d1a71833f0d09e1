/**
 * Which verbs each tool has, and which of their fields. A server runs outside its agent's sandbox, so a field is
 * offered only if it is named here. Leave out whatever writes a file of the host, opens one of its ports, names
 * somebody else's lease, or widens what may be lent or destroyed.
 */
import type { GivenTo, VerbName } from '../catalogue.js';

type Offer = { [Name in VerbName]?: (keyof GivenTo<Name>)[] };

/** A tool with several verbs takes `do`. If its first verb has its own name, that is the default. */
export const TOOLS: Record<string, Offer> = {
  acquire: { acquireWhileServing: ['platform', 'device', 'os', 'api', 'iosFamily', 'label', 'wait'] },
  release: { releaseWhileServing: ['platform'] },
  status: { status: [], list: [] },
  look: { look: ['interactive', 'all'], diff: [], find: ['selector'] },
  wait: { wait: ['target', 'gone', 'timeout'] },
  check: { is: ['target', 'state', 'not', 'timeout'], get: ['target', 'timeout'], count: ['target'] },
  screenshot: { screenshot: ['marks', 'grid', 'maxSize'] },
  tap: { tap: ['target', 'long', 'double', 'optional', 'timeout', 'thenLook'] },
  toggle: { toggle: ['target', 'state'] },
  type: { type: ['target', 'text', 'clear', 'submit', 'timeout'] },
  key: { key: ['key'] },
  alert: { alert: ['choice', 'timeout'] },
  scroll: { scroll: ['direction', 'target', 'until', 'timeout'] },
  swipe: {
    swipe: ['target', 'to', 'long', 'duration'],
    flick: ['direction', 'target'],
    slide: ['target', 'percent'],
    pinch: ['scale', 'target'],
    twist: ['degrees', 'target'],
  },
  app: {
    open: ['app', 'target', 'relaunch', 'clear', 'anyBuild', 'activity', 'extras'],
    install: ['source', 'grant', 'pick', 'branch'],
    uninstall: ['app'],
    stop: ['app'],
    clear: ['app'],
    listApps: ['all'],
    current: [],
    permission: ['change', 'permission', 'app'],
    push: ['app', 'payload'],
    event: ['name', 'payload'],
    reload: [],
  },
  state: {
    getSettings: ['name', 'app'],
    setSetting: ['name', 'value', 'app'],
    readClipboard: [],
    writeClipboard: ['text'],
    keyboard: ['action'],
    shade: ['state'],
    fingerprint: ['result'],
    face: ['result'],
    reverse: [],
  },
  logs: {
    logs: ['app', 'all', 'since', 'tail', 'level'],
    crashes: ['app', 'since'],
    network: ['app', 'since', 'tail', 'url', 'headers', 'bodies'],
    perf: ['app', 'reset'],
  },
  flow: { flow: ['text', 'file', 'vars'] },
};

/** A flow's step may have all that a tool has, and these, which are not worth a place in the tool list. */
export const IN_FLOWS: Offer = {
  open: ['args'],
  event: ['link', 'app'],
  listApps: ['versions'],
  network: ['failed'],
  fingerprint: ['finger'],
  rotate: ['orientation'],
  appearance: ['mode'],
  install: ['downgrade', 'sha256', 'maxMb', 'cache'],
  replay: ['replay'],
};
export const IN_ANY_STEP: string[] = [
  'timeout',
  'duration',
  'optional',
  'fuzzy',
  'recheck',
  'verify',
  'focusCheck',
  'thenLook',
  'backend',
];

const SHOWN = { thenLook: true };

/** The input that a call starts from. */
export const PRESETS: { [Name in VerbName]?: Partial<GivenTo<Name>> } = {
  // In base64 that is under 1 MB, the least that a host is known to take.
  screenshot: { maxSize: 1024, maxBytes: 700_000 },
  logs: { tail: 100 },
  network: { tail: 100 },
  listApps: { versions: true },
  ...{ swipe: SHOWN, flick: SHOWN, pinch: SHOWN, twist: SHOWN, scroll: SHOWN },
};

/** These verbs leave another screen, and do not say which. Their answers get a look. */
export const LOOKS_AFTER: VerbName[] = ['open', 'event', 'shade', 'fingerprint', 'face'];
