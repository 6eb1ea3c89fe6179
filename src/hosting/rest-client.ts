import { z } from "zod";
import type { Clock } from "../clock.js";
import { CredentialsError, DroverError } from "../errors.js";
import { oneLine } from "../words.js";
import { exchange } from "./http.js";
import { parseReply } from "./reply.js";
import { Outage, RateLimit, type Retry, retrying } from "./retry.js";
import { SERVICES, type ServiceKind, type ServiceSecret } from "./services.js";

const MOST_PAGES = 1000;

interface RestApi {
  kind: ServiceKind;
  /** What every path is added to, with no slash at its end. */
  root: string;
  /** The variable that a refusal names, and what to do about one. */
  secret: ServiceSecret;
  hint: string;
  /** The `Authorization` header. It is asked for at each request, so a command that sends none needs no key. */
  authorization(): Promise<string>;
  /** What the body of a failed request says, if the service has a shape of its own for that. */
  reason?(data: unknown): string | undefined;
  /** The service's own reading of a failed request. Without one, or if it gives none, the status decides. */
  failure?(refusal: Refusal): DroverError | undefined;
}

interface Refusal {
  status: number;
  message: string;
  headers: Headers;
}

export interface RestRequest {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  /** Make it with `path`, which keeps each value to one segment. */
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  body?: unknown;
}

/** The service understood the request, and will not do it. */
export class Refused extends DroverError {
  constructor(
    readonly status: number,
    message: string,
    hint: string,
  ) {
    super(status === 404 ? "usage" : "failure", message, hint);
  }
}

/** A tag for a template: each value is encoded as one segment. */
export function path(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  // A URL's parser would step out of the folder for these, however they are encoded.
  const dots = values.find((value) => value === "." || value === "..");
  if (dots) throw new DroverError("usage", `"${dots}" is not a name.`, "Check drover.yaml and the command.");
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}

/** For `catch`: gives `fallback` in place of a refusal with one of these statuses. */
export function onStatus<T>(statuses: number[], fallback: T): (error: unknown) => T {
  return (error) => {
    if (error instanceof Refused && statuses.includes(error.status)) return fallback;
    throw error;
  };
}

/** A JSON API. Every method but `once` and `create` may repeat its request blindly. */
export class RestClient {
  readonly retry: Retry;
  /** The service's own time at its last answer, so that "since then" does not depend on this machine's clock. */
  answeredAt = Number.NaN;
  private readonly service: string;

  constructor(
    private readonly api: RestApi,
    readonly clock: Clock,
  ) {
    this.retry = retrying(clock);
    this.service = SERVICES[api.kind].name;
  }

  get<T>(path: string, reply: z.ZodType<T>, query?: RestRequest["query"]): Promise<T> {
    return this.send({ method: "GET", path, query }, reply);
  }

  /** For a request that does no harm if it is done twice. */
  send<T>(request: RestRequest, reply: z.ZodType<T>): Promise<T> {
    return this.retry(() => this.once(request, reply));
  }

  /** After a lost answer, `find` looks for what the request may have made. */
  create<T>(request: RestRequest, reply: z.ZodType<T>, find: () => Promise<T | undefined>): Promise<T> {
    return this.retry(async (isRepeat) => (isRepeat ? await find() : undefined) ?? this.once(request, reply));
  }

  /** Looks first as well: another process, or one that was killed, may have made it already. */
  async ensure<T>(request: RestRequest, reply: z.ZodType<T>, find: () => Promise<T | undefined>): Promise<T> {
    return (await find()) ?? this.create(request, reply, find);
  }

  /** Reads a list to its end. Only the query of a `Link` header is followed, so the key goes to no other address. */
  async list<T>(path: string, item: z.ZodType<T>, query?: RestRequest["query"]): Promise<T[]> {
    return this.retry(() => this.listOnce(path, item, query));
  }

