import type { AgentResult } from "../../agents/contract.js";
import type { Policy } from "../model/policy.js";
import { type Epic, type Ticket, unfinished } from "../model/state.js";
import { revertedMerges } from "./canon.js";
import { mostUrgentFirst } from "./graph.js";

/** A ticket's turn in the merge queue, as far as those behind it depend on it. */
export interface Turn {
  ticket: string;
  /** Its merge onto `base`. There is no `sha` if that conflicts or fails: those behind are then built without it. */
  built?: { base: string; sha?: string };
}

/** What a ticket in the queue builds on. */
export interface Footing {
  base: string;
  /** The merges in `base` that have not landed, oldest first. */
  ahead: { ticket: string; sha: string }[];
  /** Nothing else will land before it. */
  isFirst: boolean;
}

/** What a review ahead knew when it began. */
export interface Sight {
  intent: string;
  /** The merges whose decisions a revert had taken out of the canon. */
  reverted: string;
  /** How many verdicts the register had. */
  verdicts: number;
  /** The tickets of the merges under it that had none, oldest first. Null is a person's own commit. */
  unjudged: (string | null)[];
}

type Judgement = Pick<AgentResult, "verdict" | "flags" | "decisions">;

/** The tickets whose `merge` step is running, in the order in which they joined. None overtakes another. */
export function queued(epic: Epic): Ticket[] {
  const merging = unfinished(epic).filter(({ running }) => running?.step === "merge");
  // Those that one entry started have joined by urgency.
  return mostUrgentFirst(epic, merging).toSorted((a, b) => (a.running?.seq ?? 0) - (b.running?.seq ?? 0));
}

/** With one lane and one slot, no step runs beside another, so nothing is done ahead. */
export function isOneAtATime({ lanes, verifySlots }: Pick<Policy, "lanes" | "verifySlots">): boolean {
  return lanes === 1 && verifySlots === 1;
}

/** Undefined until each of the `earlier` turns is built on the one before it. */
export function footingBehind(head: string, earlier: Turn[]): Footing | undefined {
  const footing: Footing = { base: head, ahead: [], isFirst: earlier.length === 0 };
  for (const { ticket, built } of earlier) {
    if (built?.base !== footing.base) return undefined;
    if (!built.sha) continue;
    footing.base = built.sha;
    footing.ahead.push({ ticket, sha: built.sha });
  }
  return footing;
}

/** A failure on a base that has not landed may be the fault of a ticket ahead, which may yet drop out. */
export function isAtFault({ ahead }: Footing): boolean {
  return ahead.length === 0;
}

/** How many merges a spec or a plan waits for. Those keep their proofs, and the rest are verified again. */
export function mergesBeforeArtifact(length: number, window: number): number {
  return Math.min(Math.ceil(length / 2), window);
}

export function halved(window: number): number {
  return Math.max(1, Math.floor(window / 2));
}

export function sightOf(epic: Epic, { ahead }: Footing): Sight {
  const unjudged = [...epic.unjudged, ...ahead].map(({ ticket }) => ticket);
  return { intent: epic.record.intent, reverted: revertedIn(epic), verdicts: epic.verdicts.length, unjudged };
}

function revertedIn(epic: Epic): string {
  return [...revertedMerges(epic)].sort().join();
}

/** Whether a review of `ticket` that did not see this verdict must be made again. */
export function bearsOn({ verdict, flags = [], decisions = [] }: Judgement, ticket: string): boolean {
  if (flags.length > 0 || verdict === "MATERIAL_DRIFT" || verdict === "LEGITIMATE_DIVERGENCE") return true;
  return decisions.some(({ affects }) => affects.length === 0 || affects.includes(ticket));
}

/** Whether a review ahead still holds. With no `footing`, it is not yet known what will land before the ticket. */
export function stands(epic: Epic, ticket: string, sight: Sight, footing: Footing | undefined): boolean {
  const unseen = epic.verdicts.slice(sight.verdicts);
  if (sight.intent !== epic.record.intent || sight.reverted !== revertedIn(epic)) return false;
  if (unseen.some((verdict) => bearsOn(verdict, ticket))) return false;
  if (!footing) return true;
  const before = [...unseen, ...epic.unjudged, ...footing.ahead];
  return before.length === sight.unjudged.length && before.every(({ ticket }, i) => ticket === sight.unjudged[i]);
}
