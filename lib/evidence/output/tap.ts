/** Stands between a command and the wrapper's own standard output and error, to see what passes. */

import { execFile } from 'node:child_process';
import { fstatSync } from 'node:fs';
import { join } from 'node:path';
import { isatty } from 'node:tty';
import { promisify } from 'node:util';
import type { OutputDescriptors } from '../../access/launch.js';
import { type DeviceLeaseError, messageOf, writeFailure } from '../../base/errors.js';
import { inScratchFolder } from '../../base/files.js';
import type { Environment } from '../../base/programs.js';
import type { OutputLog, OutputStream } from './log.js';
import { Relay } from './relay.js';
import { type OutputTerminal, openTerminal } from './terminal.js';

const STREAMS = {
  stdout: { descriptor: 1, title: 'standard output' },
  stderr: { descriptor: 2, title: 'standard error' },
};

export interface OutputTap {
  descriptors: OutputDescriptors;
  /** Why some of the output cannot be seen. That part goes straight to its destination. */
  fault?: string;
  /** Call it when the command has ended. Resolves when its output has arrived, to an error if some was lost. */
  end(patience: AbortSignal): Promise<DeviceLeaseError | undefined>;
}

/** Never throws. */
export async function tapOutput(log: OutputLog, { PATH }: Environment): Promise<OutputTap> {
  const env = { PATH: `/usr/bin:/bin:${PATH ?? ''}`, LC_ALL: 'C' };
  const descriptors = { stdout: 1, stderr: 2 };
  const taps: { stream: OutputStream; relay: Relay; terminal?: OutputTerminal }[] = [];
  const open = async (folder: string): Promise<void> => {
    // Two streams that go to one place share a pipe, which keeps their order.
    const [out, err] = [fstatSync(1, { bigint: true }), fstatSync(2, { bigint: true })];
    const isShared = out.ino !== 0n && out.ino === err.ino && out.dev === err.dev;
    await promisify(execFile)('mkfifo', ['stdout', 'stderr', 'idle'], { cwd: folder, env });
    for (const stream of isShared ? (['stdout'] as const) : (['stdout', 'stderr'] as const)) {
      const { descriptor } = STREAMS[stream];
      const relay = new Relay(join(folder, stream), descriptor, env, (data) => log.add(data, stream));
      const tap: (typeof taps)[number] = { stream, relay };
      taps.push(tap);
      if (isatty(descriptor))
        tap.terminal = await openTerminal(process[stream], relay.input, join(folder, 'idle'), env);
      descriptors[stream] = (tap.terminal ?? relay).input;
    }
    if (isShared) descriptors.stderr = descriptors.stdout;
  };
  const fault = await inScratchFolder(open).then(() => undefined, messageOf);
  return {
    descriptors,
    fault,
    async end(patience) {
      const faults = taps.map(async ({ stream, relay, terminal }) => {
        await terminal?.close(patience);
        const reason = await relay.end(patience);
        return reason ? writeFailure(STREAMS[stream].title, new Error(reason)) : undefined;
      });
      return (await Promise.all(faults)).find(Boolean);
    },
  };
}
