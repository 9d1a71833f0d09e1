/** What a command and the keeper say to each other through a lease's socket. */
import type { Refusal } from '../../base/errors.js';
import type { VerbName } from '../catalogue.js';

export interface SocketRequest {
  /** Both sides must be of one version, since a verb's input and result are theirs alone. */
  version: string;
  /** Without a name, it asks for the platform of the device that `input` selects. */
  name?: VerbName;
  /** A field that names a file has its name among the files that are sent, or that come back. */
  input: Record<string, unknown>;
  /** Of the caller's environment, only `PASSED_VARIABLES`. */
  env: Record<string, string | undefined>;
  /** Whether the caller takes the verb's stream as it comes. */
  isStreamed?: boolean;
  /** Asks only which devices the lease has. */
  isCheck?: boolean;
  /** Asks only whether the socket's session has started the sandbox that has this namespace. */
  pidNamespace?: string;
}

export interface SocketAnswer {
  result?: unknown;
  error?: Refusal;
}

/** No other variable is taken, since many choose a program or a file of the host. */
export const PASSED_VARIABLES: RegExp = /^(MOBILE_SECRET_\w+|MOBILE_DEVICE_(BACKEND|EVENT_LINK))$/;

export const SERVE_AGAIN = 'On the host, device-lease acquire --socket PATH serves a lease there.';
