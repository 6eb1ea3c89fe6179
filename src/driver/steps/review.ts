import { headOf, known, ticketOf } from "../../epic/model/state.js";
import { passed } from "../../epic/rules/outcomes.js";
import { isMaturing } from "../../epic/rules/ticket-state.js";
import type { Run } from "../run/run.js";
import type { TicketStepRun } from "../run/workspaces.js";
import { askAgent } from "./run-agent.js";

/** A review of a ticket's spec, plan or whole diff. Its edits are discarded when the worktree is next used. */
export async function review(run: Run, stepRun: TicketStepRun): Promise<void> {
  const ticket = ticketOf(run.journal.epic, stepRun.ticket);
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
