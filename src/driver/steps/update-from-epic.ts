import type { Event, Work } from "../../epic/model/events.js";
import { epicBranch } from "../../epic/model/names.js";
import { headOf, type Ticket, ticketOf } from "../../epic/model/state.js";
import { ended, passed } from "../../epic/rules/outcomes.js";
import { purgedUnder, replay } from "../reconcile/purged-commits.js";
import type { Run } from "../run/run.js";
import type { TicketStepRun } from "../run/workspaces.js";
import { provedHead } from "./proved-head.js";
import { endWithWork } from "./push-work.js";

/** The ticket's branch with the epic branch merged in, or nothing if it has it already. */
export async function withEpicMergedIn(run: Run, ticket: Ticket, base: string): Promise<Work | undefined> {
  if (ticket.base === base) return undefined;
  const message = `Merge ${epicBranch(run.journal.epic)} into ${ticket.id}`;
  const { sha, conflicts } = await run.ports.history.merge(headOf(ticket), base, message);
  return { head: sha, base, by: "sync", conflicts };
}

/** Merging a branch that was cut before a purge would undo the purge. True if it was one: the step has then ended. */
export async function leavePurged(run: Run, stepRun: TicketStepRun): Promise<boolean> {
  const { history } = run.ports;
  const { epic } = run.journal;
  const { ticket } = stepRun;
  const [base, before] = [provedHead(run), headOf(ticketOf(epic, ticket))];
  const purged = await purgedUnder(history, epic, before);
  if (!purged) return false;
  const head = await replay(history, epic, ticket, purged);
  const where = await run.commits.keepAside(ticket, before);
  const what = head ? "moves onto the new branch" : "conflicts with the new branch, and is done again";
  const why = `A person rewrote ${epicBranch(epic)}, so the ticket's work ${what}. The old commits are kept as ${where}.`;
  const again: Event[] = head ? [] : [{ type: "moved", ticket, to: "implement" }];
  const work: Work = { head: head ?? base, base, by: "agent", conflicts: [] };
  await endWithWork(run, stepRun, work, () => [ended(stepRun, "stopped", why), ...again]);
  return true;
}

/** Before more work on a branch that is older than its plan. */
export async function updateFromEpic(run: Run, stepRun: TicketStepRun): Promise<void> {
  await run.workspaces.remove({ ticket: stepRun.ticket });
  if (await leavePurged(run, stepRun)) return;
  const ticket = ticketOf(run.journal.epic, stepRun.ticket);
  await endWithWork(run, stepRun, await withEpicMergedIn(run, ticket, provedHead(run)), passed);
}
