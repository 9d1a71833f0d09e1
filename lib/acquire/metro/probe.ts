/** Asking what listens at an address, and which project it serves. */
import { realpathSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { attempt } from '../../base/debug.js';
import { errnoOf, throwIfAborted } from '../../base/errors.js';
import { eitherSignal } from '../../base/time.js';

/** A Metro that is building a bundle is slow to answer. */
const ANSWER_MS = 15_000;
const RUNNING = 'packager-status:running';

export interface MetroProbe {
  /** `silent` took the connection, or may have, and said nothing. `other` is some other program. */
  state: 'absent' | 'silent' | 'other' | 'metro';
  /** The folder that a Metro says it serves. */
  root?: string;
}

export function localUrl(port: number): string {
  return `http://localhost:${port}`;
}

/** Every wrapped command asks, so this does not use `fetch`, which is slow to load. */
export async function probe(
  url: string,
  signal?: AbortSignal,
  answerMs: number = ANSWER_MS,
): Promise<MetroProbe> {
  const limit = eitherSignal(AbortSignal.timeout(answerMs), signal);
  const { get } = url.startsWith('https:') ? await import('node:https') : await import('node:http');
  try {
    const response = await new Promise<IncomingMessage>((resolve, reject) =>
      get(`${url}/status`, { signal: limit, agent: false }, resolve).on('error', reject),
    );
    let text = '';
    for await (const chunk of response) {
      text += chunk;
      if (text.length > RUNNING.length) break;
    }
    if (text !== RUNNING) return { state: 'other' };
    return { state: 'metro', root: rootOf(response.headers['x-react-native-project-root']?.toString()) };
  } catch (error) {
    throwIfAborted(signal);
    if (limit.aborted) return { state: 'silent' };
    return { state: /^(HPE_|ECONNRESET)/.test(errnoOf(error) ?? '') ? 'other' : 'absent' };
  }
}

/** Newer versions of Metro escape the path as in a URL, and older ones send it as it is. */
function rootOf(header: string | undefined): string | undefined {
  if (!header) return undefined;
  const decoded = attempt("decoding Metro's folder", () => decodeURIComponent(header)) ?? header;
  const real = (path: string): string | undefined =>
    attempt("finding Metro's folder", () => realpathSync.native(path));
  return real(decoded) ?? real(header) ?? decoded;
}
