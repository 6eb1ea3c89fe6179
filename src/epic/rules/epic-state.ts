import { epicStateText } from "../../plain-names.js";
import { type Epic, isOver, unfinished, type Verdict } from "../model/state.js";
import { revertedMerges } from "./canon.js";
import { isHotfix } from "./ticket-state.js";

export type EpicState = "awaiting-signoff" | "active" | "ready-for-human-merge" | "merged" | "closed";

/** Entries that wait for a person's ruling. To revert a merge is answer enough. */
export function unresolved(epic: Epic): Verdict[] {
  const flagged = epic.verdicts.filter((verdict) => verdict.flags.length > 0 && verdict.ruling === null);
  if (flagged.length === 0) return flagged;
  const reverted = revertedMerges(epic);
  return flagged.filter(({ sha }) => !reverted.has(sha));
}

export function isCoherencePending(epic: Epic): boolean {
  return epic.unjudged.length > 0 || unresolved(epic).length > 0;
}

export function isDelivered(epic: Epic): boolean {
  return unfinished(epic).every(isHotfix) && !isCoherencePending(epic) && epic.unproved.length === 0;
}

/** The next step toward the epic's pull request, or none if its head has passed them all. */
export function nextFinishStep(epic: Epic): "base-sync" | "epic-verify" | "epic-review" | "epic-pr" | undefined {
  if (!epic.finish || epic.finish.sha !== epic.head) return "base-sync";
  const afterVerify = epic.task?.needsReview === false ? "epic-pr" : "epic-review";
  const after = { "base-sync": "epic-verify", "epic-verify": afterVerify, "epic-review": "epic-pr" } as const;
  return epic.finish.passed === "epic-pr" ? undefined : after[epic.finish.passed];
}

/** The head that the journal names has passed every step, and waits only for a person to merge it. */
export function isReadyToMerge(epic: Epic): boolean {
  return !isOver(epic) && !nextFinishStep(epic) && isDelivered(epic);
}

export function epicState(epic: Epic): EpicState {
  if (!epic.signoff) return "awaiting-signoff";
  if (epic.merged) return "merged";
  if (epic.closed) return "closed";
  // Nobody is asked to merge a branch that no longer holds what was verified.
  return isReadyToMerge(epic) && !epic.environment?.takeOver ? "ready-for-human-merge" : "active";
}

/** It has passed every step, and has no change to show for it, as when all its tickets were cancelled or reverted. */
export function hasNothingToMerge(epic: Epic): boolean {
  const { finish, offered } = epic;
  return epicState(epic) === "ready-for-human-merge" && !!finish && (finish.empty || offered?.sha === finish.base);
}

/** Its state in words, to follow "is". */
export function stateText(epic: Epic): string {
  return epicStateText({ state: epicState(epic), nothingToMerge: hasNothingToMerge(epic) });
}

export function isActive(epic: Epic): boolean {
  return epicState(epic) === "active" && !epic.paused;
}
