import { basename } from 'node:path';
import { DeviceLeaseError, throwIfAborted } from '../base/errors.js';
import { uniqueName } from '../base/text.js';
import { eitherSignal, formatDuration } from '../base/time.js';
import type { ToolResult } from '../drivers/tool.js';
import type { DeviceToolOptions } from '../drivers/warrant.js';
import type { Site } from '../lease/site.js';
import { collect } from './launch.js';
import { supervise } from './supervise.js';

/** Runs a tool that acts on the device, such as `axe` or `adb install`, supervised as a wrapped command is. */
export async function runToolUnderLease(
  { registry, env }: Site,
  token: string,
  command: string[],
  { timeoutMs, input, onOutput, interrupt, signal }: DeviceToolOptions & { signal: AbortSignal },
): Promise<ToolResult> {
  const overdue = new AbortController();
  const timer = setTimeout(() => {
    const title = [basename(command[0] ?? ''), ...command.slice(1, 3)].join(' ');
    const message = `${title} did not finish in ${formatDuration(timeoutMs)}`;
    const hint = 'Try again. If it persists, run device-lease recover.';
    overdue.abort(new DeviceLeaseError('TOOL_FAILED', message, hint, { retryable: true }));
  }, timeoutMs);
  let output: Promise<Buffer>[] = [];
  const { status } = await supervise(
    { command, env, cwd: '/', stdio: 'pipe', input, stopSignal: interrupt && 'SIGINT' },
    {
      registry,
      selector: { token },
      runId: uniqueName(),
      purpose: 'action',
      env,
      leftovers: 'keep',
      forwardsSignals: false,
      signal: eitherSignal(signal, overdue.signal),
      async begin(_, child) {
        throwIfAborted(interrupt);
        output = collect(child, onOutput);
        interrupt?.addEventListener('abort', () => child.kill('SIGINT'), { once: true });
      },
      end() {},
    },
  ).finally(() => clearTimeout(timer));
  const [stdout = '', stderr = ''] = (await Promise.all(output)).map(String);
  return { status, stdout, stderr };
}
