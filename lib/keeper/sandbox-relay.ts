/**
 * Runs inside a sandbox that has a loopback of its own, for as long as one command. It listens at the gate's address, so
 * that the shell's variables are right there too, and passes each client on to the keeper, which judges its requests.
 */
import { closeSync, openSync, writeSync } from 'node:fs';
import type { Socket } from 'node:net';
import { adviceOf, connectFromSandbox, noRouteError } from '../access/sockets/sandbox-route.js';
import { ignoring } from '../base/debug.js';
import { normalizeError } from '../base/errors.js';
import { listenOn } from '../confine/gate/places.js';
import { fail } from '../drivers/android/adb/wire.js';

const SHELL_CHECK_MS = 1000;

/** The shell waits until the output is closed. What is printed before that is what adb says in place of running. */
export async function relayFromSandbox(shellPid: string): Promise<void> {
  const { env } = process;
  const server = await listenOn(Number(env.ANDROID_ADB_SERVER_PORT)).catch(() => {
    writeSync(1, adviceOf(noRouteError(env, 'it forbids ports')));
  });
  // A port that is taken is the keeper's own, in a sandbox that shares the machine's loopback.
  if (!server) return;
  server.on('error', ignoring('accepting a client')).on('connection', passOn);
  closeSync(1);
  // A connection must not get that descriptor, which Node takes for standard output.
  openSync('/dev/null', 'w');
  setInterval(() => {
    try {
      process.kill(Number(shellPid), 0);
    } catch {
      process.exit();
    }
  }, SHELL_CHECK_MS);
}

async function passOn(client: Socket): Promise<void> {
  client.on('error', ignoring('a client of the relay'));
  try {
    const keeper = await connectFromSandbox(process.env);
    if (client.destroyed) return void keeper.destroy();
    client.on('close', () => keeper.destroy());
    keeper.on('error', () => client.destroy()).on('end', () => client.destroySoon());
    client.pipe(keeper).pipe(client);
  } catch (error) {
    client.end(fail(adviceOf(normalizeError(error)))).resume();
  }
}
