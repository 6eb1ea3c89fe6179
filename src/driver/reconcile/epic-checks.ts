import type { Author, Event } from "../../epic/model/events.js";
import type { Epic } from "../../epic/model/state.js";
import { isReadyToMerge } from "../../epic/rules/epic-state.js";
import { checkMarks, epicChecksFailed, namesOf } from "../../epic/rules/hosted-checks.js";
import type { PullRequest } from "../../forges/contract.js";
import type { Journal } from "../../journal/journal.js";
import type { Setting } from "../run/run.js";

/** A check that fails on the epic's own pull request is rerun once, and then becomes a corrective ticket. */
export async function pullEpicChecks(
  { ports: { forge }, policy }: Setting,
  journal: Journal,
  by: Author,
  { state, headSha }: PullRequest,
): Promise<void> {
  const marks = checkMarks(headSha);
  const isUnheard = (epic: Epic): boolean =>
    isReadyToMerge(epic) &&
    headSha === (epic.offered?.sha ?? epic.head) &&
    !epic.feedbackTaken.includes(marks.corrected);
  if (!forge || state !== "open" || !isUnheard(journal.epic)) return;
  const checks = await forge.checks(headSha);
  if (namesOf(checks, "failed").length === 0 || namesOf(checks, "pending").length > 0) return;
  const isRerun = !journal.epic.feedbackTaken.includes(marks.rerun) && (await forge.rerunChecks(headSha));
  await journal.append(by, (epic): Event[] => {
    if (!isUnheard(epic)) return [];
    if (isRerun) return [{ type: "feedback-taken", ticket: null, ids: [marks.rerun] }];
    return epicChecksFailed(epic, policy, headSha, checks);
  });
}
