import { ticketMessage } from "../../commit-message.js";
import type { Event, Work } from "../../epic/model/events.js";
import { short } from "../../epic/model/names.js";
import { headOf, known, type Ticket, ticketOf } from "../../epic/model/state.js";
import { ended, passed } from "../../epic/rules/outcomes.js";
import { beforeMerge } from "../../epic/rules/reverts.js";
import { storyOf } from "../../epic/views/commit-story.js";
import { mergeTrees, tryUndo } from "../run/merge-trees.js";
import type { Run } from "../run/run.js";
import type { TicketStepRun } from "../run/workspaces.js";
import { provedHead } from "./proved-head.js";
import { endWithWork } from "./push-work.js";

/** In place of `implement`, and with no agent: undoes a merge, as `git revert` would. Conflicts are left to `resolve`. */
export async function revert(run: Run, stepRun: TicketStepRun): Promise<unknown> {
  const { history } = run.ports;
  const { epic } = run.journal;
  const ticket = ticketOf(epic, stepRun.ticket);
  const target = ticketOf(epic, known(ticket.corrective?.reverts, `what ${ticket.id} reverts`));
  const needless = (why: string, ...more: Event[]): Promise<boolean> =>
    run.recorder.end(stepRun, () => [
      ended(stepRun, "stopped", why),
      ...more,
      { type: "cancelled", ticket: ticket.id, why },
    ]);
  const merge = target.mergeSha;
  if (!merge && target.end === "merged") {
    const why = `A person's rewrite kept work of ${target.id}, in no commit of its own. Cancel this revert, and say what should go with \`drover revise\`.`;
    return run.recorder.end(stepRun, () => [
      ended(stepRun, "stopped", why),
      { type: "blocked", ticket: ticket.id, why },
    ]);
  }
  if (!merge) return needless(`The merge of ${target.id} is no longer on the epic branch.`);

  const head = provedHead(run);
  const before = beforeMerge(target, merge);
  const onHead = await mergeTrees(history, merge, head, before);
  if (onHead.conflicts.length === 0 && !(await history.differ(head, onHead.sha)))
    return needless(`Nothing of ${target.id} is left to take out.`, { type: "reverted", ticket: target.id, sha: head });

  const summary = `Undoes ${short(merge)}, the merge of ${target.id}.`;
  const message = ticketMessage({ ...storyOf(ticket, summary), why: "" }, run.config.commit.style);
  // A branch that it already has goes on, so that nothing is pushed away.
  const [start, base] = ticket.head && ticket.base ? [ticket.head, ticket.base] : [head, head];
  const { sha, conflicts } = start === head ? onHead : await mergeTrees(history, merge, start, before);
  // The guards would refuse conflict markers. As after a merge, they judge what `resolve` makes of them.
  const by = conflicts.length > 0 ? "sync" : "agent";
  const work: Work = { head: await history.commit(sha, [start], message), base, by, conflicts };
  return endWithWork(run, stepRun, work, (ending) => passed(ending, summary));
}

/** Whether this is a revert whose branch has all of the unwanted change still, as when a fix has put it back. */
export async function undoesNothing({ ports: { history }, journal }: Run, ticket: Ticket): Promise<boolean> {
  const target = ticket.corrective?.reverts ? ticketOf(journal.epic, ticket.corrective.reverts) : undefined;
  if (!target?.mergeSha) return false;
  const [head, before] = [headOf(ticket), beforeMerge(target, target.mergeSha)];
  const touched = new Set(await history.changedPaths(known(ticket.base, `a base for ${ticket.id}`), head));
  if ((await history.changedPaths(before, target.mergeSha)).some((path) => touched.has(path))) return false;
  // A later ticket may have moved its code to other files.
  return (await tryUndo(history, { from: before, to: target.mergeSha }, head))?.changes === true;
}
