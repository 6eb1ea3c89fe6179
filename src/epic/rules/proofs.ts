import type { Event, EventOf } from "../model/events.js";
import type { Policy } from "../model/policy.js";
import { type AgentCommit, type BaseMove, changedSettings, type ProofSettings } from "../model/proofs.js";
import { type Epic, type Ticket, unfinished } from "../model/state.js";
import { isDelivered, isReadyToMerge } from "./epic-state.js";
import { blockersOf, isHotfix } from "./ticket-state.js";

export const FIXES_BASE = "fixes-base";

const TRIAL_EVERY_MS = 3_600_000;

export function verified(
  { settings }: Policy,
  ticket: string | null,
  sha: string,
  flake: boolean,
): EventOf<"verified"> {
  return { type: "verified", ticket, sha, flake, settings };
}

/** Whether a pass under these settings still counts. One whose settings are not on record does not. */
export function stillCounts(under: ProofSettings | null, policy: Policy): boolean {
  return under !== null && changedSettings(under, policy.settings).length === 0;
}

/** The settings that have changed since the epic's head passed its last `verify`. */
export function changedSinceFinish({ finish, head }: Epic, policy: Policy): string[] {
  const under = finish?.sha === head && finish?.passed !== "base-sync" && finish?.verifiedUnder;
  return under ? changedSettings(under, policy.settings) : [];
}

/** Whether a head that has passed the epic's `verify` needs it again: under new settings, or merged with a moved base. */
export function needsRecheck(epic: Epic, policy: Policy): boolean {
  return changedSinceFinish(epic, policy).length > 0 || (isReadyToMerge(epic) && epic.baseMove?.trial === "trial-due");
}

/** The one ticket that may run on a red base. */
export function baseFixer(epic: Epic): Ticket | undefined {
  const fixers = unfinished(epic).filter(
    (ticket) =>
      ticket.record.labels.includes(FIXES_BASE) &&
      !isHotfix(ticket) &&
      blockersOf(ticket).every((id) => epic.tickets.get(id)?.end),
  );
  return fixers.find(({ inLane }) => inLane) ?? fixers[0];
}

/** Whether nothing may build on the epic's head until it has passed `verify`. */
export function needsProof(epic: Epic): boolean {
  return epic.unproved.length > 0 || (epic.redBase && !baseFixer(epic));
}

/** Whether a person has merged the ticket by hand, in a commit that has yet to pass. */
export function awaitsProof(epic: Epic, ticket: string): boolean {
  return epic.unproved.some((commit) => commit.ticket === ticket);
}

export function baseMoved(sha: string, trial: BaseMove["trial"]): Event {
  return { type: "escalated", key: "base-moved", baseMove: { sha, trial } };
}

/** For an epic that is ready: the first move of the base is tried at once, and later ones at most hourly. */
export function trialNews({ baseMove, baseTried }: Epic, base: string, nowMs: number): Event[] {
  if (baseMove?.trial === "trial-due") return [];
  if (baseTried?.sha === base) return baseMove?.trial === "later" ? [baseMoved(base, baseTried.trial)] : [];
  if (!baseTried || nowMs - Date.parse(baseTried.at) >= TRIAL_EVERY_MS) return [baseMoved(base, "trial-due")];
  return baseMove?.trial === "later" ? [] : [baseMoved(base, "later")];
}

/** For an epic with tickets to go: a base that has moved is taken in once `baseEvery` has passed. */
export function syncNews(epic: Epic, { baseEveryMs }: Policy, base: string, nowMs: number): Event[] {
  const last = epic.baseTried ?? epic.baseHeld;
  if (baseEveryMs === undefined || !last || isDelivered(epic) || epic.baseMove?.trial === "sync-due") return [];
  const isNew = base !== last.sha && base !== epic.baseHeld?.sha;
  return isNew && nowMs - Date.parse(last.at) >= baseEveryMs ? [baseMoved(base, "sync-due")] : [];
}

/** The agents' commits to look for on the base. Once is enough to say it of a ticket. */
export function unreportedCommits({ agentCommits, onBase }: Epic): AgentCommit[] {
  const reported = new Set(onBase.map(({ ticket }) => ticket));
  return agentCommits.filter(({ ticket }) => !reported.has(ticket));
}