  private listOnce<T>(path: string, item: z.ZodType<T>, query: RestRequest["query"]): Promise<T[]> {
    const totals = new Set<string | null>();
    return this.pages<T, RestRequest["query"]>(async (next = query) => {
      const { data, headers } = await this.reach({ method: "GET", path, query: next });
      // An item that leaves an earlier page hides one of this page, and a missing ticket would count as cancelled.
      totals.add(headers.get("x-total-count") ?? headers.get("x-total"));
      if (totals.size > 1) throw new Outage(this.service, "a list kept changing while it was read");
      const link = /<[^>?]*\?([^>]*)>;\s*rel="next"/.exec(headers.get("link") ?? "")?.[1];
      return {
        items: parseReply(this.service, z.array(item).nullable(), data) ?? [],
        next: link === undefined ? undefined : { ...query, ...Object.fromEntries(new URLSearchParams(link)) },
      };
    });
  }

  /** For a list that is paged in another way. `read` gives a page, and what leads to the next if there is one. */
  async pages<T, Next>(read: (next?: Next) => Promise<{ items: T[]; next: Next | undefined }>): Promise<T[]> {
    const all: T[] = [];
    let next: Next | undefined;
    for (let count = 0; count < MOST_PAGES; count++) {
      const page = await read(next);
      all.push(...page.items);
      if (page.next === undefined) return all;
      next = page.next;
    }
    const hint = "Drover reads no list of that length. Check `url` and the scope in drover.yaml.";
    throw new DroverError("failure", `${this.service} has a list of over ${MOST_PAGES} pages.`, hint);
  }

  /** A reply that is not JSON is given to the schema as text. */
  async once<T>(request: RestRequest, reply: z.ZodType<T>): Promise<T> {
    return parseReply(this.service, reply, (await this.reach(request)).data);
  }

  private async reach({ method, path, query = {}, body }: RestRequest): Promise<{ data: unknown; headers: Headers }> {
    const url = new URL(this.api.root + path);
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, `${value}`);
    const reply = await exchange(this.service, url, {
      method,
      headers: {
        authorization: await this.api.authorization(),
        accept: "application/json",
        "user-agent": "drover",
        ...(body !== undefined && { "content-type": "application/json" }),
      },
      body: JSON.stringify(body),
      // A redirect would turn a write into a read, which would then seem to have worked.
      redirect: method === "GET" ? "follow" : "manual",
    });
    const { status, headers } = reply;
    const data = decoded(await reply.text(), headers);
    this.answeredAt = Date.parse(headers.get("date") ?? "");
    if (reply.ok) return { data, headers };
    const message = oneLine(this.api.reason?.(data) || messageIn(data), 300) || `HTTP ${status}`;
    const refusal = { status, headers, message };
    throw this.api.failure?.(refusal) ?? this.failure(refusal);
  }

  private failure({ status, message, headers }: Refusal): DroverError {
    const name = this.service;
    const { secret, hint } = this.api;
    if (status === 429) return new RateLimit(name, endOfLimit(headers, this.clock.now()));
    if (status >= 500 || status === 408) return new Outage(name, message);
    if (status === 401 || status === 403) return new CredentialsError(`${name} refused ${secret}: ${message}`, hint);
    if (status === 404)
      return new Refused(status, `${name}: ${message}`, `Check that it exists, and that ${secret} can see it.`);
    if (status < 400)
      return new Refused(status, `${name} says that the address has moved.`, "Put the new one in drover.yaml.");
    return new Refused(status, `${name} refused a request: ${message}`, `Put that right in ${name}.`);
  }
}

function decoded(text: string, headers: Headers): unknown {
  if (!/json/.test(headers.get("content-type") ?? "")) return text;
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Each service has its own shape of error. A page of HTML, as from a gateway, says nothing that helps. */
function messageIn(data: unknown): string {
  if (typeof data === "string") return data.trimStart().startsWith("<") ? "" : data;
  const { message } = z.object({ message: z.string() }).safeParse(data).data ?? {};
  return message ?? JSON.stringify(data);
}

/** `Retry-After` is in seconds or is a date. Without it, a minute. */
function endOfLimit(headers: Headers, now: number): number {
  const after = headers.get("retry-after") ?? "";
  return /^\d+$/.test(after) ? now + Number(after) * 1000 : Date.parse(after) || now + 60_000;
}
