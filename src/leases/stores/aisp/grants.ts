import { digest } from "../../rules/digest.js";
import { eventOf, grantEvent, type LeaseEvent } from "../../rules/events.js";
import type { Grant } from "../../rules/state.js";
import type { Revision } from "./branch.js";
import { type Claim, claimPath, liveUntil, parseClaim } from "./format.js";
import { agentKey } from "./keys.js";

export const SUBSTRATE = "aisp";

/** A claim as the rules see it. The format has no token, generation or metadata. */
export function grantOf(claim: Claim): Grant {
  const { unit, agent, claimedAt, ttlSeconds } = claim;
  const times = { acquiredAt: claimedAt, expiresAt: liveUntil(claim), ttlMs: ttlSeconds * 1000 };
  const leaseId = digest(claimPath(claim)).slice(0, 24);
  return { leaseId, unit, agent, keyHash: digest(agentKey(agent)), token: 0, generation: 1, ...times, metadata: {} };
}

/** The event that a change of a file amounts to. A file without readable times has none. */
export function eventsOf({ commit, path, text, before, subject, committedAt }: Revision): LeaseEvent[] {
  const [old, current] = [parseClaim(path, before ?? ""), parseClaim(path, text)];
  const event = (type: LeaseEvent["event_type"], claim: Claim, at: number): LeaseEvent[] => {
    const fields = grantEvent(type, grantOf(claim));
    return [eventOf({ ...fields, event_id: `${commit}-${fields.lease_id}`, token: null }, SUBSTRATE, at)];
  };
  if (current)
    return event(old && current.claimedAt <= liveUntil(old) ? "renewed" : "acquired", current, current.claimedAt);
  return old ? event(subject.startsWith("reap:") ? "expired" : "released", old, committedAt) : [];
}
