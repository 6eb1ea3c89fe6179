// The service's wire format. The server checks requests with it, the client checks answers, and OpenAPI is made of it.
import { z } from "zod";
import type { Op } from "../rules/commands.js";
import { changeSchema, eventSchema, proofSchema, settingsSchema } from "../schemas.js";

export const MAX_BODY_BYTES = 256 * 1024;
export const MAX_BATCH = 128;
export const BATCHED_OPS = ["acquire", "renew", "release"] as const;

const id = z.string().describe("1 to 200 characters, without control characters");
const key = z.string().describe("The proof of ownership: 16 to 1000 characters, made by the client");
const ttlMs = z.int().optional();
const metadata = z.record(z.string(), z.string()).describe("At most 4 KiB as JSON");
const signable = z.strictObject({ proof: proofSchema.optional() });

const lease = z.object({
  leaseId: z.string(),
  unit: z.string(),
  agent: z.string(),
  token: z.int(),
  generation: z.int(),
  acquiredAt: z.string(),
  expiresAt: z.string(),
  substrate: z.string(),
  metadata,
});

const outcome = <Name extends string>(name: Name): z.ZodObject<{ outcome: z.ZodLiteral<Name> }> =>
  z.object({ outcome: z.literal(name) });
const denied = outcome("denied").extend({ reason: z.string(), detail: z.string().optional() });
const held = { lease, remainingMs: z.number() };
const released = z.union([outcome("released"), denied]);
const leases = z.object({ leases: z.array(lease) });
const settings = z.object({ settings: settingsSchema });

export interface Endpoint {
  method: "GET" | "POST";
  summary: string;
  /** The JSON body of a POST, or the query of a GET. */
  request: z.ZodObject;
  answer: z.ZodType;
}

/** Each is served at `/v1/<name>`. */
export const OPERATIONS = {
  acquire: {
    method: "POST",
    summary: "Take a lease on a unit. The same request again returns the same lease.",
    request: signable.extend({ unit: id, agent: id, key, ttlMs, metadata: metadata.optional() }),
    answer: z.union([outcome("granted").extend(held), outcome("conflict").extend({ holders: z.array(lease) }), denied]),
  },
  renew: {
    method: "POST",
    summary: "Extend a live lease.",
    request: signable.extend({ unit: id, key, ttlMs }),
    answer: z.union([outcome("renewed").extend(held), outcome("expired"), denied]),
  },
  release: {
    method: "POST",
    summary: "End a lease.",
    request: signable.extend({ unit: id, key, reason: z.string().optional() }),
    answer: released,
  },
  "force-release": {
    method: "POST",
    summary: "End one lease without its key. With a roster, only an operator may.",
    request: signable.extend({ unit: id, leaseId: id, reason: z.string() }),
    answer: released,
  },
  expire: {
    method: "POST",
    summary: "Write the event of each lease that has run out.",
    request: signable,
    answer: z.union([z.object({ expired: z.array(lease) }), denied]),
  },
  configure: {
    method: "POST",
    summary: "Change the settings or the roster. With a roster, only an operator may.",
    request: signable.extend({ change: changeSchema, reason: z.string().optional() }),
    answer: z.union([settings, denied]),
  },
  inspect: {
    method: "GET",
    summary: "The live leases on a unit.",
    request: z.strictObject({ unit: id }),
    answer: leases,
  },
  list: {
    method: "GET",
    summary: "The live leases.",
    request: z.strictObject({ agent: id.optional() }),
    answer: leases,
  },
  settings: { method: "GET", summary: "The settings and the roster.", request: z.strictObject({}), answer: settings },
} satisfies Record<Op, Endpoint>;

const batched = z.strictObject({ op: z.enum(BATCHED_OPS), body: z.unknown().describe("As for /v1/<op>") });
const response = z.object({ status: z.int(), body: z.unknown() });

export const BATCH = {
  method: "POST",
  summary: "Several requests, each decided and counted toward the rate as if it came alone. Responses are in order.",
  request: z.strictObject({ requests: z.array(batched).max(MAX_BATCH) }),
  answer: z.object({ responses: z.array(response.describe("As from /v1/<op>")) }),
} satisfies Endpoint;

/** A WebSocket. Each message is like one element of a batch, with an `id` that its response repeats. */
export const SOCKET = {
  path: "/v1/socket",
  /** The service then closes it, so that a proxy gets to check and balance its clients again. */
  lifeMs: 65_000,
  /** How long either end waits for the other to agree that it is closed. */
  closeLimitMs: 1000,
  request: batched.extend({ id: z.int() }),
  response: response.extend({ id: z.int().nullable() }),
};

const since = z.coerce.number().int().describe("Milliseconds since the epoch");
const auditability = z.object({ state: z.enum(["ok", "degraded", "off"]), why: z.string() });

export const REPORTS = {
  history: {
    method: "GET",
    summary: "Events, oldest first. Ask again with the last page's cursor while `more` is true.",
    request: z.strictObject({ after: z.string().optional(), since: since.optional() }),
    answer: z.object({
      pages: z.array(z.object({ events: z.array(eventSchema), cursor: z.string() })),
      more: z.boolean(),
    }),
  },
  contention: {
    method: "GET",
    summary: "What the store counted that is not an event, and the state of its evidence.",
    request: z.strictObject({ since }),
    answer: z.object({
      attempts: z.int(),
      conflicts: z.int(),
      retries: z.int(),
      failedPushes: z.int(),
      latencyMs: z.number().optional(),
      contended: z.array(z.object({ unit: z.string(), conflicts: z.int() })),
      auditability,
    }),
  },
} satisfies Record<string, Endpoint>;

export const healthSchema = z.object({ status: z.enum(["ok", "degraded", "unavailable"]), auditability });

export const errorSchema = z.object({ error: z.object({ code: z.string(), message: z.string(), hint: z.string() }) });

/** The outcomes that are answered with another status than 200, so that `curl --fail` fails on them. */
export const REFUSAL_STATUSES: Record<string, 403 | 409> = { denied: 403, conflict: 409, expired: 409 };
