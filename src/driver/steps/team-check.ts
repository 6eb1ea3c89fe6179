import { headOf, known, ticketOf } from "../../epic/model/state.js";
import { checkFailed, findingsOf, passed, returned } from "../../epic/rules/outcomes.js";
import { dueChecks, failureOfCheck, findingsOfCheck, nextCheck } from "../../epic/rules/team-checks.js";
import type { Run } from "../run/run.js";
import type { TicketStepRun } from "../run/workspaces.js";
import { guardDigest } from "./guards.js";
import { askAgent } from "./run-agent.js";
import { isStoppedByGuard, unverified } from "./verify.js";

/** Runs the first of the team's checks that the ticket's work has yet to pass. */
export async function teamCheck(run: Run, stepRun: TicketStepRun): Promise<void> {
  const { ports, policy, recorder } = run;
  const ticket = ticketOf(run.journal.epic, stepRun.ticket);
  const { id } = ticket;
  const [from, to] = [known(ticket.base, `a base for ${id}`), headOf(ticket)];
  // The work may be another machine's, or older than the check, and so may have changed the script that is about to run.
  if (ticket.guardedAs !== guardDigest(run, id) && (await isStoppedByGuard(run, stepRun))) return;
  const { check, record } = nextCheck(dueChecks(ticket, policy), await ports.history.changedPaths(from, to));
  recorder.remark(stepRun, record);
  if (!check) return void (await recorder.end(stepRun, passed));

  if (check.run !== undefined) {
    const outcome = await run.workspaces.verifyOnce(stepRun, to, check);
    await recorder.end(stepRun, (ending) => {
      if (outcome.kind === "failed") return checkFailed(ending, id, failureOfCheck(check.name, outcome));
      return outcome.kind === "passed" ? passed(ending) : unverified(ending, outcome);
    });
    return;
  }
  const { name, prompt, tier } = check;
  const diff = { from, to, text: await ports.history.diff(from, to) };
  const briefing = { diff, check: { name, prompt } };
  const { result, done, setback } = await askAgent(run, stepRun, { at: to, setup: "tried", tier, briefing });
  await recorder.end(stepRun, (ending) => {
    if (result?.status === "findings") return returned(ending, id, findingsOfCheck(name, findingsOf(result)));
    return done ? passed(ending, done.summary) : setback(ending);
  });
}
