/** Answers one command that came through a lease's socket. Its verb sees no file but those in a scratch folder of its own. */
import { mkdirSync } from 'node:fs';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import type { LeaseHandle } from '../access/lease-handle.js';
import { holdingInfo } from '../access/lease-info.js';
import { CHUNK_BYTES, filesUnder, placeIn, receiveFiles, sendFiles } from '../access/sockets/files.js';
import { BadFrame, type FrameKind, receiveFrame, sendFrame } from '../access/sockets/frames.js';
import { describeDevice } from '../base/device.js';
import { usageError } from '../base/errors.js';
import { inScratchFolder } from '../base/files.js';
import { type Environment, ownVersion } from '../base/programs.js';
import { anyObject } from '../base/readers.js';
import { Deadline } from '../base/time.js';
import { contextFor } from '../lease/context.js';
import { activeLeases } from '../lease/rules/lifecycle.js';
import { acquiredLeases, isFolder } from '../lease/rules/reach.js';
import { selectLease } from '../lease/rules/select.js';
import { resolveSelector } from '../lease/selection.js';
import { transact } from '../lease/transact.js';
import type { Owner } from '../registry/state.js';
import { loadVerb, VERB_NAMES, type VerbName } from '../verbs/catalogue.js';
import { dispatch } from '../verbs/dispatch.js';
import { flagOf, readInput, WHICH_LEASE } from '../verbs/fields.js';
import { PASSED_VARIABLES, type SocketAnswer, type SocketRequest } from '../verbs/socket/messages.js';
import {
  notThroughSocket,
  READS,
  SESSION_VERBS,
  SOCKET_LIMITS,
  validateOffered,
  validateSessionVerb,
  WRITES,
} from '../verbs/socket/offers.js';
import { inTime, receiveRequest, signalOfCaller } from './callers.js';
import { hasStartedSandbox } from './sandbox-session.js';

/** Each secret is searched for in many spellings, in all that a command prints. */
const MAX_VARIABLES_LENGTH = 2 ** 15;
const FRAME_MS = 10_000;
const UPLOAD_MS = 10 * 60_000;
/** A caller that leaves this much of a log unread is cut off. */
const MAX_UNREAD_BYTES = 2 ** 25;
const UNREAD_MS = 30_000;
/** An upgrade replaces the file under a keeper that still runs the old code. */
const VERSION = ownVersion();

type Given = Record<string, unknown>;

/** A socket serves one lease, or whichever an agent's session holds at the time. */
export type SocketScope = { token: string } | { owner: Owner };

/** Throws what the caller is to be told. */
export async function answerRequest(client: Socket, scope: SocketScope): Promise<void> {
  const { version, name, isStreamed, isCheck, pidNamespace, ...request } = {
    ...(await receiveRequest<SocketRequest>(client)),
  };
  if (typeof version !== 'string') throw new BadFrame('it is malformed');
  if (version !== VERSION)
    throw usageError(
      `the host has device-lease ${VERSION}, and this side has another version`,
      `Install ${VERSION} here.`,
    );
  const given = anyObject(request.input, 'the input');
  const env = { ...environmentWith(anyObject(request.env, 'the variables')), ...variablesOf(scope) };
  if (name !== undefined) validateRequest(name, given, scope);
  await inScratchFolder(async (scratch) => {
    const [sent, made] = [join(scratch, 'sent'), join(scratch, 'made')];
    mkdirSync(made);
    const input = name ? withPathsIn(name, given, sent, made) : given;
    void sendFrame(client, 'accepted');
    await receiveUpload(client, sent, name !== undefined && name in READS);
    const token = 'token' in scope ? scope : {};
    // No verb that leases names a file. In the session's worktree, its lease ends when that folder is deleted.
    const cwd = name && name in SESSION_VERBS && 'owner' in scope ? folderOf(scope.owner) : made;
    const result = name
      ? await runVerb(client, name, { ...input, ...token }, { env, cwd, isStreamed })
      : pidNamespace
        ? 'owner' in scope && hasStartedSandbox(scope.owner, pidNamespace)
        : await (isCheck ? devicesOf(scope, env) : platformOf(scope, given, env));
    // A caller that stops reading must not keep its place and its files for ever.
    client.setTimeout(UNREAD_MS, () => client.destroy());
    const answer: SocketAnswer = { result: asSent(name, result) };
    await sendFrame(client, 'answer', answer);
    await sendFiles(client, filesUnder(made, ''));
  });
}

function asSent(name: VerbName | undefined, result: unknown): unknown {
  // A picture travels as a file.
  if (name === 'screenshot') return { ...(result as object), png: undefined };
  return name === 'acquire' ? holdingInfo(result as LeaseHandle) : result;
}

