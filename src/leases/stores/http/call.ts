import pLimit from "p-limit";
import type { z } from "zod";
import { type Backoff, backoffMs } from "../../../backoff.js";
import { systemClock } from "../../../clock.js";
import { DroverError } from "../../../errors.js";
import { errorSchema } from "../../service/api.js";
import { batcher } from "./batch.js";
import { CONNECTIONS, type Connection, NO_RESPONSE, type Request, type Response } from "./connection.js";
import type { Upgrader } from "./upgrade.js";

/** With their pauses these take about a second, which rides out a replica's death but does not hide an outage. */
const SENDS = 6;
const AFTER_FAILURE: Backoff = { firstMs: 60, jitter: 2 / 3 };
const WHILE_THROTTLED: Backoff = { firstMs: 1500, factor: 1, jitter: 2 / 3 };

/** `requestOf` is called for each send: a signature is good only once. */
type Call = <T>(requestOf: () => Request, answer: z.ZodType<T>) => Promise<T>;

/** Settles an unknown outcome by sending the same request again, by plain HTTP, until `timeoutMs` has passed. */
export function caller(connection: Connection, upgrader: Upgrader, name: string, timeoutMs: number): Call {
  // Calls wait here, not in the pool, where each that timed out would cost a connection and deepen the overload.
  const limit = pLimit(CONNECTIONS);
  // The first send leaves time for another, in case only its reply is lost.
  const firstWaitMs = Math.ceil(timeoutMs / 2);
  const sendFirst = batcher(connection, upgrader, firstWaitMs);

  async function settle<T>(requestOf: () => Request, answer: z.ZodType<T>, deadline: number): Promise<T> {
    if (systemClock.monotonic() + firstWaitMs > deadline) {
      const message = `Requests for ${name} are piling up in this process, and this one was not sent.`;
      throw new DroverError("unavailable", message, "Check the service's health, or send fewer at once.");
    }
    let response = await sendFirst(requestOf());
    for (let failures = 0; ; ) {
      const isThrottled = response.status === 429;
      if (!isThrottled && response.status < 500) return answerIn(response, answer, name);
      if (!isThrottled) failures++;
      const pauseMs = backoffMs(isThrottled ? WHILE_THROTTLED : AFTER_FAILURE, failures, Math.random);
      const waitMs = Math.floor(deadline - systemClock.monotonic() - pauseMs);
      if (failures === SENDS || waitMs <= 0) throw errorIn(response, name);
      await systemClock.sleep(pauseMs);
      response = await connection.send(requestOf(), waitMs);
    }
  }

  return (requestOf, answer) => {
    const deadline = systemClock.monotonic() + timeoutMs;
    return limit(() => settle(requestOf, answer, deadline));
  };
}

function answerIn<T>(response: Response, schema: z.ZodType<T>, name: string): T {
  const parsed = schema.safeParse(response.body);
  if (parsed.success) return parsed.data;
  throw errorIn(response, name);
}

function errorIn(response: Response, name: string): DroverError {
  if (response.status === NO_RESPONSE) {
    const hint = "Check that `drover serve` is running there, then send the same request again.";
    return new DroverError("unavailable", `Cannot reach the lease service at ${name}: ${response.body}.`, hint);
  }
  const error = errorSchema.safeParse(response.body).data?.error;
  if (!error) {
    const message = `${name} did not answer as a lease service of this version does (HTTP ${response.status}).`;
    return new DroverError("unavailable", message, "Check the address, and that Drover is up to date.");
  }
  const isOurFault = response.status === 400 || response.status === 413;
  return new DroverError(isOurFault ? "usage" : "unavailable", `${name}: ${error.message}`, error.hint);
}
