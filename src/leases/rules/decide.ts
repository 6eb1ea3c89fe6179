import type { Renewed } from "../contract.js";
import { acquire, ttlRefusal } from "./acquire.js";
import { type Answer, type Answers, type CommandOf, denied, type LeaseCommand } from "./commands.js";
import { canonicalJson } from "./digest.js";
import { type Changes, Draft } from "./draft.js";
import { forceRelease, notHolder, release, sweep } from "./end.js";
import { grantEvent } from "./events.js";
import { standingOf } from "./policy.js";
import { checkProof } from "./proof.js";
import { capsOf, changed, type Settings } from "./settings.js";
import type { Grant, State } from "./state.js";

export interface Decision {
  /** One for each command, in order. */
  answers: Answer[];
  /** Undefined if there is nothing to write. */
  changes: Changes | undefined;
}

/**
 * Every rule of every store. `state` must hold what `needsOf` names for these commands, and is not changed.
 * A `configure` alters what the commands after it need, so it must be alone in its batch.
 */
export function decide(state: State, commands: readonly LeaseCommand[], now: number): Decision {
  const draft = new Draft(state, now);
  const answers = commands.map((command) => checkProof(draft, command) ?? answer(draft, command));
  return { answers, changes: draft.changes() };
}

function answer(draft: Draft, command: LeaseCommand): Answer {
  const live = (grants: Grant[]): Answers["list"] => ({ leases: grants.filter(draft.isLive).map(draft.leaseOf) });
  switch (command.op) {
    case "acquire":
      return acquire(draft, command);
    case "renew":
      return renew(draft, command);
    case "release":
      return release(draft, command);
    case "force-release":
      return forceRelease(draft, command);
    case "expire":
      return { expired: sweep(draft, draft.all()).map(draft.leaseOf) };
    case "configure":
      return configure(draft, command);
    case "inspect":
      return live(draft.onUnit(command.unit));
    case "list":
      return live(draft.all().filter(({ agent }) => command.agent === undefined || agent === command.agent));
    case "settings":
      return { settings: structuredClone(draft.settings) };
  }
}

function renew(draft: Draft, command: CommandOf<"renew">): Renewed {
  const grant = draft.onUnit(command.unit).find(({ keyHash }) => keyHash === command.keyHash);
  if (!grant) return notHolder(command.unit);
  if (!draft.isLive(grant)) return { outcome: "expired" };
  const standing = standingOf(draft.settings, { agent: grant.agent });
  if (standing && "outcome" in standing && standing.reason !== "unlisted") return standing;
  const refusal = ttlRefusal(draft.settings, command);
  if (refusal) return refusal;
  const ttlMs = command.ttlMs ?? grant.ttlMs;
  const renewed = { ...grant, generation: grant.generation + 1, expiresAt: draft.now + ttlMs, ttlMs };
  draft.put(renewed);
  draft.record(grantEvent("renewed", renewed), command);
  return { outcome: "renewed", lease: draft.leaseOf(renewed), remainingMs: ttlMs };
}

function configure(draft: Draft, command: CommandOf<"configure">): Answers["configure"] {
  const { change, reason = null } = command;
  const before = draft.settings;
  const after = changed(before, change);
  if (after.minTtlMs > after.maxTtlMs) return denied("ttl", "The shortest TTL would be above the longest.");
  if (command.proof !== undefined && after.roster && !hasOperator(after)) {
    return denied("no-operator", "That would leave no active operator with a key, so nobody could change it back.");
  }
  if (canonicalJson(after) !== canonicalJson(before)) {
    if ((change.ifRevision ?? before.revision) !== before.revision) {
      return denied("changed", "Someone else changed the settings meanwhile. Look at them, and try again.");
    }
    draft.settings = { ...after, revision: before.revision + 1 };
    const event_id = `${before.storeId}-configured-${draft.settings.revision}`;
    const caps = { before: capsOf(before), after: capsOf(after) };
    draft.record({ event_id, event_type: "configured", reason, change, caps }, command);
  }
  return { settings: structuredClone(draft.settings) };
}

function hasOperator(settings: Settings): boolean {
  return (settings.roster?.members ?? []).some(({ agent, publicKey }) => {
    const standing = standingOf(settings, { agent });
    return publicKey !== undefined && standing !== undefined && "tier" in standing && standing.tier === "operator";
  });
}
