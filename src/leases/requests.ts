import { randomUUID } from "node:crypto";
import { DroverError } from "../errors.js";
import type { AcquireRequest, ReleaseRequest, RenewRequest } from "./contract.js";
import { isId, isKey, isMetadata, isReason, LONGEST_TTL_MS } from "./limits.js";
import type { CommandOf } from "./rules/commands.js";
import { digest } from "./rules/digest.js";
import type { SettingsChange } from "./rules/settings.js";

export interface ForceReleaseRequest {
  unit: string;
  leaseId: string;
  reason: string;
}

/** In hex, so that it never starts with a dash. UUIDs come from a pool, which `randomBytes` does not have. */
export function newKey(): string {
  return randomUUID().replaceAll("-", "");
}

export function acquireCommand(request: AcquireRequest & { key: string }): CommandOf<"acquire"> {
  const { metadata = {} } = request;
  demand(isMetadata(metadata), "The metadata is not valid.", "Give names with text values, at most 4 KiB as JSON.");
  const agent = checkedId("agent", request.agent);
  const { unit, keyHash } = holding(request);
  return { op: "acquire", unit, keyHash, agent, ttlMs: checkedTtl(request.ttlMs), metadata: { ...metadata } };
}

export function renewCommand(request: RenewRequest): CommandOf<"renew"> {
  return { op: "renew", ...holding(request), ttlMs: checkedTtl(request.ttlMs) };
}

export function releaseCommand(request: ReleaseRequest): CommandOf<"release"> {
  const { reason } = request;
  return { op: "release", ...holding(request), reason: reason === undefined ? undefined : checkedReason(reason) };
}

export function forceReleaseCommand({ unit, leaseId, reason }: ForceReleaseRequest): CommandOf<"force-release"> {
  const ids = { unit: checkedId("unit", unit), leaseId: checkedId("lease id", leaseId) };
  return { op: "force-release", ...ids, reason: checkedReason(reason) };
}

export async function configureCommand(change: SettingsChange, reason?: string): Promise<CommandOf<"configure">> {
  const { changeSchema, firstIssue } = await import("./schemas.js");
  const parsed = changeSchema.safeParse(change);
  if (!parsed.success) {
    const message = `The settings are not valid: ${firstIssue(parsed.error)}.`;
    throw new DroverError("usage", message, "See `drover lease config --help`.");
  }
  const needsReason = reason !== undefined || change.member || change.owner;
  // Through JSON, so that a field given as undefined is absent, as it will be once stored.
  const plain: SettingsChange = JSON.parse(JSON.stringify(parsed.data));
  return { op: "configure", change: plain, reason: needsReason ? checkedReason(reason ?? "") : undefined };
}

export function checkedId(what: string, id: string): string {
  demand(isId(id), `The ${what} is not a valid id.`, "Use 1 to 200 characters, without control characters.");
  return id;
}

function holding({ unit, key }: { unit: string; key: string }): { unit: string; keyHash: string } {
  demand(isKey(key), "The key is not valid.", "Use 16 to 1000 characters, without control characters.");
  return { unit: checkedId("unit", unit), keyHash: digest(key) };
}

function checkedTtl(ttlMs: number | undefined): number | undefined {
  const fits = ttlMs === undefined || (Number.isInteger(ttlMs) && ttlMs > 0 && ttlMs <= LONGEST_TTL_MS);
  demand(fits, "The TTL is not valid.", "Use a whole number of milliseconds, above zero and up to 365 days.");
  return ttlMs;
}

function checkedReason(reason: string): string {
  demand(isReason(reason), "The reason is missing or not valid.", "Give one line of at most 1000 characters.");
  return reason;
}

function demand(holds: boolean, message: string, hint: string): void {
  if (!holds) throw new DroverError("usage", message, hint);
}
