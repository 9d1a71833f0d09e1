/** The process behind every stand-in program. The lab does the work, so that tests can see and steer it. */
import { connect } from 'node:net';
import { basename } from 'node:path';
import { CLOSE_STDIN, EXIT, packet, readPackets, SIGNAL, START, STDIN, STDOUT } from './packets.js';

async function relay(socketPath: string, program: string, args: string[]): Promise<void> {
  const socket = connect(socketPath).on('error', () => {});
  const { env, pid } = process;
  socket.write(
    packet(START, JSON.stringify({ name: basename(program), args, env, cwd: process.cwd(), pid })),
  );
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => socket.write(packet(SIGNAL, signal)));
  process.exitCode = 70;
  for await (const [id, data] of readPackets(socket)) {
    if (id === EXIT) process.exit(data.readUInt8(0));
    if (id === STDIN) {
      process.stdin.on('data', (chunk: Buffer) => socket.write(packet(STDIN, chunk)));
      process.stdin.on('end', () => socket.write(packet(CLOSE_STDIN)));
    } else
      await new Promise((resolve) => (id === STDOUT ? process.stdout : process.stderr).write(data, resolve));
  }
  process.exit();
}

const [program = '', ...args] = process.argv.slice(2);
void relay(process.env.STAND_IN_SOCKET ?? '', program, args);
