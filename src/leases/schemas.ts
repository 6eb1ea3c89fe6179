// For what a store or a stranger sends. Loading zod takes longer than an acquire, so the rules never import this.
import { z } from "zod";
import { isId, isMetadata, isReason, LONGEST_TTL_MS } from "./limits.js";
import type { LeaseCommand, Proof } from "./rules/commands.js";
import { EVENT_TYPES, type LeaseEvent } from "./rules/events.js";
import { MEMBER_STATUSES, TRUST_TIERS } from "./rules/roster.js";
import type { Caps, Settings, SettingsChange } from "./rules/settings.js";
import type { Grant } from "./rules/state.js";

const id = z.string().refine(isId, "must be 1 to 200 characters, without control characters");
const reason = z.string().refine(isReason, "must be 1 to 1000 characters, without control characters");
const metadata = z.record(z.string(), z.string()).refine(isMetadata, "must be at most 4 KiB");
const keyHash = z.string().regex(/^[0-9a-f]{64}$/);
const positive = z.int().min(1);
const ttlMs = positive.max(LONGEST_TTL_MS);
const limit = z.int().min(0).nullable();

const member = z.strictObject({
  agent: id,
  owner: id,
  publicKey: z
    .string()
    .regex(/^[\w-]{43}$/, "must be the 43 characters that `drover lease keygen` printed")
    .optional(),
  tier: z.enum(TRUST_TIERS),
  status: z.enum(MEMBER_STATUSES),
});

const owner = z.strictObject({
  name: id,
  fork: reason.optional(),
  quota: z
    .strictObject({
      liveLeases: limit,
      openPullRequests: limit,
      claimsPerHour: limit,
      failuresPerHour: positive.nullable(),
    })
    .partial()
    .optional(),
});

const caps = z.strictObject({
  unitCap: positive,
  unitCaps: z.array(z.strictObject({ pattern: id, cap: positive })).max(100),
  agentCap: positive.nullable(),
});

export const capsSchema: z.ZodType<Caps> = caps;

const adjustable = caps.extend({
  shards: positive.max(256),
  minTtlMs: ttlMs,
  maxTtlMs: ttlMs,
  paused: z.boolean(),
  denylist: z.array(id).max(10_000),
});

export const changeSchema: z.ZodType<SettingsChange> = adjustable
  .extend({ member, owner, ifRevision: positive })
  .partial();

export const settingsSchema: z.ZodType<Settings> = adjustable.extend({
  storeId: id,
  revision: positive,
  roster: z.strictObject({ members: z.array(member), owners: z.array(owner) }).nullable(),
});

export const grantSchema: z.ZodType<Grant> = z.object({
  leaseId: id,
  unit: id,
  agent: id,
  keyHash,
  token: positive,
  generation: positive,
  acquiredAt: z.int(),
  expiresAt: z.int(),
  ttlMs,
  metadata,
});

export const proofSchema: z.ZodType<Proof> = z.strictObject({
  signer: id,
  storeId: id,
  nonce: id,
  deadline: z.int(),
  signature: z.string().max(100),
});

const signed = z.strictObject({ proof: proofSchema });

/** A signed command that changes something. */
export const signedCommandSchema: z.ZodType<LeaseCommand & { proof: Proof }> = z.discriminatedUnion("op", [
  signed.extend({ op: z.literal("acquire"), unit: id, agent: id, keyHash, ttlMs: ttlMs.optional(), metadata }),
  signed.extend({ op: z.literal("renew"), unit: id, keyHash, ttlMs: ttlMs.optional() }),
  signed.extend({ op: z.literal("release"), unit: id, keyHash, reason: reason.optional() }),
  signed.extend({ op: z.literal("force-release"), unit: id, leaseId: id, reason }),
  signed.extend({ op: z.literal("expire") }),
  signed.extend({ op: z.literal("configure"), change: changeSchema, reason: reason.optional() }),
]);

export const eventSchema: z.ZodType<LeaseEvent> = z.object({
  schema_version: z.literal(1),
  event_id: z.string(),
  event_type: z.enum(EVENT_TYPES),
  lease_id: z.string().nullable(),
  work_unit_id: z.string().nullable(),
  agent_id: z.string().nullable(),
  occurred_at: z.iso.datetime(),
  substrate: z.string(),
  reason: z.string().nullable(),
  metadata_hash: z.string().nullable(),
  token: positive.nullable(),
  expires_at: z.iso.datetime().nullable(),
  signed_by: z.string().optional(),
  forced: z.literal(true).optional(),
  change: changeSchema.optional(),
  caps: z.object({ before: caps, after: caps }).optional(),
});

/** The first thing wrong, in one line. */
export function firstIssue({ issues: [issue] }: z.ZodError): string {
  return [issue?.path.join("."), issue?.message].filter(Boolean).join(": ");
}
