import type { Event } from "../../epic/model/events.js";
import { epicBranch, short, ticketBranch } from "../../epic/model/names.js";
import { type Epic, headOf, settledMerges, ticketOf } from "../../epic/model/state.js";
import type { History } from "../ports.js";
import { mergeTrees } from "../run/merge-trees.js";

// A person may rewrite the epic branch in order to purge something. Nothing that they took off it may come back.

/** The events of a take-over in which the branch goes back to `sha`: that, and each merge that is then gone. */
export async function lostMerges(history: History, epic: Epic, sha: string): Promise<Event[]> {
  const events: Event[] = [{ type: "branch-set", sha, ...(sha !== epic.head && { unproved: true }) }];
  for (const merge of [...settledMerges(epic), ...epic.unjudged]) {
    if ((await history.commonAncestor(merge.sha, sha)) !== merge.sha)
      events.push({ type: "merge-lost", sha: merge.sha });
  }
  return events;
}

/**
 * What becomes of a ticket whose merge is not on the rewritten branch at `tip`. If the person kept some of its work, it
 * is done as they left it. If they kept none, only they can say whether it may be merged again.
 */
export async function fateOf(history: History, epic: Epic, ticket: string, merge: string, tip: string): Promise<Event> {
  if (await keptSome(history, merge, headOf(epic), tip)) return { type: "ticket-done", ticket };
  const why = [
    `A person took its merge, ${short(merge)}, off ${epicBranch(epic)}.`,
    `Unblock it to merge ${ticketBranch(epic, ticket)} again as that branch stands, or cancel it.`,
    "If that branch holds what was purged, rewrite it first.",
  ];
  return { type: "blocked", ticket, why: why.join(" ") };
}

/** Whether `tip` has a file as the merge left it, or as later work on the old branch did. */
async function keptSome(history: History, merge: string, oldHead: string, tip: string): Promise<boolean> {
  if (!(await history.has(merge)) || !(await history.has(oldHead))) return false;
  const differing = async (sha: string): Promise<Set<string>> => new Set(await history.changedPaths(sha, tip));
  const [before, after, latest] = [await differing(`${merge}^`), await differing(merge), await differing(oldHead)];
  const changed = await history.changedPaths(`${merge}^`, merge);
  return changed.some((path) => before.has(path) && !(after.has(path) && latest.has(path)));
}

/** The newest commit under `sha` that was once the epic's head, and that a person has since taken off its branch. */
export async function purgedUnder(history: History, epic: Epic, sha: string): Promise<string | undefined> {
  if (!epic.rewritten) return undefined;
  const former = new Set(epic.heads);
  return (await history.between(headOf(epic), sha)).find((commit) => former.has(commit));
}

/** The ticket's own changes since `purged`, as one new commit on the epic's head. There is none if they conflict. */
export async function replay(history: History, epic: Epic, id: string, purged: string): Promise<string | undefined> {
  const message = `${id}: move its work onto the rewritten ${epicBranch(epic)}`;
  const { sha, conflicts } = await mergeTrees(history, purged, headOf(epic), headOf(ticketOf(epic, id)));
  return conflicts.length > 0 ? undefined : history.commit(sha, [headOf(epic)], message);
}
