/**
 * What may be asked through a lease's socket: what the MCP tools may do, and a few verbs whose files travel through the
 * socket. The keeper runs outside its caller's container, so it checks every request against this, whoever sent it.
 */
import type { Limits } from '../../access/call.js';
import { DeviceLeaseError } from '../../base/errors.js';
import { IN_ANY_STEP, IN_FLOWS, TOOLS } from '../agents/tools.js';
import { commandOf, type VerbName } from '../catalogue.js';
import { flagOf } from '../fields.js';

/** The field with which each of these verbs names the files that it reads, or the one that it writes. */
export const READS: { [Name in VerbName]?: string } = { install: 'source', putFile: 'file' };
export const WRITES: { [Name in VerbName]?: string } = {
  screenshot: 'path',
  fetchFile: 'file',
  record: 'file',
};

const { acquire: _, release: __, status: ___, ...ON_DEVICE } = TOOLS;

/** None of these fields reaches beyond the device. */
const BESIDES: typeof IN_FLOWS = {
  look: ['actions'],
  screenshot: ['interactive', 'maxBytes'],
  logs: ['follow'],
  putFile: ['to', 'app'],
  fetchFile: ['devicePath', 'app'],
  record: ['quality'],
  flow: ['allowCrash'],
};

/** An agent's sandbox may also lease for its own session, with no more options than the agent's tools have. */
export const SESSION_VERBS: { [Name in VerbName]?: string[] } = {
  acquire: [...(TOOLS.acquire?.acquireWhileServing ?? []), 'holder'],
  release: ['platform'],
  status: ['platform'],
  list: ['platform'],
};

export function validateSessionVerb(name: VerbName, input: Record<string, unknown>): void {
  const extra = Object.keys(input).find(
    (key) => input[key] !== undefined && !SESSION_VERBS[name]?.includes(key),
  );
  if (extra)
    throw notThroughSocket(`--${flagOf(extra)}`, 'Leave it out, or run the command outside the sandbox.');
  if (name === 'acquire' && input.holder !== 'owner')
    throw notThroughSocket(
      "a lease of a program's own",
      'Run device-lease acquire, and let the program use that lease.',
    );
}

export function notThroughSocket(
  what: string,
  hint = 'Do that on the host, outside the container or sandbox.',
): DeviceLeaseError {
  return new DeviceLeaseError('REFUSED', `${what} is not offered through MOBILE_DEVICE_SOCKET`, hint);
}

/** `others` are fields that are allowed here besides the verb's own. */
export function validateOffered(
  name: VerbName,
  input: Record<string, unknown>,
  others: (string | undefined)[],
  spell: (field: string) => string = (field) => `--${flagOf(field)}`,
): void {
  const lists = [...Object.values(ON_DEVICE), IN_FLOWS, BESIDES].filter((verbs) =>
    Object.hasOwn(verbs, name),
  );
  if (lists.length === 0) throw notThroughSocket(commandOf(name) ?? name);
  const allowed = [...lists.flatMap((verbs) => verbs[name] as string[]), ...IN_ANY_STEP, ...others];
  const extra = Object.keys(input).find((key) => input[key] !== undefined && !allowed.includes(key));
  if (extra) throw notThroughSocket(spell(extra), 'Leave it out, or run the command on the host.');
}

const BY_ITSELF =
  'The flow runs on the host, which has none of your files. Run that step as a command of its own.';

/** The limits of a flow's steps, and of links. */
export const SOCKET_LIMITS: Limits = {
  validateFile(file) {
    throw notThroughSocket(`reading ${file} in a flow`, BY_ITSELF);
  },
  validateLink(link, { kind }) {
    if (kind === 'simulator' && /^file:/i.test(link))
      throw notThroughSocket("a simulator's file: link, which shows the Mac's own files,");
  },
  validateStep({ name: given, input, spell }) {
    const name = given as VerbName;
    if (READS[name] || WRITES[name] || name === 'replay')
      throw notThroughSocket(`a step with a file, as in ${commandOf(name)},`, BY_ITSELF);
    validateOffered(name, input, [], spell);
  },
};
