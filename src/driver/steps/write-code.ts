import { headOf, ticketOf } from "../rules/epic.js";
import type { Event, Work } from "../rules/events.js";
import { commitLine } from "../rules/names.js";
import { type Ending, failed, passed } from "../rules/outcomes.js";
import type { Run } from "../run.js";
import { askAgent } from "./agent.js";
import { concludeWithWork, type TicketJob } from "./job.js";

/** `implement`, `fix`, `test`, `docs` and `resolve`. Whatever the agent says, what it wrote is kept. */
export async function writeCode(run: Run, job: TicketJob): Promise<void> {
  const { history } = run.ports;
  const { head, base: cutAt, conflicts, record } = ticketOf(run.journal.epic, job.ticket);
  const base = cutAt ?? headOf(run.journal.epic);
  const start = head ?? base;
  const diff = head ? { from: base, to: head, text: await history.diff(base, head) } : undefined;
  const answer = await askAgent(run, job, { at: start, setup: head ? "tried" : "required", briefing: { diff } });
  const end =
    (await answer.worktree?.capture(start, commitLine(`${job.ticket} ${job.step}: ${record.title}`))) ?? start;

  let fault: string | undefined;
  if (answer.done && job.step === "implement" && !(await history.differ(base, end))) {
    fault = "The agent said done, but there is no difference from the epic branch.";
  }
  if (answer.done && job.step === "resolve") fault = await markersLeft(run, end, conflicts);

  const work: Work | undefined = end === start ? undefined : { head: end, base, by: "agent", conflicts: [] };
  const decide = (ending: Ending): Event[] => {
    if (!answer.done) return answer.setback(ending);
    return fault ? failed(ending, fault) : passed(ending, answer.done.summary);
  };
  await concludeWithWork(run, job, work, decide, answer.spent);
}

export async function markersLeft(run: Run, sha: string, conflicts: string[]): Promise<string | undefined> {
  const left = await run.ports.history.withMarkers(sha, conflicts);
  return left.length > 0 ? `Conflict markers are left in ${left.join(", ")}.` : undefined;
}
