/** Serves the live page on loopback, to whoever has the key in its address. Nothing here logs a request, since each has that key. */
import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { DeviceLeaseError, errnoOf, messageOf, usageError } from '../base/errors.js';
import { builtFile } from '../base/programs.js';
import { STYLE } from '../evidence/style.js';
import type { Context } from '../lease/context.js';
import { Watcher } from './watcher.js';

const HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    ...['script', 'style', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
    "base-uri 'none'",
    "form-action 'none'",
    // An editor's side panel is a frame, and no web page may be one.
    'frame-ancestors vscode-webview: vscode-file:',
    "require-trusted-types-for 'script'",
  ].join('; '),
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
};
/** A web page can point a name of its own at 127.0.0.1, but not send one of these. The port differs behind `ssh -L`. */
const OWN_HOST = /^(127\.0\.0\.1|localhost)(:\d+)?$/i;

type Reply = [status: number, type: string, body: string | Buffer];

const refusal = (status: number, words: string): Reply => [status, 'text/plain; charset=utf-8', `${words}\n`];

/** Resolves once the signal has stopped it. */
export async function serveWatchPage(
  context: Context,
  { port = 0, signal, onListening }: { port?: number; signal: AbortSignal; onListening(url: string): void },
): Promise<void> {
  // A registry that cannot be read is better told now than on an empty page.
  await context.registry.read();
  const key = randomBytes(16).toString('hex');
  const watcher = new Watcher(context, signal);
  const files = pageFiles();

  async function answer({ method, headers, url = '' }: IncomingMessage): Promise<Reply> {
    if (!OWN_HOST.test(headers.host ?? '')) return refusal(403, 'This page is served only as 127.0.0.1.');
    const [, given = '', path, query] = /^\/([\da-f]{32})(\/[^?]*)?(?:\?(.*))?$/.exec(url) ?? [];
    if (given === '' || !timingSafeEqual(Buffer.from(given), Buffer.from(key)))
      return refusal(
        403,
        'Open the whole address that device-lease watch printed. It is new at every start.',
      );
    if (method !== 'GET' && method !== 'HEAD') return refusal(405, 'This page only reads.');
    if (path === undefined) return refusal(404, 'The address ends with a slash. Add it.');
    if (path === '/board') {
      const inView = new URLSearchParams(query).get('view')?.split(' ') ?? [];
      return [200, 'application/json', await watcher.boardFor(inView)];
    }
    const [, id = '', version = ''] = /^\/picture\/(\w+)\/(\w+)$/.exec(path) ?? [];
    const png = watcher.pictures.png(id, version);
    return png ? [200, 'image/png', png] : (files.get(path) ?? refusal(404, 'There is no such thing here.'));
  }

  const server = createServer((request, response) => {
    void answer(request)
      .catch((error: unknown) => refusal(500, messageOf(error)))
      .then(([status, type, body]) =>
        response.writeHead(status, { ...HEADERS, 'content-type': type }).end(body),
      );
  });
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((error: unknown) => {
    if (errnoOf(error) === 'EADDRINUSE')
      throw usageError(`port ${port} is in use`, 'Give another, or leave out --port for a free one.');
    throw new DeviceLeaseError(
      'ACCESS_DENIED',
      `cannot listen on 127.0.0.1: ${messageOf(error)}`,
      'Run this outside any sandbox, and with no --port below 1024.',
    );
  });
  try {
    onListening(`http://127.0.0.1:${(server.address() as AddressInfo).port}/${key}/`);
    if (!signal.aborted) await once(signal, 'abort');
  } finally {
    server.close().closeAllConnections();
  }
}

function pageFiles(): Map<string, Reply> {
  const built = (name: string): string => readFileSync(builtFile(`watch/${name}`), 'utf8');
  return new Map<string, Reply>([
    ['/', [200, 'text/html; charset=utf-8', built('index.html')]],
    ['/main.js', [200, 'text/javascript; charset=utf-8', built('main.js')]],
    ['/page.css', [200, 'text/css; charset=utf-8', STYLE.source + built('page.css')]],
    ['/icon.svg', [200, 'image/svg+xml', built('icon.svg')]],
  ]);
}
