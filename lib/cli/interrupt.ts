import { constants } from 'node:os';
import { DeviceLeaseError } from '../base/errors.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Runs `work` with a signal that Ctrl-C or `kill` aborts, so that it can leave the registry in order. */
export async function interruptibly<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  const interrupt = (signal: NodeJS.Signals): void => {
    const exitStatus = 128 + constants.signals[signal];
    // A second signal means that the user will not wait for the clean-up. The next command does it.
    if (controller.signal.aborted) process.exit(exitStatus);
    const options = { retryable: true, cause: { exitStatus } };
    controller.abort(
      new DeviceLeaseError('ABORTED', `stopped by ${signal}`, 'Run it again to retry.', options),
    );
  };
  for (const signal of SIGNALS) process.on(signal, interrupt);
  try {
    return await work(controller.signal);
  } finally {
    for (const signal of SIGNALS) process.off(signal, interrupt);
  }
}
