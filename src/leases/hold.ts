import { type Clock, systemClock } from "../clock.js";
import { DroverError, messageOf } from "../errors.js";
import type { Acquired, AcquireRequest, Lease, LeaseClient, Released } from "./contract.js";
import { elapsedMs, type Instant, momentOf, trustLeftMs } from "./trust.js";

export interface HeldLease {
  outcome: "granted";
  /** As of the last renewal. */
  readonly lease: Lease;
  key: string;
  /** Aborts, with a `DroverError` as its reason, once the lease is lost or can no longer be trusted. */
  signal: AbortSignal;
  /** Stops renewing, and releases. */
  release(reason?: string): Promise<Released>;
  /** Stops renewing, and leaves the lease to expire. Resolves once no renewal is on its way. */
  stop(): Promise<void>;
}

export type Held = HeldLease | Exclude<Acquired, { outcome: "granted" }>;

/** The store was slow, or the process was asleep, for as long as the lease lasts. */
export class LateGrantError extends DroverError {
  constructor(unit: string) {
    super("unavailable", `The grant of ${unit} came too late to be trusted.`, "Use a longer TTL.");
  }
}

/** Timers stand still while a machine sleeps, so the wall clock is read at least this often. */
const LONGEST_NAP_MS = 10_000;

/** Acquires a lease and renews it every third of its TTL. It keeps the process alive until released, stopped or lost. */
export async function holdLease(
  client: LeaseClient,
  request: AcquireRequest,
  clock: Clock = systemClock,
): Promise<Held> {
  const sent = momentOf(clock);
  const got = await client.acquire(request);
  if (got.outcome !== "granted") return got;

  const { unit, ttlMs } = request;
  const { key } = got;
  const lost = new AbortController();
  const ended = new AbortController();
  let term = { sent, lease: got.lease, remainingMs: got.remainingMs };
  let lastFailure = "no renewal was answered in time";
  let renewal: Promise<void> = Promise.resolve();

  const trustLeft = (): number => trustLeftMs(term.sent, term.remainingMs, clock);

  function lose(why: string): void {
    if (ended.signal.aborted) return;
    ended.abort();
    lost.abort(new DroverError("denied", `The lease on ${unit} was lost: ${why}.`, "Stop the work; acquire it again."));
  }

  /** False if the hold ended first. */
  async function waitOut(leftMs: () => number): Promise<boolean> {
    while (!ended.signal.aborted && leftMs() > 0) {
      await clock.sleep(Math.ceil(Math.min(leftMs(), LONGEST_NAP_MS)), ended.signal);
    }
    return !ended.signal.aborted;
  }

  async function renewOnce(now: Instant): Promise<void> {
    try {
      const answer = await client.renew({ unit, key, ttlMs });
      if (answer.outcome === "renewed") term = { sent: now, lease: answer.lease, remainingMs: answer.remainingMs };
      else lose(answer.outcome === "expired" ? "it expired" : `its renewal was denied (${answer.reason})`);
    } catch (error) {
      lastFailure = `it could not be renewed (${messageOf(error)})`;
    }
  }

  async function keepRenewing(): Promise<void> {
    let tried = sent;
    const pauseMs = (): number =>
      tried === term.sent ? term.remainingMs / 3 : Math.min(term.remainingMs / 12, 30_000);
    while (await waitOut(() => pauseMs() - elapsedMs(tried, clock))) {
      if (trustLeft() <= 0) return lose(lastFailure);
      tried = momentOf(clock);
      renewal = renewOnce(tried);
      await renewal;
    }
  }

  // A grant that was slow to come is confirmed before any work starts on it.
  if (trustLeft() <= 0) await renewOnce(momentOf(clock));
  if (trustLeft() <= 0) throw new LateGrantError(unit);
  // Apart from the renewals, so that one that hangs cannot delay the loss.
  void waitOut(trustLeft).then(() => lose(lastFailure));
  void keepRenewing();

  return {
    outcome: "granted",
    get lease(): Lease {
      return term.lease;
    },
    key,
    signal: lost.signal,
    release(reason?: string): Promise<Released> {
      ended.abort();
      return client.release({ unit, key, reason });
    },
    stop(): Promise<void> {
      ended.abort();
      return renewal;
    },
  };
}
