import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { Octokit } from "@octokit/core";
import { composePaginateRest } from "@octokit/plugin-paginate-rest";
import { RequestError } from "@octokit/request-error";
import { z } from "zod";
import type { Clock } from "../clock.js";
import { CredentialsError, DroverError } from "../errors.js";
import type { GitHubAddress } from "./github-address.js";
import type { Operation, Variables } from "./graphql.js";
import { exchange } from "./http.js";
import { keyIn } from "./key.js";
import { pacing } from "./pace.js";
import { parseReply } from "./reply.js";
import { Outage, RateLimit, type Retry, retrying } from "./retry.js";

const TOKEN_HINT = "Set GITHUB_TOKEN to a token that may write the repository's issues and pull requests.";
const PERMISSION_TTL_MS = 3_600_000;

/** GitHub allows an account 80 writes a minute, so the tracker's client and the forge's share one pace. */
const paces = new WeakMap<Clock, () => Promise<void>>();

/** Who wrote something. Null is a deleted account. */
export const actor = z.object({ __typename: z.string(), login: z.string() }).nullable();
type Actor = z.infer<typeof actor>;
export const ACTOR = "{ __typename login }";

const graphqlFailure = z.object({
  headers: z.record(z.string(), z.unknown()),
  errors: z.array(z.object({ type: z.string().optional(), message: z.string() })),
});

/** One repository's API. Every method but `once` and `create` may repeat its request blindly. */
export class GitHubClient {
  private connection: Promise<Octokit> | undefined;
  readonly retry: Retry;
  private readonly turnToWrite: () => Promise<void>;
  private readonly writers = new Map<string, { canWrite: boolean; at: number }>();

  constructor(
    readonly address: GitHubAddress,
    readonly clock: Clock,
  ) {
    this.retry = retrying(clock);
    this.turnToWrite = paces.get(clock) ?? pacing(clock, 20, 1000);
    paces.set(clock, this.turnToWrite);
  }

  ask<T>(operation: Operation<T>, variables: Variables = {}): Promise<T> {
    return this.retry(() => this.once(operation, variables));
  }

  /** GitHub has no idempotency keys, so after a lost answer `find` looks for what the request may have made. */
  create<T>(operation: Operation<T>, variables: Variables, find: () => Promise<T | undefined>): Promise<T> {
    return this.retry(async (isRepeat) => (isRepeat ? await find() : undefined) ?? this.once(operation, variables));
  }

  async rest<T>(route: string, parameters: Variables, reply: z.ZodType<T>): Promise<T> {
    if (!route.startsWith("GET")) await this.turnToWrite();
    const request = () => this.send((octokit) => octokit.request(route, this.scoped(parameters)));
    return parseReply("GitHub", reply, (await this.retry(request)).data);
  }

  async restList<T>(route: string, parameters: Variables, item: z.ZodType<T>): Promise<T[]> {
    const all = this.scoped({ ...parameters, per_page: 100 });
    const items = await this.retry(() => this.send((octokit) => composePaginateRest(octokit, route, all)));
    return parseReply("GitHub", z.array(item), items);
  }

  /** Asked of the repository, since an author's association (member, collaborator) can mean read access only. */
  async canWrite(author: Actor): Promise<boolean> {
    if (author?.__typename !== "User") return false;
    const known = this.writers.get(author.login);
    if (known && this.clock.now() - known.at < PERMISSION_TTL_MS) return known.canWrite;
    const canWrite = await this.rest(
      "GET /repos/{owner}/{repo}/collaborators/{username}/permission",
      { username: author.login },
      z.object({ permission: z.string() }).transform(({ permission }) => ["admin", "write"].includes(permission)),
    ).catch((error: unknown) => {
      if (error instanceof DroverError && error.code === "usage") return false;
      throw error;
    });
    this.writers.set(author.login, { canWrite, at: this.clock.now() });
    return canWrite;
  }

