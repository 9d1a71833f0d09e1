/**
 * How a command in an agent's sandbox reaches its session's keeper. It dials the keeper's Unix socket. Where the sandbox
 * forbids those, it asks the sandbox's own proxy for one fixed port, which the user's settings can name once for every
 * session. The sandbox decides about both ways, and no other is tried.
 */
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { basename, join } from 'node:path';
import { ignoring } from '../../base/debug.js';
import { DeviceLeaseError, isDenial, messageOf } from '../../base/errors.js';
import type { Environment } from '../../base/programs.js';
import { Deadline, sleep } from '../../base/time.js';
import { frame, readFrame } from '../../drivers/android/adb/wire.js';

/** Just below the gates' ports. */
export const SANDBOX_PORT = 12_999;
const ANSWER_MS = 10_000;
/** When the keeper that has the port ends, another takes it at its next round. */
const HAND_OVER_MS = 5000;
const RETRY_MS = 200;

/** A keeper writes this into its gate's private folder. Every user of the machine can dial the port, but not read the key. */
export interface SandboxPass {
  port: number;
  key: string;
}

export const sandboxSocketIn = (gateFolder: string): string => join(gateFolder, 'sandbox');
export const sandboxPassIn = (gateFolder: string): string => join(gateFolder, 'sandbox.json');

export function readSandboxPass(gateFolder: string): SandboxPass {
  return JSON.parse(readFileSync(sandboxPassIn(gateFolder), 'utf8'));
}

/** Each side shows that it has the key without sending it, since another user's program may be at the other end. */
export function proofOfKey(key: string, side: 'keeper' | 'caller', challenge: string): string {
  return process
    .getBuiltinModule('node:crypto')
    .createHmac('sha256', key)
    .update(`${side} ${challenge}`)
    .digest('hex');
}

/** Whether MOBILE_DEVICE_SOCKET is the socket of this shell's own keeper, as the agents' shell file sets it in a sandbox. */
export function isSandboxRoute({ MOBILE_DEVICE_SOCKET, MOBILE_DEVICE_GATE_DIR }: Environment): boolean {
  return Boolean(MOBILE_DEVICE_GATE_DIR && MOBILE_DEVICE_SOCKET === sandboxSocketIn(MOBILE_DEVICE_GATE_DIR));
}

export const CODEX_SANDBOX_ADVICE: string[] = [
  'In config.toml, set features.network_proxy = true, and give the permission profile that you use network.enabled = true',
  'and network.domains = { "127.0.0.1" = "allow" }, which opens all of loopback. With a sandbox_mode, only the wider',
  'sandbox_workspace_write.network_access = true works.',
];

export function noRouteError(
  env: Environment,
  reason: string,
  port: number = SANDBOX_PORT,
): DeviceLeaseError {
  const setting = env.CODEX_THREAD_ID
    ? CODEX_SANDBOX_ADVICE
    : env.CLAUDE_PID
      ? [`Add "127.0.0.1:${port}" to sandbox.network.allowedDomains in .claude/settings.json.`]
      : [`Allow Unix sockets in the sandbox, or 127.0.0.1:${port} in its proxy.`];
  return new DeviceLeaseError('ACCESS_DENIED', `this sandbox leaves no way to a device: ${reason}`, [
    'The MCP tools work without one. For the shell, ask the user to change this setting:',
    ...setting,
  ]);
}

/** In the words that adb's user reads. */
export function adviceOf({ message, hint }: DeviceLeaseError): string {
  return `device-lease: ${message}\n${hint}`;
}

export function noKeeperError(): DeviceLeaseError {
  return new DeviceLeaseError(
    'LEASE_NOT_HELD',
    'no keeper serves this session, and none can be started from inside its sandbox',
    "Call device-lease's MCP tool acquire, and run the command again. If it is held already, keep MOBILE_DEVICE_LEASE_DIR where the sandbox can read it.",
  );
}

/** The socket takes adb's requests, and those of our commands. */
export async function connectFromSandbox(env: Environment): Promise<Socket> {
  const folder = env.MOBILE_DEVICE_GATE_DIR ?? '';
  const socket = connect({ path: sandboxSocketIn(folder), allowHalfOpen: true });
  try {
    await once(socket.on('error', ignoring("the keeper's socket")), 'connect');
    return socket;
  } catch (error) {
    if (!isDenial(error)) throw noKeeperError();
  }
  const proxy = env.HTTP_PROXY || env.http_proxy || '';
  // A proxy on another machine would dial that machine's loopback.
  if (!URL.canParse(proxy) || !/^(127\.0\.0\.1|localhost)$/.test(new URL(proxy).hostname))
    throw noRouteError(env, 'it forbids sockets, and has no proxy');
  for (const deadline = new Deadline(HAND_OVER_MS); ; await sleep(RETRY_MS)) {
    const passed = await throughProxy(new URL(proxy), folder, env);
    if (passed) return passed;
    if (deadline.hasPassed) throw noKeeperError();
  }
}

/** Resolves to undefined while the proxy is starting, or nobody has the port. */
async function throughProxy(proxy: URL, folder: string, env: Environment): Promise<Socket | undefined> {
  let pass: SandboxPass;
  try {
    pass = readSandboxPass(folder);
  } catch {
    throw noKeeperError();
  }
  const { port, key } = pass;
  const opened = await openTunnel(proxy, `127.0.0.1:${port}`).catch(ignoring("the sandbox's proxy"));
  if (opened?.status !== 200) {
    opened?.socket.destroy();
    if (!opened || opened.status >= 500) return undefined;
    throw noRouteError(env, `its proxy refuses 127.0.0.1:${port}`, port);
  }
  const { socket } = opened;
  const patience = setTimeout(() => socket.destroy(), ANSWER_MS);
  let hasAnswered = false;
  socket.once('readable', () => {
    hasAnswered = socket.readableLength > 0;
  });
  try {
    const challenge = crypto.randomUUID();
    socket.write(frame(`${basename(folder)} ${challenge}`));
    const [proof, its = ''] = String(await readFrame(socket)).split(' ');
    if (proof === 'absent') throw noKeeperError();
    if (proof !== proofOfKey(key, 'keeper', challenge)) throw new Error('it does not know this session');
    socket.write(frame(proofOfKey(key, 'caller', its)));
    return socket;
  } catch (error) {
    socket.destroy();
    if (error instanceof DeviceLeaseError) throw error;
    // Some proxies say yes before they dial.
    if (!hasAnswered) return undefined;
    throw new DeviceLeaseError(
      'TOOL_FAILED',
      `port ${port} belongs to another program, user or registry: ${messageOf(error)}`,
      "Choose another as keeper.sandboxPort in device-lease's configuration, allow it in the sandbox, and start the agent again.",
    );
  } finally {
    clearTimeout(patience);
  }
}

/** The user may be asked about the address first, so this waits as long as the proxy does. */
async function openTunnel(proxy: URL, path: string): Promise<{ status: number; socket: Socket }> {
  const credentials = Buffer.from(decodeURIComponent(`${proxy.username}:${proxy.password}`));
  const request = process.getBuiltinModule('node:http').request({
    method: 'CONNECT',
    path,
    headers: {
      host: path,
      ...(proxy.username && { 'proxy-authorization': `Basic ${credentials.toString('base64')}` }),
    },
    createConnection: () =>
      connect({ host: '127.0.0.1', port: Number(proxy.port || 80), noDelay: true, allowHalfOpen: true }),
  });
  const [response, socket] = await once(request.end(), 'connect');
  return { status: response.statusCode, socket: socket.on('error', ignoring("the sandbox's proxy")) };
}
