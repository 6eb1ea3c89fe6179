import { headOf, known, ticketOf } from "../../epic/model/state.js";
import { passed } from "../../epic/rules/outcomes.js";
import { isMaturing } from "../../epic/rules/ticket-state.js";
import type { Run } from "../run/run.js";
import { conclude, type TicketJob } from "./finish.js";
import { askAgent } from "./run-agent.js";

/** A review of a ticket's spec, plan or whole diff. Its edits are discarded when the worktree is next used. */
export async function review(run: Run, job: TicketJob): Promise<void> {
  const ticket = ticketOf(run.journal.epic, job.ticket);
  const ofCode = !isMaturing(ticket, run.policy);
  const to = headOf(ofCode ? ticket : run.journal.epic);
  const from = ofCode ? known(ticket.base, `a base for ${ticket.id}`) : undefined;
  const diff = from ? { from, to, text: await run.ports.history.diff(from, to) } : undefined;
  const { done, setback, spent } = await askAgent(run, job, {
    at: to,
    setup: ofCode ? "tried" : "required",
    briefing: { diff },
  });
  await conclude(run, job, (ending) => (done ? passed(ending, done.summary) : setback(ending)), spent);
}
