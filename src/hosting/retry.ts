import { type Backoff, backoffMs } from "../backoff.js";
import { type Clock, isoTime } from "../clock.js";
import { DroverError } from "../errors.js";

/** At least one second, and then at least three. */
const BACKOFF: Backoff = { firstMs: 1500, factor: 3, jitter: 1 / 3 };
const TRIES = 3;
const LONGEST_WAIT_MS = 65_000;

/** The service gave no usable answer. If the request was a write, it may have happened all the same. */
export class Outage extends DroverError {
  constructor(service: string, why: string) {
    super("unavailable", `${service} is unavailable: ${why}.`, "Nothing is lost. Run it again later.");
  }
}

export class RateLimit extends Outage {
  constructor(
    service: string,
    readonly until: number,
  ) {
    super(service, `its rate limit holds until ${isoTime(until)}`);
  }
}

/** For `catch`, where a refusal should not stop the epic: logs expire, and a token may lack the right to rerun. */
export function unlessOutage<T>(fallback: T): (error: unknown) => T {
  return (error) => {
    if (error instanceof DroverError && !(error instanceof Outage)) return fallback;
    throw error;
  };
}

export type Retry = <T>(attempt: (isRepeat: boolean) => Promise<T>) => Promise<T>;

/**
 * Rides out a blip or a short rate limit, and leaves a longer outage to the caller. It repeats a whole operation and
 * not a request, so that a create can first look for what its last attempt made.
 */
export function retrying(clock: Clock): Retry {
  let limit: RateLimit | undefined;
  return async (attempt) => {
    for (let tries = 1; ; tries++) {
      // Requests sent during a limit can lengthen it, so it binds every operation of this client.
      const waitMs = limit ? limit.until - clock.now() : 0;
      if (waitMs > LONGEST_WAIT_MS) throw limit;
      if (waitMs > 0) await clock.sleep(waitMs);
      try {
        return await attempt(tries > 1);
      } catch (error) {
        if (error instanceof RateLimit) limit = error;
        if (!(error instanceof Outage) || tries === TRIES) throw error;
        await clock.sleep(backoffMs(BACKOFF, tries, Math.random));
      }
    }
  };
}
