import type { Denied, Released } from "../contract.js";
import { type CommandOf, denied } from "./commands.js";
import type { Draft } from "./draft.js";
import { grantEvent } from "./events.js";
import { HOUR_MS } from "./policy.js";
import { memberOf } from "./roster.js";
import { type Grant, topics } from "./state.js";

/** An hour in which failures add up, and the hour of cooldown after it. */
export const FAILURE_MEMORY_MS = 2 * HOUR_MS;

const RELEASED: Released = { outcome: "released" };

export function release(draft: Draft, command: CommandOf<"release">): Released {
  const { unit, keyHash, reason } = command;
  const grant = draft.onUnit(unit).find((each) => each.keyHash === keyHash);
  if (!grant) return draft.marked(topics.releasedKey(unit, keyHash)).length > 0 ? { ...RELEASED } : notHolder(unit);
  if (!draft.isLive(grant)) return denied("expired", `The lease on ${unit} expired before this release.`);
  retire(draft, grant);
  draft.record(grantEvent("released", grant, reason), command);
  if (reason !== undefined && /^failed\b/i.test(reason)) countFailure(draft, grant, draft.now);
  return { ...RELEASED };
}

export function forceRelease(draft: Draft, command: CommandOf<"force-release">): Released {
  const { unit, leaseId, reason } = command;
  const topic = topics.forcedLease(unit, leaseId);
  if (draft.marked(topic).length > 0) return { ...RELEASED };
  const grant = draft.onUnit(unit).find((each) => each.leaseId === leaseId && draft.isLive(each));
  if (!grant) return denied("no-such-lease", `${unit} has no live lease with the id ${leaseId}.`);
  retire(draft, grant);
  draft.mark(topic, grant.expiresAt);
  draft.record({ ...grantEvent("released", grant, reason), forced: true }, command);
  return { ...RELEASED };
}

/** Ends those of the grants that have expired. Removing one is what keeps its event from being written twice. */
export function sweep(draft: Draft, grants: Grant[]): Grant[] {
  const expired = grants.filter((grant) => !draft.isLive(grant));
  for (const grant of expired) {
    draft.remove(grant);
    draft.record(grantEvent("expired", grant));
    countFailure(draft, grant, grant.expiresAt);
  }
  return expired;
}

export function notHolder(unit: string): Denied {
  return denied("not-holder", `That key holds no lease on ${unit}.`);
}

function retire(draft: Draft, grant: Grant): void {
  draft.remove(grant);
  draft.mark(topics.releasedKey(grant.unit, grant.keyHash), grant.expiresAt);
}

function countFailure(draft: Draft, grant: Grant, failedAt: number): void {
  const member = memberOf(draft.settings.roster, grant.agent);
  if (member && member.tier !== "operator") draft.mark(topics.failures(member.owner), failedAt + FAILURE_MEMORY_MS);
}
