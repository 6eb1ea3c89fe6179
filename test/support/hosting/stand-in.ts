import { readFileSync } from "node:fs";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { buildSchema, execute, GraphQLError, type GraphQLSchema, parse, validate } from "graphql";
import { expect, onTestFinished } from "vitest";

export interface Reply {
  status: number;
  headers?: Record<string, string>;
  body?: unknown;
  isCut?: boolean;
}

/**
 * `dropped` does the write and then cuts the connection, and `cut` does so in the middle of the reply.
 * `5xx-after-write` does it and answers 502. A reply of a test's own is sent in place of the write.
 */
export type Fault = "rate-limit" | "long-rate-limit" | "5xx" | "5xx-after-write" | "dropped" | "cut" | Reply;

export interface StoredComment {
  id: string;
  author: string;
  body: string;
  createdAt: number;
  updatedAt: number;
}

export interface StoredIssue {
  /** What people call it: ENG-1, or 1. */
  id: string;
  node: string;
  number: number;
  /** Its team or repository. */
  home: string;
  title: string;
  description: string;
  author: string;
  editor?: string;
  editedAt?: number;
  renamed?: { by: string; at: number };
  parent?: string;
  priority: number;
  labels: string[];
  /** Who put each label on, where it was not a member. */
  labellers?: Record<string, string>;
  blockedBy: string[];
  /** The name of a workflow state: Done and Canceled are the closed ones. */
  state: string;
  comments: StoredComment[];
  updatedAt: number;
}

/** The account that Drover's key belongs to, one with write access, and one without. */
export const DROVER = "drover-key-owner";
export const MEMBER = "member";
export const STRANGER = "stranger";

export function schemaFile(name: string) {
  return readFileSync(new URL(`../../fixtures/schemas/${name}`, import.meta.url), "utf8");
}

/** An error that the real service also gives, as opposed to a breach of its schema. */
export function refusal(message: string, extensions: Record<string, unknown>) {
  return new GraphQLError(message, { extensions: { ...extensions, refusal: true } });
}

/**
 * What the stand-ins for hosted services share: a server on loopback, faults, and issues that people can act on.
 * A request or reply that breaks the published schema fails the test that started the server.
 */
export abstract class StandIn {
  url = "";
  /** The name of each operation received. */
  readonly requests: string[] = [];
  /** Everyone whom Drover's text has notified. */
  readonly pings: string[] = [];
  readonly issues = new Map<string, StoredIssue>();
  /** A cap on every page, below the service's own. */
  pageSize = Number.POSITIVE_INFINITY;
  /** Runs before each request is served. */
  onRequest?: (name: string, variables: Record<string, unknown>) => unknown;
  protected readonly breaches: string[] = [];
  private readonly faults: { name: RegExp; fault: Fault; times: number }[] = [];
  private readonly schema: GraphQLSchema | undefined;
  private aheadMs = 0;
  private serial = 0;

  /** It takes the file of its GraphQL schema, if it has one. */
  constructor(schema?: string) {
    this.schema = schema === undefined ? undefined : buildSchema(schemaFile(schema));
  }

  abstract readonly env: Record<string, string>;
  /** The `tracker` of a drover.yaml that points here. */
  abstract get tracker(): { kind: string; url: string };
  protected abstract serve(request: IncomingMessage, body: string): Promise<Reply>;
  protected abstract rateLimited(seconds: number): Reply;
  protected abstract identify(number: number, home?: string): Pick<StoredIssue, "id" | "node" | "home">;

  async start() {
    const server = createServer(async (request, response) => {
      const reply = await this.receive(request).catch((error) => {
        if (!request.destroyed || request.complete) this.breaches.push(String(error.stack));
        return { status: 500 } as Reply;
      });
      if (!reply) return request.socket.destroy();
      const isText = typeof reply.body === "string";
      const type = isText ? "text/plain" : "application/json; charset=utf-8";
      response.writeHead(reply.status, {
        "content-type": type,
        date: new Date(this.now()).toUTCString(),
        ...reply.headers,
      });
      if (reply.isCut) return response.write("{", () => request.socket.destroy());
      response.end(isText ? reply.body : JSON.stringify(reply.body));
    });
    await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
    this.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    onTestFinished(() => {
      server.close();
      server.closeAllConnections();
      expect(this.breaches).toEqual([]);
    });
    return this;
  }

  fail(name: RegExp, fault: Fault, times = 1) {
    this.faults.push({ name, fault, times });
  }

  /** The faults that no request has met yet. */
  get faultsLeft() {
    return this.faults.filter(({ times }) => times > 0);
  }

