import { serveWatchPage } from '../../watch/server.js';
import { option, required } from '../fields.js';
import { callback, port } from '../values.js';
import { hostVerb } from '../verb.js';

export const watch = hostVerb({
  summary: "Serve a local page with every device's screen, its holder and the queue",
  examples: ['device-lease watch', 'device-lease watch --port 7420 --json'],
  input: {
    port: option(port, 'The port on 127.0.0.1 (default: a free one)'),
    onListening: required(callback<{ url: string }>()),
  },
  acts: false,
  isEndless: () => true,
  run: ({ port, onListening }, { context, signal, notify }) =>
    serveWatchPage(context, {
      port,
      signal,
      onListening(url) {
        onListening({ url });
        notify('open that address in a browser on this machine; Ctrl-C stops');
      },
    }),
  stream: { field: 'onListening', text: ({ url }: { url: string }) => url },
});
