/** One request through the lease's socket, from the side of a container or a sandbox. */
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { resolve } from 'node:path';
import type { Call } from '../../access/call.js';
import {
  MAX_TRANSFER_BYTES,
  MAX_TRANSFER_FILES,
  receiveFiles,
  type SentFile,
  sendFiles,
} from '../../access/sockets/files.js';
import { BadFrame, jsonIn, receiveFrame, type SocketFrame, sendFrame } from '../../access/sockets/frames.js';
import { connectFromSandbox, isSandboxRoute } from '../../access/sockets/sandbox-route.js';
import { ignoring } from '../../base/debug.js';
import {
  DeviceLeaseError,
  errnoOf,
  interruptionOf,
  isDenial,
  messageOf,
  throwIfAborted,
  usageError,
} from '../../base/errors.js';
import { ownVersion } from '../../base/programs.js';
import { ConnectionClosed } from '../../drivers/android/adb/wire.js';
import { PASSED_VARIABLES, SERVE_AGAIN, type SocketAnswer, type SocketRequest } from './messages.js';

const MAX_ANSWER_BYTES = 2 ** 28;
/** A keeper says at once that it has the request. */
const ACCEPT_MS = 15_000;

export interface SocketExchange extends Pick<SocketRequest, 'name' | 'input' | 'isCheck' | 'pidNamespace'> {
  files?: SentFile[];
  /** Where the files that come back are put. */
  folder?: string;
  onItem?(item: unknown): void;
}

type SocketCall = Pick<Call, 'env' | 'cwd' | 'signal' | 'notify' | 'caller'>;

function socketPathOf({ env, cwd }: Pick<Call, 'env' | 'cwd'>): string {
  return resolve(cwd, env.MOBILE_DEVICE_SOCKET ?? '');
}

export async function askThroughSocket(exchange: SocketExchange, call: SocketCall): Promise<unknown> {
  const { signal } = call;
  const { name, input, isCheck, pidNamespace, onItem, files = [] } = exchange;
  validateSize(files);
  const path = socketPathOf(call);
  const isSandbox = isSandboxRoute(call.env);
  const socket = await (isSandbox ? connectFromSandbox(call.env) : connectTo(path));
  const patience = setTimeout(() => socket.destroy(), ACCEPT_MS);
  let hasBegun = false;
  const stop = (): unknown =>
    hasBegun
      ? sendFrame(socket, 'signal', interruptionOf(signal.reason)?.signal ?? 'SIGTERM')
      : socket.destroy();
  signal.addEventListener('abort', stop);
  const next = async (): Promise<SocketFrame> => {
    for (;;) {
      const frame = await receiveFrame(socket, MAX_ANSWER_BYTES);
      if (frame.kind === 'notice') call.notify(jsonIn<string>(frame).split('\n'));
      else if (frame.kind === 'item') onItem?.(jsonIn(frame));
      else if (frame.kind === 'answer') throwIfFailed(jsonIn(frame), signal);
      if (frame.kind !== 'notice' && frame.kind !== 'item') return frame;
    }
  };
  try {
    throwIfAborted(signal);
    const request: SocketRequest = {
      version: ownVersion(),
      name,
      input,
      env: passedVariables(call),
      isStreamed: Boolean(onItem),
      isCheck,
      pidNamespace,
    };
    void sendFrame(socket, 'request', request);
    jsonIn(await next(), 'accepted');
    clearTimeout(patience);
    // The keeper does nothing before the end of the files, so one that wakes after we have given up does not act.
    await sendFiles(socket, files);
    hasBegun = true;
    const { result } = jsonIn<SocketAnswer>(await next(), 'answer');
    if (exchange.folder) await receiveFiles(next, exchange.folder);
    return result;
  } catch (error) {
    if (!(error instanceof ConnectionClosed || error instanceof BadFrame || error === socket.errored))
      throw error;
    throwIfAborted(signal);
    throw new DeviceLeaseError(
      'TOOL_FAILED',
      `the keeper behind ${path} ${hasBegun ? 'ended in the middle of this command' : 'does not answer'}`,
      `${hasBegun ? 'It may have been done in part. Look before you retry.' : 'Nothing was done.'} ${isSandbox ? 'Try again.' : SERVE_AGAIN}`,
    );
  } finally {
    clearTimeout(patience);
    signal.removeEventListener('abort', stop);
    socket.destroy();
  }
}

function validateSize(files: SentFile[]): void {
  const bytes = files.reduce((sum, { size }) => sum + size, 0);
  if (bytes > MAX_TRANSFER_BYTES || files.length > MAX_TRANSFER_FILES)
    throw usageError(
      `the socket takes at most ${MAX_TRANSFER_BYTES / 2 ** 20} MB, in ${MAX_TRANSFER_FILES} files`,
      'Run this command on the host.',
    );
}

async function connectTo(path: string): Promise<Socket> {
  const socket = connect(path).on('error', ignoring("the lease's socket"));
  try {
    await once(socket, 'connect');
    return socket;
  } catch (error) {
    if (isDenial(error))
      throw new DeviceLeaseError(
        'ACCESS_DENIED',
        `this process may not connect to ${path}`,
        'The socket is for the user who acquired the lease. Run as that user id, and allow Unix sockets in a sandbox.',
      );
    const isAbsent = ['ENOENT', 'ECONNREFUSED'].includes(errnoOf(error) ?? '');
    throw new DeviceLeaseError(
      isAbsent ? 'LEASE_NOT_HELD' : 'TOOL_FAILED',
      `no lease is served at ${path}${isAbsent ? '' : `: ${messageOf(error)}`}`,
      `${SERVE_AGAIN} Share the socket's folder, and not the socket alone.`,
    );
  }
}

function passedVariables({ env, caller }: SocketCall): SocketRequest['env'] {
  const secrets = Object.entries(caller.secrets ?? {}).map(([name, value]): [string, string] => [
    `MOBILE_SECRET_${name.toUpperCase().replaceAll('-', '_')}`,
    value,
  ]);
  return Object.fromEntries(
    [...Object.entries(env), ...secrets].filter(([name]) => PASSED_VARIABLES.test(name)),
  );
}

function throwIfFailed({ error }: SocketAnswer, signal: AbortSignal): void {
  if (!error) return;
  const { code, message, hint, retryable } = error;
  // The cause gives a command the exit status of the signal that stopped it.
  const cause = code === 'ABORTED' ? interruptionOf(signal.reason) : undefined;
  throw new DeviceLeaseError(code, message.split('\n'), hint.split('\n'), { retryable, cause });
}
