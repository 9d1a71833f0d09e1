import { existsSync } from 'node:fs';
import { basename, extname, join } from 'node:path';
import { ignoring } from '../../../base/debug.js';
import { DeviceLeaseError, unsupported, usageError } from '../../../base/errors.js';
import { inScratchFolder } from '../../../base/files.js';
import { findProgram } from '../../../base/programs.js';
import type { DeviceAccess } from '../../access.js';
import type { AppBuild, Installed, InstallFlags } from '../../apps.js';
import type { Host } from '../../host.js';
import { complaintOf, requireTool, runTool, type ToolResult } from '../../tool.js';
import { serverAddress } from '../adb/server.js';
import type { DeviceShell } from '../adb/shell.js';
import { versionFolders } from '../emulator/avds.js';
import { findAdb } from '../emulator/sdk.js';
import { bySize, describeBuild, hashApks } from './builds.js';
import { PackageManager } from './packages.js';

const TIMEOUT_MS = 15 * 60_000;
const FIRST_INCREMENTAL_ADB = 30;
const HINTS: [RegExp, string][] = [
  [
    /UPDATE_INCOMPATIBLE|SIGNATURES/,
    'The installed copy has another signature. Remove it first: device-app uninstall ID',
  ],
  [/VERSION_DOWNGRADE/, 'Add --downgrade, or uninstall the newer version.'],
  [/INSUFFICIENT_STORAGE/, 'Free some space on the device.'],
  [/NO_MATCHING_ABIS/, "Build it for the device's architecture."],
  [/MISSING_SPLIT/, 'Give all of its split APKs at once.'],
  [/Unrecognized flags.*grant-runtime/, '--grant needs bundletool 1.15 or later.'],
  [/OLDER_SDK/, 'Lease a newer device, with --api.'],
];

export async function installOnAndroid(
  host: Host,
  access: DeviceAccess,
  shell: DeviceShell,
  files: string[],
  { grant, downgrade, mayKeep = {} }: InstallFlags,
): Promise<Installed> {
  const [first = ''] = files;
  const isBundle = files.length === 1 && /\.(aab|apks)$/i.test(first);
  const stray = isBundle ? undefined : files.find((file) => extname(file).toLowerCase() !== '.apk');
  if (stray)
    throw usageError(
      `${basename(stray)} cannot be installed on Android`,
      'Give an .apk, the .apk files of one app, one .aab or .apks, or a .zip or .tar.gz that holds one.',
    );
  const packages = new PackageManager(shell);
  const before = await packages.paths();
  const updatable = Object.entries(before).filter(
    ([, path]) => !/^\/(system|product|vendor|apex)/.test(path),
  );
  const sized = isBundle ? undefined : await bySize(shell, Object.fromEntries(updatable), files);
  const alike = new Map<string, AppBuild | undefined>();
  for (const id of sized?.same ?? []) alike.set(id, await describeBuild(shell, packages, id));
  // Granting changes an app that is there already, while a downgrade to the same build does not.
  for (const [id, copy] of grant ? [] : alike) {
    if (!copy?.sha256 || !mayKeep[id] || before[id] !== mayKeep[id]) continue;
    if (copy.sha256 === (await hashApks(files, access.signal)))
      return { id, ...copy, stamp: before[id], changed: false, isSkipped: true };
  }

  if (isBundle) await installBundle(host, access, first, { grant, downgrade });
  else {
    const wholeFlag = await againstIncremental(host, files, access.signal);
    const entries = await shell.server.devices();
    await shell.ask(':');
    const { deviceId } = access.device;
    // A serial takes a boot to pass to another device, and a transport id only a restart of the server. Twins need the id.
    const [own, twin] = entries.filter(({ serial }) => serial === deviceId);
    const args = [
      '-L',
      shell.server.address,
      ...(twin && own?.transportId ? ['-t', own.transportId] : ['-s', deviceId]),
    ];
    args.push(files.length > 1 ? 'install-multiple' : 'install', ...wholeFlag, '-r', '-t');
    if (grant) args.push('-g');
    if (downgrade) args.push('-d');
    await access.confirm();
    validate(first, await access.runTool(findAdb(host), [...args, ...files], { timeoutMs: TIMEOUT_MS }));
  }

  // Every installation gets a new path, which tells the id without a tool that reads the file.
  const moved = Object.entries(await packages.paths()).filter(([id, path]) => before[id] !== path);
  const id = (moved.length === 1 && moved[0]?.[0]) || (isBundle ? null : await idFromAapt(host, first));
  if (!id) return { id, changed: null };
  // The app is installed by now, so a failure to describe it does not fail the install.
  const build = await describeBuild(shell, packages, id).catch(ignoring('describing the app'));
  if (!before[id] || sized?.different.includes(id)) return { id, ...build, changed: true };
  const old = alike.get(id)?.sha256;
  return { id, ...build, changed: old && build?.sha256 ? old !== build.sha256 : null };
}

