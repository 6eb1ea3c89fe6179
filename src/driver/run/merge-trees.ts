import type { History } from "../ports.js";

/**
 * The change from `from` to `theirs`, made on `ours`. Only the tree of the result is of use. Commits with no history
 * but a common root make git merge the three trees, and bring in nothing else.
 */
export async function mergeTrees(
  history: History,
  from: string,
  ours: string,
  theirs: string,
): ReturnType<History["merge"]> {
  const message = "Merge three trees";
  const root = await history.commit(from, [], message);
  const [left, right] = [await history.commit(ours, [root], message), await history.commit(theirs, [root], message)];
  return history.merge(left, right, message);
}

/** Takes the change between two commits out of `on`, and says whether that `changes` anything. Undefined on a conflict. */
export async function tryUndo(
  history: History,
  { from, to }: { from: string; to: string },
  on: string,
): Promise<{ sha: string; changes: boolean } | undefined> {
  const { sha, conflicts } = await mergeTrees(history, to, on, from);
  return conflicts.length > 0 ? undefined : { sha, changes: await history.differ(sha, on) };
}
