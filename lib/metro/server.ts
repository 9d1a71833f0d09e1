/** Having a project's Metro on a port: the one that is there, or a new one. */

import { closeSync, openSync, readFileSync } from 'node:fs';
import { stripVTControlCharacters } from 'node:util';
import { isSameProject } from '../acquire/metro/find-app.js';
import { servesAnother } from '../acquire/metro/lead.js';
import { localUrl, type MetroProbe, probe } from '../acquire/metro/probe.js';
import { attempt } from '../base/debug.js';
import { DeviceLeaseError, messageOf, unsupported } from '../base/errors.js';
import { Deadline, formatDuration, until } from '../base/time.js';
import type { Host } from '../drivers/host.js';
import { startDetached } from '../processes/detached.js';
import { isRunning } from '../processes/liveness.js';
import { isSandboxed, ownScope } from '../processes/table.js';
import type { Owner } from '../registry/state.js';
import { commandFor, type Project } from './project.js';
import { clearRecords, liveRecords, type MetroRecord, newLog, saveRecord, stopRecorded } from './records.js';

const POLL_MS = 150;
const SHOWN_LINES = 15;
const OTHER_PORT = 'give another --port';

export interface MetroRequest {
  project: Project;
  owner: Owner;
  port: number;
  publicUrl?: string;
  resetsCache: boolean;
  timeoutMs: number;
  signal: AbortSignal;
}

export interface RunningMetro {
  isNew: boolean;
  /** Absent for one that somebody else started. */
  record?: MetroRecord;
}

export async function ensureMetro(host: Host, request: MetroRequest): Promise<RunningMetro> {
  const { project, port, signal } = request;
  await clearRecords(host.env, port);
  const answer = await probe(localUrl(port), signal);
  const record = liveRecords(host.env).find((each) => each.port === port);
  if (record && record.project.folder !== project.folder)
    throw servesAnother(port, record.project.folder, OTHER_PORT);
  const isOutdated =
    request.resetsCache || (project.kind === 'expo' && record?.publicUrl !== request.publicUrl);
  if (record && isOutdated) await stopRecorded(record);
  else if (record) return awaitAnswer(request, record, false);
  else if (answer.state !== 'absent') {
    validateServes(answer, request, false);
    if (request.resetsCache)
      throw new DeviceLeaseError(
        'REFUSED',
        `the Metro on port ${port} was not started by device-app, so its cache was not reset`,
        'Stop it where it was started, or leave out --reset-cache.',
      );
    return { isNew: false };
  }
  host.notify(`starting ${project.kind === 'expo' ? "Expo's" : "React Native's"} Metro on port ${port}`);
  const started = await launch(host, request);
  return awaitAnswer(request, started, true).catch(async (error: unknown) => {
    // Of two Metros that start at once, one finds the port taken.
    const rival = liveRecords(host.env).find((each) => each.port === port && each.log !== started.log);
    if (rival?.project.folder !== project.folder || isRunning(started.tree)) throw error;
    return awaitAnswer(request, rival, false);
  });
}

async function launch({ env }: Host, request: MetroRequest): Promise<MetroRecord> {
  const { project, owner, port, publicUrl } = request;
  const [program = '', ...args] = commandFor(project, port, request.resetsCache);
  if (isSandboxed())
    throw unsupported(
      'a Metro that is started in this sandbox could never be stopped',
      `Start it outside, and run this again: npx ${project.kind} start --port ${port}`,
    );
  const log = newLog(env, port);
  const output = openSync(log, 'a');
  let record: MetroRecord | undefined;
  const { started } = startDetached([program, ...args], {
    env,
    variables: {
      RCT_METRO_PORT: String(port),
      ...(publicUrl && { EXPO_PACKAGER_PROXY_URL: publicUrl }),
      // Metro serves one checkout, so GitHub's runner may end it with the job.
      RUNNER_TRACKING_ID: env.RUNNER_TRACKING_ID,
    },
    cwd: project.folder,
    output,
    record(tree) {
      record = { project, owner, port, publicUrl, scope: ownScope(), tree, log };
      saveRecord(record);
    },
  });
  closeSync(output);
  await started.catch((error: unknown) => {
    if (record) throw error;
    throw new DeviceLeaseError(
      'TOOL_FAILED',
      `${program} did not start: ${messageOf(error)}`,
      'The machine may be short of processes or memory. Try again.',
    );
  });
  return record as MetroRecord;
}

async function awaitAnswer(
  request: MetroRequest,
  record: MetroRecord,
  isNew: boolean,
): Promise<RunningMetro> {
  const { port, timeoutMs, signal } = request;
  const hasAnswered = async (): Promise<boolean> => {
    const answer = await probe(localUrl(port), signal);
    if (answer.state === 'metro') validateServes(answer, request, true);
    else if (!isRunning(record.tree))
      throw new DeviceLeaseError(
        'TOOL_FAILED',
        [`Metro ended before it answered on port ${port}`, ...endOf(record.log)],
        `All that it printed is in ${record.log}`,
      );
    return answer.state === 'metro';
  };
  if (await until(new Deadline(timeoutMs, signal), hasAnswered, { everyMs: POLL_MS }))
    return { isNew, record };
  throw new DeviceLeaseError(
    'TIMEOUT',
    [`Metro has not answered on port ${port} in ${formatDuration(timeoutMs)}`, ...endOf(record.log)],
    'It is still starting. Run this again to wait for it, or end it with: device-app metro stop',
    { retryable: true },
  );
}

function validateServes({ state, root }: MetroProbe, { project, port }: MetroRequest, isOurs: boolean): void {
  if (state === 'metro' && (root ? isSameProject(root, project.folder) : isOurs)) return;
  if (root) throw servesAnother(port, root, OTHER_PORT);
  const what = {
    metro: 'a Metro that does not say which project it serves',
    silent: 'a program that does not answer',
  };
  throw new DeviceLeaseError(
    'REFUSED',
    `port ${port} is taken by ${what[state as 'metro'] ?? 'a program that is not Metro'}`,
    `Stop it, or give another --port. To see what it is: lsof -i :${port}`,
  );
}

function endOf(log: string): string[] {
  const text = attempt("reading Metro's log", () => readFileSync(log, 'utf8')) ?? '';
  return stripVTControlCharacters(text.slice(-8000))
    .split(/\r?\n/)
    .filter((line) => line.trim() && !/^\s+at /.test(line))
    .slice(-SHOWN_LINES)
    .map((line) => `  ${line}`);
}
