import { type FoundDevice, onHost } from '../../base/device.js';
import { DeviceLeaseError } from '../../base/errors.js';
import type { Host } from '../host.js';
import { complaintOf, requireTool, runTool, type ToolOptions, type ToolResult } from '../tool.js';
import { parseSimulatorList } from './device-list.js';

/** The first call after a login starts the simulator service. That can take minutes, and starts over if it is cut off. */
const LIST_TIMEOUT_MS = 10 * 60_000;
const SLOW_MS = 5000;

/** Says why the caller is kept waiting, if it comes to that. */
export function explainIfSlow<T>(host: Host, reason: string, work: Promise<T>): Promise<T> {
  const timer = setTimeout(() => host.notify(reason), SLOW_MS).unref();
  return work.finally(() => clearTimeout(timer));
}

export function findXcrun(host: Host): string {
  // Under a wrapper, the xcrun on PATH is our shim, which lets only one simulator through.
  return requireTool(host.env.MOBILE_DEVICE_XCRUN ?? 'xcrun', host, 'iOS simulators need a Mac with Xcode.');
}

/** Runs simctl, and throws only for what is wrong with simctl itself. */
export async function simctl(host: Host, args: string[], options: ToolOptions): Promise<ToolResult> {
  const result = await runTool(findXcrun(host), ['simctl', ...args], host, options);
  if (result.status === 0) return result;
  if (/unable to find utility "simctl"|invalid active developer path/.test(result.stderr)) {
    throw new DeviceLeaseError(
      'TOOL_NOT_FOUND',
      'xcrun has no simctl: Xcode is not installed, or only its Command Line Tools are selected',
      'Install Xcode, then run: sudo xcode-select --switch /Applications/Xcode.app',
    );
  }
  if (/CoreSimulatorService connection became invalid/.test(result.stderr)) {
    throw new DeviceLeaseError(
      'ACCESS_DENIED',
      `simctl cannot reach the simulator service: ${complaintOf(result)}`,
      'A sandbox usually causes this. Allow com.apple.CoreSimulator.CoreSimulatorService (sandbox.network.allowMachLookup in Claude Code), or run outside it (a prefix_rule in Codex).',
    );
  }
  return result;
}

export async function listSimulators(host: Host, signal?: AbortSignal): Promise<FoundDevice[]> {
  const found = parseSimulatorList(await listAsJson(host, signal));
  return found.map((each) => ({ ...each, device: onHost(each.device, host.name) }));
}

/** Where the Mac keeps a simulator's files. Xcode tells that from version 11. */
export async function dataFolderOf(
  host: Host,
  udid: string,
  signal?: AbortSignal,
): Promise<string | undefined> {
  const { devices } = JSON.parse(await listAsJson(host, signal)) as {
    devices: Record<string, { udid: string; dataPath?: string }[]>;
  };
  return Object.values(devices)
    .flat()
    .find((each) => each.udid === udid)?.dataPath;
}

async function listAsJson(host: Host, signal?: AbortSignal): Promise<string> {
  const result = await explainIfSlow(
    host,
    'waiting for simctl to list the simulators, which can take minutes while its service starts',
    simctl(host, ['list', 'devices', '--json'], { timeoutMs: LIST_TIMEOUT_MS, signal }),
  );
  if (result.status === 0) return result.stdout;
  throw new DeviceLeaseError(
    'TOOL_FAILED',
    `simctl could not list the simulators: ${complaintOf(result)}`,
    'Open Xcode once, so that it finishes installing, and try again.',
    { retryable: true },
  );
}
