import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener, type HttpBindings } from "@hono/node-server";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { etag } from "hono/etag";
import { secureHeaders } from "hono/secure-headers";
import { z } from "zod";
import { DroverError, messageOf } from "../errors.js";
import type { Context } from "../project/context.js";
import { ACTIONS, MAX_TEXT_LENGTH } from "../project/watch/contract.js";
import type { EpicWatcher } from "../project/watch/index.js";
import { leaseReport } from "../project/watch/leases.js";
import { MEMO_NAME, readMemos, writeMemo } from "../project/watch/memos.js";
import { outputsOf } from "../project/watch/outputs.js";
import { documentOf } from "./document.js";
import { guard } from "./guard.js";

const MAX_BODY_BYTES = 1_000_000;
const TOO_LONG = `The text is longer than ${MAX_TEXT_LENGTH} characters. Shorten it. Nothing was written.`;
const STATUSES = { usage: 400, denied: 409, failure: 500, unavailable: 503 } as const;

const settlementSchema = z.strictObject({
  digest: z.string(),
  action: z.enum(ACTIONS),
  text: z.string(),
  ticket: z.string().nullish(),
});

interface Dashboard {
  /** With the token. */
  url: string;
  close(): Promise<void>;
}

export async function serveDashboard(
  context: Context,
  epics: EpicWatcher,
  first: string,
  port: number,
): Promise<Dashboard> {
  const token = randomBytes(24).toString("base64url");
  const server = createServer(
    getRequestListener(routesOf(context, epics, first, token).fetch, { overrideGlobalObjects: false }),
  );
  await once(server.listen({ host: "127.0.0.1", port }), "listening").catch((cause: unknown) => {
    const message = `Cannot listen on port ${port}: ${messageOf(cause)}.`;
    throw new DroverError("usage", message, "Choose another --port, or leave it out for any free one.", { cause });
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/?token=${token}`,
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}

function routesOf(
  context: Context,
  epics: EpicWatcher,
  first: string,
  token: string,
): Hono<{ Bindings: HttpBindings }> {
  const app = new Hono<{ Bindings: HttpBindings }>();
  app.use(secureHeaders({ contentSecurityPolicy: { frameAncestors: ["'none'"] }, strictTransportSecurity: false }));
  app.use(guard(token));
  app.use((http, next) => {
    http.header("cache-control", "no-store");
    return next();
  });
  app.get("/api/*", etag());

  app.get("/", async (http) => {
    const report = await epics.report(http.req.query("epic") ?? first);
    return http.html(documentOf({ report, memos: readMemos(context.home, report.epic) }));
  });
  app.get("/api/leases", async (http) => http.json(await leaseReport(context)));
  app.get("/api/epics/:epic", async (http) => http.json(await epics.report(http.req.param("epic"))));
  app.get("/api/epics/:epic/story", async (http) => {
    const follower = await epics.follower(http.req.param("epic"));
    return http.json(follower.story(http.req.query("ticket") ?? null));
  });
  app.get("/api/epics/:epic/work", async (http) => {
    const follower = await epics.follower(http.req.param("epic"));
    return http.json(await follower.work(http.req.query("ticket") ?? ""));
  });
  app.get("/api/epics/:epic/steps", async (http) => http.json((await epics.follower(http.req.param("epic"))).steps()));
  app.get("/api/epics/:epic/outputs/:dispatch", async (http) => {
    const { epic, dispatch } = http.req.param();
    const { timelines } = await epics.follower(epic);
    return timelines.steps.has(dispatch) ? http.json(await outputsOf(context.home, epic, dispatch)) : http.notFound();
  });
  const limited = bodyLimit({ maxSize: MAX_BODY_BYTES, onError: () => new Response(TOO_LONG, { status: 413 }) });
  app.put(`/api/epics/:epic/memos/:name{${MEMO_NAME}}`, limited, async (http) => {
    writeMemo(context.home, http.req.param("epic"), http.req.param("name"), await http.req.text());
    return http.body(null, 204);
  });
  app.post("/api/epics/:epic/settlements", limited, async (http) => {
    const epic = http.req.param("epic");
    const { data, error } = settlementSchema.safeParse(await http.req.json().catch(() => undefined));
    if (error) throw new DroverError("usage", z.prettifyError(error), "Nothing was written.");
    if (data.text.length > MAX_TEXT_LENGTH) return http.text(TOO_LONG, 400);
    await (await epics.follower(epic)).settle(data);
    await epics.report(epic, true);
    return http.body(null, 204);
  });

  return app.onError((error, http) =>
    error instanceof DroverError
      ? http.text(`${error.message} ${error.hint}`, STATUSES[error.code])
      : http.text(error.message, 500),
  );
}
