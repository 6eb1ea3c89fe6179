/** The exit code of each kind of failure. */
const EXIT_CODES = { failure: 1, usage: 2, denied: 3, unavailable: 4 } as const;

export type ErrorCode = keyof typeof EXIT_CODES;

/** A failure that a person can act on: `message` says what and where, `hint` what to do. */
export class DroverError extends Error {
  override readonly name = "DroverError";

  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly hint: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }

  get exitCode(): number {
    return EXIT_CODES[this.code];
  }
}

/** The service answered, and refused. Unlike an outage, waiting does not help. */
export class RefusalError extends DroverError {
  constructor(message: string, hint: string, options?: ErrorOptions) {
    super("unavailable", message, hint, options);
  }
}

/** It refused the credentials. */
export class CredentialsError extends RefusalError {}

/** There is no room to write. Waiting does not help: a person must free some space. */
export class DiskFullError extends DroverError {}

export function messageOf(error: unknown): string {
  // A refused connection to a name with several addresses has no message of its own.
  if (error instanceof AggregateError && error.message === "") return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}
