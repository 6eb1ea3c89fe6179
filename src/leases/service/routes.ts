import type { IncomingMessage } from "node:http";
import type { Clock } from "../../clock.js";
import type { Op } from "../rules/commands.js";
import type { Auditability, HistoryPage, Store } from "../store.js";
import { BATCH, OPERATIONS, REFUSAL_STATUSES, REPORTS } from "./api.js";
import { commandOf, parseRequest } from "./commands.js";
import { readJson } from "./http.js";
import type { Metrics } from "./metrics.js";
import { openApiDocument } from "./openapi.js";

const EVENTS_PER_REPLY = 2000;

export interface Reply {
  status: number;
  contentType: string;
  text: string;
}

type Route = (request: IncomingMessage, query: string) => Promise<Reply>;

export interface Backing {
  store: Store;
  metrics: Metrics;
  clock: Clock;
  auditability(): Auditability;
  /** Counts one request toward the rate of its sender, and throws if that is over the limit. */
  charge(request: IncomingMessage): void;
  failure(error: unknown): Reply;
}

export function jsonReply(value: unknown, status = 200): Reply {
  return { status, contentType: "application/json", text: JSON.stringify(value) };
}

const fieldsOf = (query: string): Record<string, string> => Object.fromEntries(new URLSearchParams(query));

/** The one way to the rules, whether a request came alone, in a batch or on a WebSocket. */
export async function replyTo(
  { store, metrics, clock }: Backing,
  op: Op,
  input: unknown,
  arrived: number,
): Promise<Reply> {
  const answer = await store.submit(await commandOf(op, input));
  metrics.decided(op, answer, clock.monotonic() - arrived);
  return jsonReply(answer, "outcome" in answer ? REFUSAL_STATUSES[answer.outcome] : 200);
}

/** By method and path, such as `GET /healthz`. */
export function routesOf(backing: Backing): Map<string, Route> {
  const { store, metrics, clock, auditability, charge, failure } = backing;

  const operation =
    (op: Op): Route =>
    async (request, query) => {
      const arrived = clock.monotonic();
      return replyTo(backing, op, request.method === "GET" ? fieldsOf(query) : await readJson(request), arrived);
    };

  const batch: Route = async (request) => {
    const arrived = clock.monotonic();
    const { requests } = parseRequest(BATCH.request, await readJson(request));
    const responses = requests.map(async ({ op, body }, index) => {
      let reply: Reply;
      try {
        // The batch itself paid for its first request.
        if (index > 0) charge(request);
        reply = await replyTo(backing, op, body, arrived);
      } catch (error) {
        reply = failure(error);
      }
      return `{"status":${reply.status},"body":${reply.text}}`;
    });
    const text = `{"responses":[${(await Promise.all(responses)).join()}]}`;
    return { status: 200, contentType: "application/json", text };
  };

  const history: Route = async (_request, query) => {
    const pages: HistoryPage[] = [];
    let events = 0;
    for await (const page of store.history(parseRequest(REPORTS.history.request, fieldsOf(query)))) {
      pages.push(page);
      events += page.events.length;
      if (events >= EVENTS_PER_REPLY) return jsonReply({ pages, more: true });
    }
    return jsonReply({ pages, more: false });
  };

  const contention: Route = async (_request, query) => {
    const { since } = parseRequest(REPORTS.contention.request, fieldsOf(query));
    return jsonReply({ ...(await store.contention(since)), auditability: auditability() });
  };

  // Late evidence is still 200: a load balancer must not stop the leases for it.
  const health: Route = async () => {
    const answers = await store.submit({ op: "settings" }).then(
      () => true,
      () => false,
    );
    const evidence = auditability();
    if (!answers) return jsonReply({ status: "unavailable", auditability: evidence }, 503);
    return jsonReply({ status: evidence.state === "degraded" ? "degraded" : "ok", auditability: evidence });
  };

  const openApi = jsonReply(openApiDocument());
  return new Map<string, Route>([
    ...Object.entries(OPERATIONS).map(([op, { method }]): [string, Route] => [
      `${method} /v1/${op}`,
      operation(op as Op),
    ]),
    ["POST /v1/batch", batch],
    ["GET /v1/history", history],
    ["GET /v1/contention", contention],
    ["GET /healthz", health],
    ["GET /metrics", async () => ({ status: 200, ...(await metrics.scrape(auditability())) })],
    ["GET /openapi.json", async () => openApi],
  ]);
}
