/** Runs a verb through `MOBILE_DEVICE_SOCKET`. Its files are read and written here, and only their content travels. */
import { createReadStream, existsSync, readFileSync } from 'node:fs';
import { basename, extname, join, resolve } from 'node:path';
import type { Call } from '../../access/call.js';
import { filesUnder } from '../../access/sockets/files.js';
import { isSandboxRoute } from '../../access/sockets/sandbox-route.js';
import { withFiles } from '../../apps/builds/sources.js';
import { destinationOf, saveWhole, sizeToPut } from '../../apps/files.js';
import { expandLink } from '../../apps/links.js';
import type { Platform } from '../../base/device.js';
import { inScratchFolder, readUserFile, validateWritable, writeUserFile } from '../../base/files.js';
import { MAX_FLOW_BYTES } from '../../flows/read.js';
import { openRecording, parseRecordedLine } from '../../flows/recording.js';
import { stepLines } from '../../flows/step.js';
import { commandOf, type VerbName } from '../catalogue.js';
import { pastTime } from '../values.js';
import type { Verb } from '../verb.js';
import { askThroughSocket, type SocketExchange } from './exchange.js';
import {
  notThroughSocket,
  READS,
  SESSION_VERBS,
  validateOffered,
  validateSessionVerb,
  WRITES,
} from './offers.js';

type Given = Record<string, unknown>;
type Ask = (exchange: Omit<SocketExchange, 'name'>) => Promise<Given>;
type WithFiles = (given: Given, ask: Ask, call: Call) => Promise<unknown>;

/** `given` has been checked, and is as the caller wrote it. */
export async function runThroughSocket(
  name: VerbName,
  verb: Verb,
  given: Given,
  call: Call,
): Promise<unknown> {
  const streamField = String(verb.stream?.field);
  const { [streamField]: onItem, ...input } = Object.fromEntries(
    Object.entries(given).filter(([, value]) => value !== null),
  );
  if (isSandboxRoute(call.env)) {
    if (verb.isWrapper)
      throw notThroughSocket(
        commandOf(name) ?? name,
        "In this sandbox adb reaches only the session's device, so acquire one, and run the command with no wrapper.",
      );
    if (name in SESSION_VERBS) return runForSession(name, input, call);
  }
  const fileField = READS[name] ?? WRITES[name];
  // A download is made on this side, so it may go to a private address.
  const others = [
    'platform',
    'device',
    fileField ?? 'record',
    name === 'install' ? 'allowPrivate' : undefined,
  ];
  validateOffered(name, input, others, call.caller.spell);
  // A date is meant in this side's time zone.
  if (/^\s*\d{4}-/.test(String(input.since)))
    input.since = new Date(pastTime(input.since, 'since')(0)).toISOString();
  const ask: Ask = (exchange) =>
    askThroughSocket(
      { ...exchange, name, onItem: onItem as SocketExchange['onItem'] },
      call,
    ) as Promise<Given>;
  if (input.record !== undefined && verb.needs !== 'device') throw notThroughSocket('--record');
  const run = input.record === undefined ? WITH_FILES[name] : recorded;
  return run ? run(input, ask, call) : ask({ input });
}

async function runForSession(name: VerbName, input: Given, call: Call): Promise<unknown> {
  if (name === 'acquire' && !call.isCommand)
    throw notThroughSocket(
      "the client's acquire",
      'Run device-lease acquire, and let the program use that lease.',
    );
  validateSessionVerb(name, input);
  const result = await askThroughSocket({ name, input }, call);
  return name === 'acquire' ? { heldOutside: result } : result;
}

const recorded: WithFiles = async (input, ask, { cwd }) => {
  const file = String(input.record);
  const recording = openRecording(resolve(cwd, file));
  return inScratchFolder(async (folder) => {
    const result = await ask({ input: { ...input, record: basename(file) }, folder });
    const path = join(folder, basename(file));
    for (const { content } of stepLines(existsSync(path) ? readFileSync(path, 'utf8') : ''))
      recording.append(content);
    return result;
  }).finally(() => recording.close());
};

const install: WithFiles = async ({ source, platform, device, grant, downgrade, ...options }, ask, call) => {
  const which = { platform, device };
  const leased = (await askThroughSocket({ input: which }, call)) as { platform: Platform };
  const sources = ([source].flat() as string[]).map((each) =>
    each.includes('://') ? expandLink(each, call.secrets).text : each,
  );
  const access = { device: leased, signal: call.signal };
  return withFiles(sources, options, { ...call, access }, async (paths, artifact) => {
    const names = paths.map((path, index) => `${index}/${basename(path)}`);
    const files = paths.flatMap((path, index) => filesUnder(path, names[index] as string));
    const result = await ask({ input: { ...which, grant, downgrade, source: names }, files });
    return { ...result, ...(artifact && { artifact }) };
  });
};

const putFile: WithFiles = (input, ask, { cwd }) => {
  const path = resolve(cwd, String(input.file));
  sizeToPut(path, String(input.file));
  return ask({ input: { ...input, file: basename(path) }, files: filesUnder(path, basename(path)) });
};

const screenshot: WithFiles = (input, ask, { cwd }) => {
  const file = input.path as string | undefined;
  const path = file && file !== '-' ? validateWritable(resolve(cwd, file), { makesFolder: true }) : undefined;
  return inScratchFolder(async (folder) => {
    const shot = await ask({ input: { ...input, path: 'screen.png' }, folder });
    const png = readFileSync(join(folder, 'screen.png'));
    if (path) writeUserFile(path, png);
    return { ...shot, png, path };
  });
};

const fetchFile: WithFiles = (input, ask, { cwd }) => {
  const path = destinationOf(cwd, String(input.file ?? '.'), String(input.devicePath));
  return inScratchFolder(async (folder) => {
    await ask({ input: { ...input, file: 'fetched' }, folder });
    return { path, bytes: await copyWhole(join(folder, 'fetched'), path) };
  });
};

const record: WithFiles = (input, ask, { cwd }) => {
  const path = validateWritable(resolve(cwd, String(input.file)));
  const [extension, replaces] = [extname(path), existsSync(path)];
  return inScratchFolder(async (folder) => {
    const video = await ask({ input: { ...input, file: basename(path) }, folder });
    const parts: string[] = [];
    for (const part of video.parts as string[]) {
      let stem =
        path.slice(0, path.length - extension.length) + (parts.length ? `.part${parts.length + 1}` : '');
      while (!replaces && existsSync(stem + extension)) stem += '_';
      await copyWhole(join(folder, basename(part)), stem + extension);
      parts.push(stem + extension);
    }
    return { ...video, path, parts };
  });
};

function copyWhole(from: string, to: string): Promise<number> {
  return saveWhole(to, async (write) => {
    for await (const chunk of createReadStream(from)) write(chunk);
  });
}

function textOf(file: string, { cwd }: Call): string {
  return readUserFile(file === '-' ? file : resolve(cwd, file), MAX_FLOW_BYTES);
}

const flow: WithFiles = ({ file, ...input }, ask, call) =>
  ask({ input: file === undefined ? input : { ...input, text: textOf(String(file), call) } });

const replay: WithFiles = (input, ask, call) => {
  if (typeof input.replay !== 'string') return ask({ input });
  const steps = Array.from(stepLines(textOf(input.replay, call)), ({ content }) =>
    parseRecordedLine(content),
  );
  return ask({ input: { ...input, replay: steps } });
};

const WITH_FILES: { [Name in VerbName]?: WithFiles } = {
  install,
  putFile,
  screenshot,
  fetchFile,
  record,
  flow,
  replay,
};