  async once<T>({ document, reply }: Operation<T>, variables: Variables): Promise<T> {
    if (document.startsWith("mutation")) await this.turnToWrite();
    const all = document.includes("$owner") ? this.scoped(variables) : variables;
    return parseReply("GitHub", reply, await this.send((octokit) => octokit.graphql(document, all)));
  }

  private scoped(variables: Variables): Variables {
    return { owner: this.address.owner, repo: this.address.repo, ...variables };
  }

  /** The token is looked for at the first request, so that a command which sends none needs none. */
  private async send<T>(request: (octokit: Octokit) => Promise<T>): Promise<T> {
    this.connection ??= connect(this.address);
    return request(await this.connection).catch((error: unknown) => {
      if (error instanceof RequestError && error.cause instanceof DroverError) throw error.cause;
      if (error instanceof RequestError) throw this.failure(error.status, error.message, error.response?.headers ?? {});
      const { data } = graphqlFailure.safeParse(error);
      const first = data?.errors[0];
      if (!data || !first) throw new Outage("GitHub", String(error));
      throw this.failure(statusOfGraphqlError(first), first.message, data.headers);
    });
  }

  private failure(status: number, message: string, headers: Record<string, unknown>): DroverError {
    if (status === 429 || (status === 403 && (/rate limit/i.test(message) || "retry-after" in headers))) {
      return new RateLimit("GitHub", endOfLimit(headers, this.clock.now()));
    }
    if (status >= 500) return new Outage("GitHub", message.slice(0, 200) || `HTTP ${status}`);
    if (status === 401 || status === 403) {
      return new CredentialsError(`GitHub refused the token (GITHUB_TOKEN, or else gh's): ${message}`, TOKEN_HINT);
    }
    const name = `${this.address.owner}/${this.address.repo}`;
    return status === 404
      ? new DroverError("usage", `GitHub: ${message}`, `Check that it exists, and that GITHUB_TOKEN can see ${name}.`)
      : new DroverError("failure", `GitHub refused a request: ${message}`, `Put that right in ${name}.`);
  }
}

/** GraphQL errors come with HTTP 200. This gives the status that REST has for the same cause. */
function statusOfGraphqlError({ type, message }: { type?: string; message: string }): number {
  if (type?.startsWith("RATE_LIMIT") || /rate limit|submitted too quickly/i.test(message)) return 429;
  if (type === "FORBIDDEN" || type === "INSUFFICIENT_SCOPES") return 403;
  if (type === "NOT_FOUND") return 404;
  return type === "SERVICE_UNAVAILABLE" || /^Something went wrong/.test(message) ? 500 : 422;
}

/** In the order that GitHub asks for: Retry-After, else the reset of a spent quota, else a minute. */
function endOfLimit(headers: Record<string, unknown>, now: number): number {
  const after = Number(headers["retry-after"]);
  if (after >= 0) return now + after * 1000;
  const reset = Number(headers["x-ratelimit-reset"]);
  return headers["x-ratelimit-remaining"] === "0" && reset > 0 ? reset * 1000 : now + 60_000;
}

async function connect(address: GitHubAddress): Promise<Octokit> {
  const auth = await keyIn("GITHUB_TOKEN", `${TOKEN_HINT} Or run \`gh auth login\`.`, () => tokenOfCli(address));
  // Octokit takes a body that breaks off for an empty one, where `exchange` throws.
  const fetch = (url: string, init: RequestInit): Promise<Response> => exchange("GitHub", url, init);
  return new Octokit({ auth, baseUrl: address.api, userAgent: "drover", request: { fetch } });
}

async function tokenOfCli({ api }: GitHubAddress): Promise<string | undefined> {
  const hostname = new URL(api).host.replace(/^api\./, "");
  const args = ["auth", "token", "--hostname", hostname];
  return promisify(execFile)("gh", args, { timeout: 10_000, killSignal: "SIGKILL" }).then(
    ({ stdout }) => stdout.trimEnd(),
    () => undefined,
  );
}