/**
 * With a signature file beside an APK, adb reports success early and leaves a process behind to send the rest, which
 * must not outlive the lease. An adb from before that feature would pass the flag to the device, which refuses it.
 */
async function againstIncremental(host: Host, files: string[], signal: AbortSignal): Promise<string[]> {
  if (!files.some((file) => existsSync(`${file}.idsig`))) return [];
  const { stdout, stderr } = await runTool(findAdb(host), ['version'], host, { timeoutMs: 30_000, signal });
  const version = /^Version (\d+)/m.exec(stdout + stderr)?.[1];
  return Number(version) >= FIRST_INCREMENTAL_ADB ? ['--no-incremental'] : [];
}

/** On older devices a failure comes with exit status 0. */
function validate(file: string, result: ToolResult): void {
  const output = result.stdout + result.stderr;
  if (result.status === 0 && !/Failure \[/.test(output)) return;
  const reason = /Failure \[(.*)\]/.exec(output)?.[1] ?? complaintOf(result);
  const hint = HINTS.find(([pattern]) => pattern.test(reason))?.[1] ?? 'Check the file, and build it again.';
  throw new DeviceLeaseError('ACTION_FAILED', `${basename(file)} was not installed: ${reason}`, hint);
}

async function installBundle(
  host: Host,
  access: DeviceAccess,
  file: string,
  { grant, downgrade }: InstallFlags,
): Promise<void> {
  const bundletool = requireTool(
    'bundletool',
    host,
    'An .aab needs bundletool on PATH, as from: brew install bundletool',
  );
  if ((access.device.server ?? serverAddress(host.env)) !== serverAddress(host.env))
    throw unsupported(
      'bundletool reaches only the local adb server',
      'Make an APK with bundletool build-apks --mode universal, and install that.',
    );
  await inScratchFolder(async (folder) => {
    const apks = /\.apks$/i.test(file) ? file : join(folder, 'app.apks');
    if (apks !== file) {
      const args = ['build-apks', '--bundle', file, '--output', apks, '--mode', 'universal'];
      const result = await runTool(bundletool, args, host, { timeoutMs: TIMEOUT_MS, signal: access.signal });
      validate(file, result);
      if ((result.stdout + result.stderr).includes("APKs won't be signed"))
        throw new DeviceLeaseError(
          'ACTION_FAILED',
          `${basename(file)} was not installed: bundletool found no ~/.android/debug.keystore to sign it with`,
          'Any debug build with Gradle makes that file. Or sign with bundletool build-apks --ks, and install the .apks.',
        );
    }
    await access.relocate();
    await access.confirm();
    const target = ['--device-id', access.device.deviceId, '--adb', findAdb(host)];
    const args = ['install-apks', '--apks', apks, ...target, '--allow-test-only'];
    if (grant) args.push('--grant-runtime-permissions');
    if (downgrade) args.push('--allow-downgrade');
    validate(file, await access.runTool(bundletool, args, { timeoutMs: TIMEOUT_MS }));
  });
}

async function idFromAapt(host: Host, file: string): Promise<string | null> {
  const aapt2 = findProgram('aapt2', host, versionFolders(host, 'build-tools')).path;
  const result = aapt2 && (await runTool(aapt2, ['dump', 'badging', file], host, { timeoutMs: 30_000 }));
  return (result && /^package: name='([^']+)'/m.exec(result.stdout)?.[1]) || null;
}
