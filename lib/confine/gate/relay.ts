import { once } from 'node:events';
import type { Socket } from 'node:net';
import { selectRequest, type Transport } from '../../drivers/android/adb/server.js';
import { fail, frame } from '../../drivers/android/adb/wire.js';
import type { GateTarget } from './target.js';

const BUFFER_BYTES = 2 ** 20;

/**
 * Opens a service on the device and joins the client to it, with back-pressure both ways. Nothing goes to the
 * device on an old confirmation: a wrapper that wakes from a freeze may hold input for a device that is now
 * somebody else's. The run also records that it has a stream open, because a command on the device lives as long as
 * its stream, which a frozen wrapper would keep open.
 */
export function relay(
  client: Socket,
  target: GateTarget,
  device: Transport,
  service: string,
  beforeEnd?: () => Promise<void>,
): void {
  const { server } = target;
  const { heartbeat } = target.run;
  let status = '';
  let isOpen = false;
  // One large buffer, used again and again, halves the cost of a download against a stream's many small ones.
  const buffer = Buffer.allocUnsafeSlow(BUFFER_BYTES);
  const upstream = server.connect({ buffer, callback: (length) => fromDevice(buffer.subarray(0, length)) });

  /** Returns false to pause reading, until the client has taken all that is in the buffer. */
  function fromDevice(data: Buffer): boolean {
    if (status.length < 4) {
      const taken = 4 - status.length;
      status += data.toString('latin1', 0, taken);
      if (status === 'OKAY') upload().catch(giveUp);
      else if (status.length === 4) {
        target.noteAway('adb did not find it');
        client.write(status);
      }
      return data.length <= taken || fromDevice(data.subarray(taken));
    }
    client.write(data, () => client.writableLength === 0 && upstream.resume());
    return client.writableLength === 0;
  }

  /** Once the service is open, the client would take a message for the device's output. */
  function giveUp(error: Error): void {
    if (isOpen) client.destroy(error);
    else {
      target.noteAway(error.message);
      client.end(fail(`device-lease: ${error.message}`)).resume();
    }
    upstream.destroy();
  }

  async function upload(): Promise<void> {
    await server.validateTransport(device);
    await heartbeat.ensureFresh();
    upstream.write(frame(Buffer.from(service, 'latin1')));
    isOpen = true;
    for await (const data of client.iterator({ destroyOnReturn: false })) {
      if (!heartbeat.isFresh) await heartbeat.ensureFresh();
      upstream.write(data as Buffer);
      if (upstream.writableLength > BUFFER_BYTES) await once(upstream, 'drain');
    }
    upstream.end();
  }

  upstream.write(frame(selectRequest(device)));
  upstream.on('error', giveUp);
  // Once all that the device sent is delivered, a client that keeps writing must learn that nobody listens.
  const end = (): void => client.destroySoon();
  upstream.on('end', () => (beforeEnd ? beforeEnd().then(end) : end()));
  client.on('close', () => upstream.destroy());
}
