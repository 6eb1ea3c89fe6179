import type { Event } from "../../epic/model/events.js";
import { ticketBranch } from "../../epic/model/names.js";
import { type Epic, ticketOf } from "../../epic/model/state.js";
import { mayLand } from "../../epic/rules/select.js";
import { audit } from "../reconcile/epic-branch.js";
import { pullInputs } from "../reconcile/tracker-and-forge.js";
import type { Run } from "../run/run.js";
import type { TicketStepRun } from "../run/workspaces.js";
import { needsApproval } from "../steps/pull-request.js";
import type { Candidate } from "./candidate.js";

/** `overtaken`: the journal has news, so look again. With `questioned`, the ticket's pull request needs another look. */
type Landing = "ended" | "overtaken" | "moved" | "questioned";

/**
 * Pushes the candidate in one push with its record, after a last look at what people did while it waited. `record` gives
 * the events that end the step, or none if they no longer hold.
 */
export function land(
  run: Run,
  stepRun: TicketStepRun,
  { base, work, head, sha }: Candidate,
  record: (epic: Epic) => Event[] | undefined,
): Promise<Landing> {
  const { journal } = run;
  const { ticket } = stepRun;
  const branch = ticketBranch(journal.epic, ticket);
  const from = ticketOf(journal.epic, ticket).head;
  const { seq } = journal.epic;
  return run.epicBranch.inTurn(async () => {
    const tips = await journal.refresh();
    await audit(run, tips);
    await pullInputs(run, journal, run.recorder.author);
    if (tips.get(branch) !== from) return "moved";
    if (await isQuestioned(run, ticket)) return "questioned";
    const committed: Event[] = work ? [{ type: "committed", ticket, ...work }] : [];
    const ended = await run.epicBranch.tryToLand(stepRun, base, sha, ({ epic, policy }) => {
      const events = mayLand(epic, ticketOf(epic, ticket), policy) ? record(epic) : undefined;
      return events && { events: [...committed, ...events], moves: [{ branch, from, to: head }] };
    });
    if (ended) return "ended";
    return journal.epic.seq === seq ? "moved" : "overtaken";
  });
}

/** Since the checks step, a person has closed or merged the pull request, asked for more, or taken an approval back. */
async function isQuestioned(run: Run, id: string): Promise<boolean> {
  const { forge } = run.ports;
  const ticket = ticketOf(run.journal.epic, id);
  if (!forge || !ticket.pullRequest) return false;
  const { state, feedback, approvals } = await forge.pullRequest(ticket.pullRequest.number);
  // Any approval will do here: a clean merge of the epic branch moves the head, and keeps the review.
  const unapproved = needsApproval(run) && !approvals.some(({ trusted }) => trusted);
  return state !== "open" || unapproved || feedback.some(({ trusted }) => trusted);
}
