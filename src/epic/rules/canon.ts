import { type Decision, type Epic, ticketOf, unfinished } from "../model/state.js";

/** The merges that have been reverted, or are on their way out. */
export function revertedMerges(epic: Epic): Set<string> {
  const done = [...epic.tickets.values()].flatMap(({ reverted }) => reverted?.merge ?? []);
  const ordered = unfinished(epic).flatMap(({ corrective }) => corrective?.reverts ?? []);
  return new Set([...done, ...ordered.flatMap((id) => ticketOf(epic, id).mergeSha ?? [])]);
}

/**
 * The decisions in force. Those of a reverted merge are not, and what only they had superseded is again. This is worked
 * out and not stored, so that it also holds for a verdict that comes late, and ends if the revert is cancelled.
 */
export function canonOf(epic: Epic): Decision[] {
  const reverted = revertedMerges(epic);
  const isReverted = ({ merge }: Decision): boolean => merge !== null && reverted.has(merge);
  const superseded = new Set<string>();
  const released = new Set<string>();
  for (const decision of reverted.size > 0 ? epic.decisions.toReversed() : []) {
    const lapses = (isReverted(decision) || decision.withdrawn) && !superseded.has(decision.id);
    for (const id of decision.supersedes) (lapses ? released : superseded).add(id);
  }
  const isBack = ({ id, withdrawn }: Decision): boolean => released.has(id) && !superseded.has(id) && !withdrawn;
  return epic.decisions.filter((decision) => !isReverted(decision) && (decision.inForce || isBack(decision)));
}
