import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect } from 'node:net';
import { freePort, listen, splice } from '../../lib/testing/listener.js';
import { until } from './rig.js';
import { scratch } from './scratch.js';

const answers = (port) =>
  new Promise((resolve) => {
    const socket = connect(port, '127.0.0.1', () => socket.write('PING\r\n'));
    socket
      .on('error', () => resolve(false))
      .once('data', (data) => resolve(socket.destroy() && !/LOADING/.test(data)));
  });

/** A real, append-only Redis of the test's own. */
export async function startRedis(t, ...flags) {
  const port = await freePort();
  let server;
  const redis = {
    port,
    url: `redis://127.0.0.1:${port}`,
    async start() {
      const settings = [
        '--port',
        port,
        '--bind',
        '127.0.0.1',
        '--dir',
        folder,
        '--save',
        '',
        '--appendonly',
        'yes',
        '--appendfsync',
        'always',
      ];
      server = spawn('redis-server', [...settings, ...flags].map(String), { stdio: 'ignore' });
      await until('Redis answers', () => answers(port));
    },
    async kill() {
      if (server.kill('SIGKILL')) await once(server, 'exit');
    },
  };
  t.after(() => redis.kill());
  const folder = scratch(t);
  await redis.start();
  return redis;
}

/** A way to Redis that can go silent, as a network does, or lose one answer. */
export async function startProxy(t, port) {
  const pairs = new Set();
  const proxy = { isCut: false, loseAnswerTo: undefined };
  const listener = await listen(0, (client) => {
    if (proxy.isCut) return client.resume();
    const upstream = connect(port, '127.0.0.1');
    pairs.add([client, upstream]);
    splice(client, upstream);
    client.on('data', (data) => {
      if (!proxy.loseAnswerTo?.test(data)) return;
      proxy.loseAnswerTo = undefined;
      upstream
        .unpipe(client)
        .once('data', () => client.destroy())
        .resume();
    });
  });
  t.after(() => listener.close());
  proxy.url = `redis://127.0.0.1:${listener.port}`;
  proxy.cut = () => {
    proxy.isCut = true;
    for (const [client, upstream] of pairs) client.unpipe(upstream) && upstream.unpipe(client);
  };
  return proxy;
}
