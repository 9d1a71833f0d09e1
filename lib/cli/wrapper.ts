import { ownProcess } from '../processes/table.js';
import type { Exit } from '../run/launch.js';

/** A shell ends a loop on Ctrl-C only if its child died of the signal, rather than exiting with 130. */
export function passOn({ status, signal }: Exit): number {
  if (signal === 'SIGINT' && ownProcess().hasTerminal) {
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  }
  return status;
}
