import { z } from "zod";
import type { Clock } from "../../clock.js";
import { CredentialsError, DroverError, messageOf } from "../../errors.js";
import type { Operation, Variables } from "../../hosting/graphql.js";
import { exchange } from "../../hosting/http.js";
import { keyIn } from "../../hosting/key.js";
import { parseReply } from "../../hosting/reply.js";
import { Outage, RateLimit, type Retry, retrying } from "../../hosting/retry.js";

const KEY_HINT = "Set LINEAR_API_KEY to a personal API key with read and write access to the team.";

/** The types of error that pass by themselves. */
const PASSING = ["internal error", "lock timeout", "network error"];

const envelope = z.object({
  data: z.unknown().optional(),
  errors: z
    .array(
      z.object({
        message: z.string(),
        extensions: z
          .object({ code: z.string(), type: z.string(), userPresentableMessage: z.string() })
          .partial()
          .optional(),
      }),
    )
    .optional(),
});
type GraphqlError = NonNullable<z.infer<typeof envelope>["errors"]>[number];

export class LinearClient {
  /** Linear's own time at its last answer, so that "since then" does not depend on this machine's clock. */
  answeredAt = Number.NaN;
  readonly retry: Retry;

  constructor(
    private readonly url: string,
    readonly clock: Clock,
  ) {
    this.retry = retrying(clock);
  }

  ask<T>(operation: Operation<T>, variables: Variables): Promise<T> {
    return this.retry(() => this.once(operation, variables));
  }

  async once<T>({ document, reply }: Operation<T>, variables: Variables): Promise<T> {
    return parseReply("Linear", reply, await this.send(document, variables));
  }

  /** For a create that carries its own id: Linear refuses the repeat, which tells that the first one landed. */
  async create(operation: Operation<unknown>, variables: Variables): Promise<void> {
    await this.ask(operation, variables).catch((error: unknown) => {
      if (!/conflict on insert/i.test(messageOf(error))) throw error;
    });
  }

  private async send(query: string, variables: Variables): Promise<unknown> {
    const authorization = await keyIn("LINEAR_API_KEY", KEY_HINT);
    const response = await exchange("Linear", this.url, {
      method: "POST",
      headers: { authorization, "content-type": "application/json" },
      body: JSON.stringify({ query, variables }),
    });
    const body = envelope.safeParse(await response.json().catch(() => undefined)).data;
    // An error can come with any status, 200 included.
    if (!response.ok || !body || body.errors?.length) throw this.failure(response, body?.errors?.[0]);
    this.answeredAt = Date.parse(response.headers.get("date") ?? "");
    return body.data;
  }

  private failure({ status, headers }: Response, error: GraphqlError | undefined): DroverError {
    // Linear's guide tells errors apart by their code, and its own client by their type.
    const { code, type = "" } = error?.extensions ?? {};
    const message = [error?.message ?? `HTTP ${status}`, error?.extensions?.userPresentableMessage]
      .filter(Boolean)
      .join(": ");
    if (status === 429 || code === "RATELIMITED" || type === "ratelimited")
      return new RateLimit("Linear", endOfLimit(headers, this.clock.now()));
    const isDenied =
      code === "AUTHENTICATION_ERROR" || code === "FORBIDDEN" || /^(authentication|forbidden)/.test(type);
    if (status === 401 || status === 403 || isDenied) {
      return new CredentialsError(`Linear refused LINEAR_API_KEY: ${message}`, KEY_HINT);
    }
    if (status >= 500 || code?.startsWith("INTERNAL") || PASSING.includes(type) || (status === 200 && !error))
      return new Outage("Linear", message);
    if (/^Entity not found/.test(message)) {
      return new DroverError(
        "usage",
        `Linear: ${message}`,
        "Check that it exists, and that LINEAR_API_KEY can see it.",
      );
    }
    return new DroverError("failure", `Linear refused a request: ${message}`, "Put that right in Linear.");
  }
}

/** Both quotas refill steadily, so a minute is worth a try even when the reset, in milliseconds, is further off. */
function endOfLimit(headers: Headers, now: number): number {
  const after = headers.get("retry-after");
  if (after && Number(after) >= 0) return now + Number(after) * 1000;
  const quota = headers.get("x-ratelimit-requests-remaining") === "0" ? "requests" : "complexity";
  return Math.min(Number(headers.get(`x-ratelimit-${quota}-reset`)) || Infinity, now + 60_000);
}
