const EXIT_STATUS = {
  NOT_FOUND: 1,
  AMBIGUOUS: 1,
  TIMEOUT: 1,
  ACTION_FAILED: 1,
  USAGE: 2,
  DEVICE_IN_USE: 120,
  DEVICE_NOT_FOUND: 121,
  TOOL_NOT_FOUND: 121,
  APP_NOT_FOUND: 121,
  UNSUPPORTED_CAPABILITY: 121,
  REFUSED: 122,
  LEASE_NOT_HELD: 123,
  LEASE_LOST: 123,
  REGISTRY_FAILED: 125,
  ACCESS_DENIED: 125,
  TOOL_FAILED: 125,
  BOOT_FAILED: 125,
  DUMP_FAILED: 125,
  PROVIDER_FAILED: 125,
  DOWNLOAD_FAILED: 125,
  STILL_DRAINING: 125,
  ABORTED: 125,
  INTERNAL: 125,
  COMMAND_NOT_RUNNABLE: 126,
  COMMAND_NOT_FOUND: 127,
} as const;

export type ErrorCode = keyof typeof EXIT_STATUS;

/** Every fault that this package reports. */
export class DeviceLeaseError extends Error {
  override readonly name: string = 'DeviceLeaseError';
  readonly code: ErrorCode;
  /** What to do next. */
  readonly hint: string;
  /** Whether the same call may succeed later with nothing changed by the caller. */
  readonly retryable: boolean;

  constructor(
    code: ErrorCode,
    message: string,
    hint: string,
    options: { retryable?: boolean; cause?: unknown } = {},
  ) {
    super(message, options.cause === undefined ? undefined : { cause: options.cause });
    this.code = code;
    this.hint = hint;
    this.retryable = options.retryable ?? false;
  }

  get exitStatus(): number {
    return EXIT_STATUS[this.code];
  }

  toJSON(): { code: ErrorCode; message: string; hint: string; retryable: boolean } {
    return { code: this.code, message: this.message, hint: this.hint, retryable: this.retryable };
  }
}

export function usageError(message: string, hint: string): DeviceLeaseError {
  return new DeviceLeaseError('USAGE', message, hint);
}

export function unsupported(message: string, hint: string): DeviceLeaseError {
  return new DeviceLeaseError('UNSUPPORTED_CAPABILITY', message, hint);
}

export function hasCode(error: unknown, ...codes: ErrorCode[]): error is DeviceLeaseError {
  return error instanceof DeviceLeaseError && codes.includes(error.code);
}

/** The operating system's name for a failure, such as `ENOENT`. */
export function errnoOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

export function isDenial(error: unknown): boolean {
  return errnoOf(error) === 'EPERM' || errnoOf(error) === 'EACCES';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Anything that reaches here uncoded is a bug of ours, and says so. */
export function normalizeError(error: unknown): DeviceLeaseError {
  if (error instanceof DeviceLeaseError) return error;
  return new DeviceLeaseError(
    'INTERNAL',
    messageOf(error),
    'This is a bug in device-lease. Please report it.',
    {
      cause: error,
    },
  );
}

/** The error for an aborted signal: its reason when that is one of ours, such as a lost lease. */
export function abortError(signal: AbortSignal): DeviceLeaseError {
  if (signal.reason instanceof DeviceLeaseError) return signal.reason;
  return new DeviceLeaseError('ABORTED', 'the call was aborted', 'Call again to retry.', {
    retryable: true,
    cause: signal.reason,
  });
}

export function throwIfAborted(signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw abortError(signal);
}
