/** The apps of a running simulator, as simctl lists them. */
import { DeviceLeaseError } from '../../../base/errors.js';
import type { DeviceAccess } from '../../access.js';
import type { Host } from '../../host.js';
import { complaintOf, requireTool } from '../../tool.js';
import type { Simulator } from '../simulator.js';

export interface Bundle {
  ApplicationType?: string;
  CFBundleDisplayName?: string;
  CFBundleName?: string;
  CFBundleExecutable?: string;
  CFBundleVersion?: string;
  Path?: string;
}

export function findPlutil(host: Host): string {
  return requireTool('plutil', host, 'It is part of macOS.');
}

/** By id. `run` runs plutil, which turns simctl's list into JSON. */
export async function listBundles(
  host: Host,
  simulator: Simulator,
  run: DeviceAccess['runTool'],
): Promise<Record<string, Bundle>> {
  const { stdout: input } = await simulator.ask('listapps');
  const result = await run(findPlutil(host), ['-convert', 'json', '-o', '-', '--', '-'], {
    timeoutMs: 30_000,
    input,
  });
  if (result.status === 0) return JSON.parse(result.stdout);
  throw new DeviceLeaseError(
    'TOOL_FAILED',
    `simctl's list of apps cannot be read: ${complaintOf(result)}`,
    'Try again.',
  );
}
