import type { IncomingMessage } from "node:http";
import { checkValue, fieldOf, type Outline, readOutline, unmarked } from "./outline.js";
import { type Reply, StandIn } from "./stand-in.js";

/** The path's parts, the query and the body, together. The outline has checked their types. */
// biome-ignore lint/suspicious/noExplicitAny: as above
export type Given = Record<string, any>;
/** By method and path. Each gives the body of its reply, or throws a `Refusal`. */
export type Routes = Record<string, (given: Given) => unknown>;

/** A reply other than success that the real service also gives. */
export class Refusal {
  constructor(
    readonly status: number,
    readonly body: unknown,
    readonly headers?: Record<string, string>,
  ) {}
}

/** A part of a list, with the headers that lead to the next. */
export class Page {
  constructor(
    readonly items: unknown[],
    readonly headers: Record<string, string>,
  ) {}
}

/** A stand-in for a REST API. A request or reply that is not in the API's outline fails the test. */
export abstract class RestStandIn extends StandIn {
  private readonly outline: Outline;

  constructor(
    service: "gitlab" | "jira",
    private readonly prefix = "",
  ) {
    super();
    this.outline = readOutline(service);
  }

  protected abstract routes(request: IncomingMessage): Routes;
  /** Throws a `Refusal`, or gives the body of a reply that goes in place of the route's. */
  protected abstract admit(request: IncomingMessage, route: string): unknown;

  protected rateLimited(seconds: number): Reply {
    return { status: 429, headers: { "retry-after": `${seconds}` }, body: "Retry later" };
  }

  protected async serve(request: IncomingMessage, text: string): Promise<Reply> {
    const { pathname, searchParams } = new URL(request.url ?? "", this.url);
    const asked = `${request.method} ${pathname}`;
    for (const [marked, types] of Object.entries(this.outline.routes)) {
      const route = unmarked(marked);
      const pattern = route.replace(" ", ` ${this.prefix}${this.outline.root}`).replace(/\{(\w+)\}/g, "(?<$1>[^/]+)");
      const match = new RegExp(`^${pattern}$`).exec(asked);
      if (!match) continue;
      const parts = Object.entries(match.groups ?? {}).map(([name, value]) => [name, decodeURIComponent(value)]);
      const query = Object.fromEntries([...searchParams].map(([name, value]) => [name, typed(name, value)]));
      const body = text ? JSON.parse(text) : {};
      checkValue(this.outline, types.query ?? {}, query, `${route} query`);
      checkValue(this.outline, types.body ?? {}, body, `${route} body`);
      try {
        const given = { ...query, ...body, ...Object.fromEntries(parts) };
        const answer = this.admit(request, route) ?? this.routes(request)[route](given);
        const { items, headers } = answer instanceof Page ? answer : { items: answer, headers: {} };
        const status = Object.keys(types).map(unmarked).map(Number).find(Boolean) ?? 200;
        checkValue(this.outline, fieldOf(types, status), items, `${route} reply`);
        return { status, headers, body: items };
      } catch (error) {
        if (error instanceof Refusal) return error;
        throw error;
      }
    }
    throw new Error(`${asked} is not in the API's outline`);
  }
}

function typed(name: string, value: string) {
  return /page$|_id$|^startAt|^maxResults|^membership/.test(name) ? JSON.parse(value) : value;
}
