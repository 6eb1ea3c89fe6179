import { formatDuration } from "../../duration.js";
import type { Denied } from "../contract.js";
import { type Answers, type CommandOf, denied, signerOf } from "./commands.js";
import { digest } from "./digest.js";
import type { Draft } from "./draft.js";
import { FAILURE_MEMORY_MS, sweep } from "./end.js";
import { grantEvent } from "./events.js";
import { HOUR_MS, type QuotaUse, refusalOf } from "./policy.js";
import { memberOf, membersOf } from "./roster.js";
import { DEFAULT_TTL_MS, isDriverUnit, type Settings, unitCapOf } from "./settings.js";
import { type Grant, topics } from "./state.js";

type Acquire = CommandOf<"acquire">;

const DENIAL_EVENTS_PER_MINUTE = 10;

export function acquire(draft: Draft, command: Acquire): Answers["acquire"] {
  const { unit, agent, keyHash } = command;
  const holders = draft.onUnit(unit).filter(draft.isLive);
  const earlier = holders.find((grant) => grant.keyHash === keyHash);
  if (earlier?.agent === agent) return granted(draft, earlier);
  if (earlier) return denied("key-in-use", `That key already holds ${unit} for ${earlier.agent}.`);
  if (draft.marked(topics.releasedKey(unit, keyHash)).length > 0) {
    return denied("released", `That key's lease on ${unit} was released. Acquire with a new key.`);
  }

  const refusal = ttlRefusal(draft.settings, command) ?? policyRefusal(draft, command) ?? capRefusal(draft, command);
  if (refusal) return recordDenial(draft, command, refusal);
  if (holders.length >= unitCapOf(draft.settings, unit)) {
    return { outcome: "conflict", holders: holders.map(draft.leaseOf) };
  }
  sweep(draft, draft.onUnit(unit));
  return granted(draft, grant(draft, command));
}

/** Whose standing counts. An operator may sign for an agent of any name. */
export function applicantOf(command: Acquire): string {
  return signerOf(command) ?? command.agent;
}

/** Strangers share one allowance of denial events, or each new name would buy more. */
export function denialsTopic({ roster }: Settings, command: Acquire): string {
  const applicant = applicantOf(command);
  return topics.denials(roster && !memberOf(roster, applicant) ? "" : applicant);
}

export function ttlRefusal(settings: Settings, command: Acquire | CommandOf<"renew">): Denied | undefined {
  const { minTtlMs, maxTtlMs, roster } = settings;
  if (command.ttlMs === undefined || (command.ttlMs >= minTtlMs && command.ttlMs <= maxTtlMs)) return undefined;
  const signer = signerOf(command);
  const isVolunteer = signer !== undefined && roster !== null && memberOf(roster, signer)?.tier !== "operator";
  if (isDriverUnit(command.unit) && !isVolunteer) return undefined;
  return denied("ttl", `This store takes a TTL from ${formatDuration(minTtlMs)} to ${formatDuration(maxTtlMs)}.`);
}

function policyRefusal(draft: Draft, command: Acquire): Denied | undefined {
  const agent = applicantOf(command);
  const owner = memberOf(draft.settings.roster, agent)?.owner;
  const refusal = refusalOf(draft.settings, { agent }, owner === undefined ? {} : usageOf(draft, owner), draft.now);
  // A driver that writes to the store itself goes by a new name on each host.
  return refusal?.reason === "unlisted" && isDriverUnit(command.unit) ? undefined : refusal;
}

function usageOf(draft: Draft, owner: string): QuotaUse {
  const grants = membersOf(draft.settings.roster, owner).flatMap(({ agent }) => draft.heldBy(agent));
  sweep(draft, grants);
  return {
    liveLeases: grants.filter(draft.isLive).length,
    claimsPerHour: draft.marked(topics.claims(owner)).length,
    failedAt: draft.marked(topics.failures(owner)).map((until) => until - FAILURE_MEMORY_MS),
  };
}

function capRefusal(draft: Draft, { unit, agent }: Acquire): Denied | undefined {
  const { agentCap } = draft.settings;
  if (agentCap === null || isDriverUnit(unit)) return undefined;
  const grants = draft.heldBy(agent).filter((held) => !isDriverUnit(held.unit));
  if (grants.filter(draft.isLive).length >= agentCap) {
    return denied("agent-cap", `${agent} already holds as many leases as an agent may, which is ${agentCap}.`);
  }
  // What was not counted must end now, or a client with a slower clock could still renew it.
  sweep(draft, grants);
  return undefined;
}

function recordDenial(draft: Draft, command: Acquire, refusal: Denied): Denied {
  const topic = denialsTopic(draft.settings, command);
  const recent = draft.marked(topic).length;
  if (recent >= DENIAL_EVENTS_PER_MINUTE) return refusal;
  draft.mark(topic, draft.now + 60_000);
  const event_id = `${digest(`${topic} ${draft.now} ${recent}`).slice(0, 24)}-denied`;
  const { unit: work_unit_id, agent: agent_id } = command;
  draft.record({ event_id, event_type: "denied", work_unit_id, agent_id, reason: refusal.reason }, command);
  return refusal;
}

function grant(draft: Draft, command: Acquire): Grant {
  const { settings, now } = draft;
  const { unit, agent, keyHash, metadata } = command;
  const ttlMs = command.ttlMs ?? Math.max(settings.minTtlMs, Math.min(DEFAULT_TTL_MS, settings.maxTtlMs));
  const token = ++draft.token;
  // Derived, not random, so that a replay of the same commands gives the same leases.
  const leaseId = digest(`${settings.storeId} ${token} ${unit}`).slice(0, 24);
  const times = { acquiredAt: now, expiresAt: now + ttlMs, ttlMs };
  const made: Grant = { leaseId, unit, agent, keyHash, token, generation: 1, ...times, metadata };
  draft.put(made);
  draft.record(grantEvent("acquired", made), command);
  const member = memberOf(settings.roster, applicantOf(command));
  if (member && member.tier !== "operator") draft.mark(topics.claims(member.owner), now + HOUR_MS);
  return made;
}

function granted(draft: Draft, held: Grant): Answers["acquire"] {
  return { outcome: "granted", lease: draft.leaseOf(held), remainingMs: held.expiresAt - draft.now };
}
