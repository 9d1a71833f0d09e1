/** simctl's verbs for apps. A virtual `.app` is a folder whose Info.plist is JSON. */

import { randomUUID } from 'node:crypto';
import { appendFileSync, cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { type StandIn, untilSignalled } from '../program.js';
import { appFor } from '../screen/settings-app.js';
import { CLIPBOARD_VERBS } from './clipboard.js';
import { type SimctlVerb, simctlError } from './errors.js';
import { log } from './log.js';
import { STATE_VERBS } from './state-verbs.js';

const operandOf = (operands: string[]): string => operands.find((word) => !word.startsWith('-')) ?? '';

export const APP_VERBS: Record<string, SimctlVerb> = {
  install(simulator, [operand = ''], run) {
    const path = resolve(run.cwd, operand);
    const info = join(path, 'Info.plist');
    if (!existsSync(info)) return simctlError(run, 'Missing bundle ID.', 13, 'IXErrorDomain');
    const bundle = JSON.parse(readFileSync(info, 'utf8')) as Record<string, string>;
    const Path = join(simulator.folder, 'Containers/Bundle/Application', randomUUID(), basename(path));
    simulator.stop(bundle.CFBundleIdentifier ?? '');
    cpSync(path, Path, { recursive: true, verbatimSymlinks: true });
    const earlier = simulator.apps.get(bundle.CFBundleIdentifier ?? '')?.Path;
    if (earlier?.startsWith(simulator.folder)) rmSync(earlier, { recursive: true, force: true });
    // `listapps` has only a few of the list's keys, all of them text.
    const texts = Object.fromEntries(Object.entries(bundle).filter(([, value]) => typeof value !== 'object'));
    simulator.apps.set(bundle.CFBundleIdentifier ?? '', { ...texts, ApplicationType: 'User', Path });
    return 0;
  },
  uninstall(simulator, [id = '']) {
    simulator.stop(id);
    rmSync(simulator.apps.get(id)?.Path ?? join(simulator.folder, id), { recursive: true, force: true });
    rmSync(simulator.dataFolder(id), { recursive: true, force: true });
    simulator.apps.delete(id);
    return 0;
  },
  listapps({ apps }, _, run) {
    const word = (text: string): string => (/^\w+$/.test(text) ? text : JSON.stringify(text));
    const entry = ([id, bundle]: [string, Record<string, string>]): string =>
      `    ${word(id)} =     {\n${Object.entries(bundle)
        .map(([key, value]) => `        ${key} = ${word(value)};\n`)
        .join('')}    };\n`;
    run.out(`{\n${[...apps].map(entry).join('')}}\n`);
    return 0;
  },
  launch(simulator, operands, run) {
    const id = operandOf(operands);
    const { pids, apps, screen } = simulator;
    if (!apps.has(id))
      return simctlError(
        run,
        `Simulator device failed to launch ${id}.`,
        4,
        'FBSOpenApplicationServiceErrorDomain',
      );
    if (operands.includes('--terminate-running-process')) simulator.stop(id);
    if (!pids.has(id)) {
      simulator.launchArguments.set(id, operands.slice(operands.indexOf(id) + 1));
      pids.set(id, 4000 + simulator.log.length);
      simulator.systemLog.push({
        process: apps.get(id)?.CFBundleExecutable ?? '',
        text: 'started',
        at: Date.now(),
      });
    }
    if (screen.window.app !== id) screen.app = appFor(id);
    run.out(`${id}: ${pids.get(id)}\n`);
    return 0;
  },
  terminate: (simulator, [id = ''], run) =>
    simulator.stop(id) ? 0 : simctlError(run, 'found nothing to terminate', 3, 'NSPOSIXErrorDomain'),
  openurl: (_, [url = ''], run) =>
    /^(example|https):/.test(url)
      ? 0
      : simctlError(run, `Simulator device failed to open ${url}.`, 194, 'NSOSStatusErrorDomain'),
  async push(simulator, _, run) {
    simulator.notifications.push(JSON.parse(await readText(run.stdin())));
    return 0;
  },
  addmedia({ media }, [path = ''], run) {
    if (!existsSync(path) || !/\.(jpe?g|png|gif|heic|mp4|mov|m4v|vcf)$/i.test(path))
      return simctlError(run, 'Multiple errors were returned; see stderr', 133);
    media.push(basename(path));
    return 0;
  },
  get_app_container(simulator, [id = '', kind = 'app'], run) {
    const app = simulator.apps.get(id);
    if (!app) return simctlError(run, 'No such file or directory', 2, 'NSPOSIXErrorDomain');
    const isUsers = app.ApplicationType === 'User';
    if (isUsers) mkdirSync(join(simulator.dataFolder(id), 'Documents'), { recursive: true });
    run.out(`${(kind === 'data' ? isUsers && simulator.dataFolder(id) : app.Path) || '(null)'}\n`);
    return 0;
  },
  privacy: () => 0,
  ...STATE_VERBS,
  ...CLIPBOARD_VERBS,
  async spawn(simulator, operands, run) {
    const { pids, notifyStates, posted } = simulator;
    if (operands[0] === 'launchctl' && operands[1] === 'kill') {
      const id = /UIKitApplication:([^[]+)\[/.exec(operands[3] ?? '')?.[1] ?? '';
      if (!pids.has(id)) return simctlError(run, 'Could not find service', 113);
      void simulator.crash(id, 'crash', 'abort() called');
      return 0;
    }
    if (operands.join(' ') === 'launchctl stop com.apple.CoreSimulator.bridge') {
      simulator.emptyReads = 0;
      return 0;
    }
    if (operands[0] === 'notifyutil') {
      const [, flag, key = '', state = '0'] = operands;
      if (flag === '-g') run.out(`${key} ${notifyStates.get(key) ?? 0}\n`);
      if (flag === '-s') notifyStates.set(key, state);
      if (flag === '-p') posted.push(key);
      return 0;
    }
    if (operands[0] === 'launchctl') {
      const rows = [...pids].map(([id, pid]) => `${pid}\t0\tUIKitApplication:${id}[e334][rb-legacy]\n`);
      run.out(`PID\tStatus\tLabel\n${rows.join('')}`);
      return 0;
    }
    return log(simulator, operands.slice(1), run);
  },
};

/** Killed in any other way than by SIGINT, it leaves the simulator unable to record. */
export const recordVideo: SimctlVerb = async (simulator, operands, run) => {
  const path = operands.at(-1) ?? '';
  if (simulator.isRecording)
    return simctlError(run, 'Host recording is already in progress', 16, 'NSPOSIXErrorDomain');
  const isBooted = simulator.state === 'Booted';
  simulator.isRecording = true;
  if (isBooted) writeFileSync(path, 'mdat');
  run.err('Note: No display specified. Defaulting to display: 1\nRecording started\n');
  if ((await untilSignalled(run)) !== 'SIGINT') return 143;
  simulator.isRecording = false;
  if (isBooted) appendFileSync(path, ' moov');
  run.out(`Wrote video to: ${path}\n`);
  return 0;
};

/** Converts what `listapps` prints, and extracts from the JSON of a virtual Info.plist. */
export const standInPlutil: StandIn = async (run) => {
  const path = run.args.at(-1) ?? '';
  if (path !== '-' && !existsSync(path)) {
    run.err(`${path}: file does not exist or is not readable or is not a regular file\n`);
    return 1;
  }
  const quoted = (token: string): string =>
    ({ '=': ':', ';': ',' })[token] ?? (token.startsWith('"') ? token : `"${token}"`);
  const text =
    path === '-'
      ? (await readText(run.stdin())).replace(/"(?:[^"\\]|\\.)*"|\w+|[=;]/g, quoted)
      : readFileSync(path, 'utf8');
  const list = JSON.parse(text.replace(/,(\s*\})/g, '$1'));
  const [verb, key = '', format] = run.args;
  const part = verb === '-extract' ? list[key] : list;
  const value = format === 'raw' ? part : JSON.stringify(part);
  if (value === undefined)
    run.err(
      `${path}: Could not extract value, error: No value at that key path or invalid key path: ${key}\n`,
    );
  else run.out(`${value}\n`);
  return value === undefined ? 1 : 0;
};