  recover() {
    this.faults.length = 0;
  }

  now() {
    return Date.now() + this.aheadMs;
  }

  advance(ms: number) {
    this.aheadMs += ms;
  }

  addIssue(fields: Partial<StoredIssue>) {
    const number = this.nextNumber();
    const issue: StoredIssue = {
      title: `Issue ${number}`,
      description: "",
      author: MEMBER,
      priority: 0,
      labels: [],
      blockedBy: [],
      state: "Todo",
      comments: [],
      number,
      updatedAt: this.now(),
      ...this.identify(number, fields.home),
      ...fields,
    };
    this.issues.set(issue.id, issue);
    return issue.id;
  }

  issue(id: string) {
    const issue = this.issues.get(id);
    if (!issue) throw new Error(`The stand-in has no issue ${id}`);
    return issue;
  }

  children(id: string) {
    return [...this.issues.values()].filter((issue) => issue.parent === id);
  }

  edit(id: string, fields: Partial<StoredIssue>) {
    Object.assign(this.issue(id), fields, { updatedAt: this.now() }, fields.editor && { editedAt: this.now() });
  }

  addLabel(id: string, label: string, by = MEMBER) {
    const { labels, labellers } = this.issue(id);
    this.edit(id, { labels: [...new Set([...labels, label])], labellers: { ...labellers, [label]: by } });
  }

  removeLabel(id: string, label: string) {
    this.edit(id, { labels: this.issue(id).labels.filter((each) => each !== label) });
  }

  comment(issue: string, body: string, author = MEMBER, id = this.newId("comment")) {
    this.issue(issue).comments.push({ id, author, body, createdAt: this.now(), updatedAt: this.now() });
  }

  /** The bodies of an issue's comments that start with a header. */
  commentsUnder(issue: string, header: string) {
    return this.issue(issue)
      .comments.map(({ body }) => body)
      .filter((body) => body.startsWith(header));
  }

  protected nextNumber() {
    return this.issues.size + 1;
  }

  protected newId(kind: string) {
    return `${kind}_${++this.serial}`;
  }

  /** A connection's resolver. */
  protected pages<T>(limit: number, items: () => T[], view: (item: T) => unknown = (item) => item) {
    return ({ first, last, after }: { first?: number; last?: number; after?: string }) => {
      if ((first ?? last ?? Number.POSITIVE_INFINITY) > limit) throw new Error(`A page holds at most ${limit}`);
      const all = items();
      const start = last ? Math.max(0, all.length - last) : Number(after ?? 0);
      const end = start + Math.min(first ?? last ?? 0, this.pageSize);
      const pageInfo = { hasNextPage: end < all.length, endCursor: all.length > 0 ? String(end) : null };
      return { nodes: all.slice(start, end).map(view), pageInfo, totalCount: all.length };
    };
  }

  /** Executing against the schema checks the document, its variables, and every field of the reply. */
  protected async graphql(body: string, rootValue: object) {
    if (!this.schema) throw new Error("This stand-in has no GraphQL schema");
    const { query, variables } = JSON.parse(body);
    const document = parse(query);
    const invalid = validate(this.schema, document);
    const result =
      invalid.length > 0
        ? { errors: invalid }
        : await execute({ schema: this.schema, document, rootValue, variableValues: variables });
    for (const error of result.errors ?? [])
      if (!error.extensions.refusal) this.breaches.push(`${error.message}\n${query}`);
    return result;
  }

  private async receive(request: IncomingMessage): Promise<Reply | undefined> {
    const body = await text(request);
    const { query, variables = {} } = body ? JSON.parse(body) : ({} as { query?: string; variables?: object });
    const name = /^(?:query|mutation) (\w+)/.exec(query ?? "")?.[1] ?? `${request.method} ${request.url}`;
    this.requests.push(name);
    await this.onRequest?.(name, variables);
    const planned = this.faults.find((each) => each.times > 0 && each.name.test(name));
    if (planned) planned.times--;
    const badGateway = { status: 502, body: "Bad Gateway" };
    if (planned?.fault === "rate-limit") return this.rateLimited(1);
    if (planned?.fault === "long-rate-limit") return this.rateLimited(1800);
    if (planned?.fault === "5xx") return badGateway;
    if (typeof planned?.fault === "object") return planned.fault;
    const reply = await this.serve(request, body);
    if (planned?.fault === "cut") return { ...reply, isCut: true };
    if (planned?.fault === "5xx-after-write") return badGateway;
    return planned?.fault === "dropped" ? undefined : reply;
  }
}
