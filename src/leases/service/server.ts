import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import type { Logger } from "pino";
import type { Clock } from "../../clock.js";
import { DroverError, messageOf } from "../../errors.js";
import type { Auditability, Store } from "../store.js";
import { ARRIVAL_LIMIT_MS, DRAIN_LIMIT_MS, isLoopback, Refusal } from "./http.js";
import { Metrics } from "./metrics.js";
import { rateLimit } from "./rate-limit.js";
import { jsonReply, type Reply, routesOf } from "./routes.js";
import { acceptSockets, UpgradableRequest } from "./upgrade.js";

const TIMEOUTS = { requestTimeout: ARRIVAL_LIMIT_MS, connectionsCheckingInterval: 2000, keepAliveTimeout: 65_000 };

export interface ServiceOptions {
  host: string;
  port: number;
  /** From one address. Null is no limit. */
  requestsPerSecond: number | null;
  /** Whether a client may upgrade its connection. */
  websocket: boolean;
  auditability(): Auditability;
  log: Logger;
  clock: Clock;
}

interface Service {
  url: string;
  /** Takes no new connections, and resolves once the requests in flight have their answers. */
  drain(): Promise<void>;
}

export function rosterNeeded(host: string): DroverError {
  return new DroverError(
    "usage",
    `The store has no roster, so anyone who reached ${host} could do anything to it.`,
    "Run `drover lease init` and add an operator with `drover lease roster add`, or leave --host out.",
  );
}

/** The service keeps no state of its own, so any number of them can stand before one store. */
export async function startService(store: Store, options: ServiceOptions): Promise<Service> {
  const { host, port, requestsPerSecond, auditability, log, clock } = options;
  const trustsEveryone = (await store.submit({ op: "settings" })).settings.roster === null;
  if (trustsEveryone && !isLoopback(host)) throw rosterNeeded(host);
  const metrics = new Metrics(store, clock);
  const backing = { store, metrics, clock, auditability, charge, failure };
  const routes = routesOf(backing);
  const isWithinRate = requestsPerSecond === null ? undefined : rateLimit(requestsPerSecond);
  const mayLog = rateLimit(1);

  async function answer(request: IncomingMessage): Promise<Reply> {
    const [path = "", ...query] = (request.url ?? "").split("?");
    checkHost(request);
    if (path !== "/healthz") charge(request);
    const route = routes.get(`${request.method} ${path}`);
    if (!route) throw new Refusal(404, "There is nothing for this method and path.", "See /openapi.json.");
    return route(request, query.join("?"));
  }

  /** A web page can point a name of its own at loopback. */
  function checkHost({ headers }: IncomingMessage): void {
    if (!trustsEveryone || isLoopback((headers.host ?? "").replace(/:\d+$/, ""))) return;
    throw new Refusal(421, "Without a roster, this service answers only to a loopback name.", "Use 127.0.0.1.");
  }

  function charge({ socket }: IncomingMessage): void {
    if (!isWithinRate || isWithinRate(socket.remoteAddress ?? "", clock.monotonic())) return;
    throw new Refusal(429, `Over ${requestsPerSecond} requests in a second.`, "Wait a second, or raise --rate.");
  }

  function failure(error: unknown): Reply {
    const isCallers = error instanceof Refusal || (error instanceof DroverError && error.code === "usage");
    const status = error instanceof Refusal ? error.status : isCallers ? 400 : 503;
    metrics.failed(status);
    if (isCallers) return jsonReply({ error: { code: error.code, message: error.message, hint: error.hint } }, status);
    if (mayLog("", clock.monotonic())) log.error(messageOf(error));
    // The cause names the database, which is not the caller's to know.
    const hint = "Send the same request again. The service's log has the cause.";
    return jsonReply({ error: { code: "unavailable", message: "The service cannot use its store.", hint } }, status);
  }

  function send(response: ServerResponse, { status, contentType, text }: Reply): void {
    const headers = ["content-type", contentType, "content-length", String(Buffer.byteLength(text))];
    if (status === 429) headers.push("retry-after", "1");
    if (!server.listening) headers.push("connection", "close");
    response.writeHead(status, headers).end(text);
  }

  const server = createServer({ ...TIMEOUTS, IncomingMessage: UpgradableRequest }, async (request, response) =>
    send(response, await answer(request).catch(failure)),
  );
  const sockets = options.websocket ? acceptSockets(server, backing, checkHost) : undefined;
  await once(server.listen({ host, port, backlog: 4096 }), "listening").catch((cause: unknown) => {
    const message = `Cannot listen on ${host}, port ${port}: ${messageOf(cause)}.`;
    throw new DroverError("usage", message, "Choose another --port, or --port 0 for any free one.", { cause });
  });

  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    async drain() {
      const limit = setTimeout(() => server.closeAllConnections(), DRAIN_LIMIT_MS);
      sockets?.drain();
      await once(server.close(), "close");
      clearTimeout(limit);
    },
  };
}
