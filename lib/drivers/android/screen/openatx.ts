/** The openatx uiautomator2 server, where somebody has started one. It is reached without a forward. */
import { request } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { hasCode } from '../../../base/errors.js';
import type { DeviceShell } from '../adb/shell.js';

const PING_MS = 1000;

function exchange(shell: DeviceShell, path: string, timeoutMs: number, body?: string): Promise<string> {
  // The openatx server reads a body as ASCII unless told, and leaks resources when it compresses.
  const headers = { 'Content-Type': 'application/json; charset=UTF-8', 'Accept-Encoding': '' };
  return shell.open(
    'tcp:9008',
    { timeoutMs },
    (socket) =>
      new Promise((resolve, reject) => {
        request({ path, method: body ? 'POST' : 'GET', headers, createConnection: () => socket.resume() })
          .on('response', (response) => resolve(readText(response)))
          .on('error', reject)
          .end(body);
      }),
  );
}

export const RESTART_OPENATX =
  'Stop the openatx server on the device, and start it again (guides/reference.md).';

export async function hasOpenatx(shell: DeviceShell): Promise<boolean> {
  return (await exchange(shell, '/ping', PING_MS).catch(unlessFatal))?.trim() === 'pong';
}

function unlessFatal(error: unknown): undefined {
  if (hasCode(error, 'LEASE_LOST', 'ABORTED', 'REFUSED', 'DEVICE_NOT_FOUND')) throw error;
}

/** The method's result or the server's complaint, or undefined if no server answers. */
export async function callOpenatx(
  shell: DeviceShell,
  method: string,
  params: unknown[],
  timeoutMs: number,
): Promise<{ result?: unknown; complaint?: string } | undefined> {
  try {
    if (!(await hasOpenatx(shell))) return undefined;
    const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method, params });
    const reply = JSON.parse(await exchange(shell, '/jsonrpc/0', timeoutMs, body));
    return reply.error
      ? { complaint: `the openatx server fails: ${String(reply.error.message).slice(0, 200)}` }
      : { result: reply.result };
  } catch (error) {
    return unlessFatal(error);
  }
}