/** The keeper's own variables are those of whichever command started it, so all that choose a lease are replaced. */
function variablesOf(scope: SocketScope): Environment {
  if ('token' in scope) return {};
  const { id, name, agent } = scope.owner;
  return {
    ...{ MOBILE_DEVICE_OWNER: id, MOBILE_DEVICE_AS: name, MOBILE_DEVICE_AGENT: agent },
    ...{
      MOBILE_DEVICE_TOKEN: undefined,
      MOBILE_DEVICE_PLATFORM: undefined,
      MOBILE_DEVICE_PROFILE: undefined,
    },
  };
}

function folderOf(owner: Owner): string {
  return isFolder(owner) ? owner.id.slice(owner.id.indexOf('/')) : '/';
}

function validateRequest(name: VerbName, given: Given, scope: SocketScope): void {
  if (!VERB_NAMES.includes(name)) throw new BadFrame('it names no command');
  if ('owner' in scope && name in SESSION_VERBS) return validateSessionVerb(name, given);
  validateOffered(name, given, ['platform', 'device', READS[name] ?? WRITES[name] ?? 'record']);
  if ((name === 'flow' && 'file' in given) || (name === 'replay' && !Array.isArray(given.replay)))
    throw notThroughSocket('a file of the host');
}

function environmentWith(given: Given): Environment {
  const passed = Object.entries(given).filter(
    ([name, value]) => PASSED_VARIABLES.test(name) && typeof value === 'string',
  );
  if (passed.flat().join('').length > MAX_VARIABLES_LENGTH)
    throw new BadFrame(`its secrets are longer than ${MAX_VARIABLES_LENGTH} characters`);
  // The keeper has the variables of whichever shell started it, and that shell's choices are not this caller's.
  const own = Object.entries(process.env).filter(([name]) => !PASSED_VARIABLES.test(name));
  return { ...(Object.fromEntries([...own, ...passed]) as Environment), MOBILE_DEVICE_SOCKET: undefined };
}

/** Every name of a file becomes a path in the scratch folder, so none can be a URL or a file of the host. */
function withPathsIn(name: VerbName, given: Given, sent: string, made: string): Given {
  const [reads, writes] = [READS[name], WRITES[name] ?? (given.record === undefined ? undefined : 'record')];
  if (!reads) return writes ? { ...given, [writes]: placeIn(made, given[writes]) } : given;
  const names = given[reads];
  return {
    ...given,
    [reads]: Array.isArray(names) ? names.map((each) => placeIn(sent, each)) : placeIn(sent, names),
  };
}

function receiveUpload(client: Socket, folder: string, takesFiles: boolean): Promise<void> {
  const deadline = new Deadline(UPLOAD_MS);
  return receiveFiles(async () => {
    if (deadline.hasPassed) throw new BadFrame('its files took too long');
    const frame = await inTime(FRAME_MS, receiveFrame(client, CHUNK_BYTES));
    if (!takesFiles && frame.kind !== 'filesEnd') throw new BadFrame('its command takes no files');
    return frame;
  }, folder);
}

async function runVerb(
  client: Socket,
  name: VerbName,
  input: Given,
  { env, cwd, isStreamed }: { env: Environment; cwd: string; isStreamed?: boolean },
): Promise<unknown> {
  const { stream, input: fields } = await loadVerb(name);
  const sending =
    (kind: FrameKind) =>
    (content: unknown): void => {
      if (client.writableLength > MAX_UNREAD_BYTES) client.destroy();
      else void sendFrame(client, kind, content);
    };
  if (input.follow && !isStreamed) throw new BadFrame('it follows a log that nobody reads');
  return dispatch(
    name,
    { ...input, ...(stream && isStreamed && { [stream.field]: sending('item') }) } as never,
    {
      env,
      cwd,
      signal: signalOfCaller(client),
      onNotice: sending('notice'),
      spell: (field) => (fields[field]?.operand ? `the ${field}` : `--${flagOf(field, fields[field])}`),
      limits: SOCKET_LIMITS,
      staysWarm: true,
      handOverSignals() {},
    },
  );
}

/** The caller needs this to choose what to take from an archive. */
function platformOf(scope: SocketScope, given: Given, env: Environment): Promise<{ platform: string }> {
  const which = readInput({ platform: WHICH_LEASE.platform, device: WHICH_LEASE.device }, given);
  const context = contextFor(env, '/');
  const selector = 'token' in scope ? { ...which, ...scope } : resolveSelector(context, which);
  return transact(context.registry, (transaction) => ({
    platform: selectLease(transaction, selector).device.platform,
  }));
}

function devicesOf(scope: SocketScope, env: Environment): Promise<string[]> {
  return transact(contextFor(env, '/').registry, ({ state }) =>
    ('token' in scope
      ? activeLeases(state, scope.token, 'LEASE_NOT_HELD')
      : acquiredLeases(state, scope.owner)
    ).map(({ device }) => describeDevice(device)),
  );
}
