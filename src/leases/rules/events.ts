import { isoTime } from "../../clock.js";
import { canonicalJson, digest } from "./digest.js";
import type { Caps, SettingsChange } from "./settings.js";
import type { Grant } from "./state.js";

export const EVENT_TYPES = ["acquired", "renewed", "released", "expired", "denied", "configured"] as const;

/** The evidence format, whose keys are older than Drover. A field that does not apply is null. */
export interface LeaseEvent {
  schema_version: 1;
  event_id: string;
  event_type: (typeof EVENT_TYPES)[number];
  lease_id: string | null;
  work_unit_id: string | null;
  agent_id: string | null;
  occurred_at: string;
  substrate: string;
  reason: string | null;
  metadata_hash: string | null;
  token: number | null;
  expires_at: string | null;
  /** Who signed the request, if it was signed. */
  signed_by?: string;
  /** On `released`: an operator ended it without the key. */
  forced?: true;
  /** On `configured`. */
  change?: SettingsChange;
  /** On `configured`, so that a replay knows the caps on either side. */
  caps?: { before: Caps; after: Caps };
}

const NO_METADATA = digest("{}");

export type EventFields = Pick<LeaseEvent, "event_id" | "event_type"> & Partial<LeaseEvent>;

export function eventOf(fields: EventFields, substrate: string, now: number): LeaseEvent {
  return {
    schema_version: 1,
    event_id: fields.event_id,
    event_type: fields.event_type,
    lease_id: null,
    work_unit_id: null,
    agent_id: null,
    occurred_at: isoTime(now),
    substrate,
    reason: null,
    metadata_hash: null,
    token: null,
    expires_at: null,
    ...(fields as Partial<LeaseEvent>),
  };
}

export function grantEvent(type: LeaseEvent["event_type"], grant: Grant, reason?: string): EventFields {
  return {
    event_id: `${grant.leaseId}-${type}-${grant.generation}`,
    event_type: type,
    lease_id: grant.leaseId,
    work_unit_id: grant.unit,
    agent_id: grant.agent,
    reason: reason ?? null,
    metadata_hash: Object.keys(grant.metadata).length === 0 ? NO_METADATA : digest(canonicalJson(grant.metadata)),
    token: grant.token,
    expires_at: isoTime(grant.expiresAt),
  };
}
