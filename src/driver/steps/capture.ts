import { short } from "../../epic/model/names.js";
import type { Worktree } from "../ports.js";
import type { Run } from "../run/run.js";
import { withoutSecrets } from "./guards.js";

const SUBMODULE_REMEDY =
  "If the change is wanted, push it to the submodule's own repository, and unblock the ticket with a note that names the commit. If not, say so in the note.";

/**
 * Commits what an agent left since `start`. What cannot be part of that commit is kept under the name of the `subject`,
 * and the `fault` tells the next attempt what it is and where.
 */
export async function captureWork(
  { ports }: Run,
  worktree: Worktree,
  subject: string,
  start: string,
  message: string,
): Promise<{ head: string; fault?: string; ignored?: string[]; needsPerson?: boolean }> {
  const { head, leftOut, ignored: names = [] } = await worktree.capture(start, message);
  const ignored = names.length > 0 ? (await withoutSecrets({ ports }, start, names.join("\n"))).split("\n") : [];
  if (leftOut.length === 0) return { head, ignored };
  const lines: string[] = [];
  for (const { what, sha } of leftOut) {
    const where = sha && (await ports.history.keep(`${subject}-${short(sha)}`, sha));
    lines.push(where ? `${what} That work is kept as ${where}.` : what);
  }
  const found = `Not all of the agent's work on ${subject} could be taken.\n${await withoutSecrets({ ports }, start, lines.join("\n"))}`;
  ports.report({ type: "note", text: found });
  if (leftOut.some(({ needsPerson }) => needsPerson))
    return { head, ignored, fault: `${found}\n${SUBMODULE_REMEDY}`, needsPerson: true };
  const remedy =
    "On that machine, every worktree has the branches under saved/: take what is wanted from them. Then leave all of the work in the files, with no new stash, no side branch and no unfinished merge or rebase.";
  return { head, ignored, fault: leftOut.some(({ sha }) => sha) ? `${found}\n${remedy}` : found };
}
