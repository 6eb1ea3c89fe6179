import type { Event } from "../../epic/model/events.js";
import { headOf, known, ticketOf } from "../../epic/model/state.js";
import { ended, passed } from "../../epic/rules/outcomes.js";
import { isMaturing } from "../../epic/rules/ticket-state.js";
import type { Run } from "../run/run.js";
import type { TicketStepRun } from "../run/workspaces.js";
import { askAgent } from "./run-agent.js";

/** A review of a ticket's spec, plan or whole diff. Its edits are discarded when the worktree is next used. */
export async function review(run: Run, stepRun: TicketStepRun): Promise<void> {
  const ticket = ticketOf(run.journal.epic, stepRun.ticket);
  if (ticket.alreadyDone === "claimed") return confirmAlreadyDone(run, stepRun);
  const ofCode = !isMaturing(ticket, run.policy);
  const to = headOf(ofCode ? ticket : run.journal.epic);
  const from = ofCode ? known(ticket.base, `a base for ${ticket.id}`) : undefined;
  const diff = from ? { from, to, text: await run.ports.history.diff(from, to) } : undefined;
  const { done, setback } = await askAgent(run, stepRun, {
    at: to,
    setup: ofCode ? "tried" : "required",
    briefing: { diff },
  });
  await run.recorder.end(stepRun, (ending) => (done ? passed(ending, done.summary) : setback(ending)));
}

/** `implement` says that the work is already on the epic branch. If the reviewer agrees, the ticket ends with no merge. */
async function confirmAlreadyDone(run: Run, stepRun: TicketStepRun): Promise<void> {
  const { ticket } = stepRun;
  // Files that the implementer left, and git ignores, must not pass for the work.
  await run.workspaces.remove({ ticket });
  const { done, setback } = await askAgent(run, stepRun, {
    at: headOf(run.journal.epic),
    setup: "required",
    briefing: { alreadyDone: true },
  });
  await run.recorder.end(stepRun, (ending): Event[] => {
    if (!done) return setback(ending);
    if (ticketOf(ending.epic, ticket).alreadyDone !== "claimed")
      return [ended(ending, "stopped", "A person has pushed work for it.")];
    const why = "Its work is already there.";
    return [ended(ending, "passed", done.summary), { type: "cancelled", ticket, why, done: true }];
  });
}
