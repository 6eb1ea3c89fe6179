import type { Event } from "../../epic/model/events.js";
import { headOf, known, ticketOf } from "../../epic/model/state.js";
import { checkFailed, type Ending, ended, environmentFailed, failed, passed } from "../../epic/rules/outcomes.js";
import type { Run } from "../run/run.js";
import type { TicketStepRun, Verification } from "../run/workspaces.js";

/** The events for a verification that did not pass. A failure on the epic's own commit is the environment's. */
export function unverified(ending: Ending, outcome: Exclude<Verification, { kind: "passed" }>): Event[] {
  if (outcome.kind === "stopped") return [ended(ending, "stopped", "Asked to stop.")];
  if (outcome.kind === "environment") return environmentFailed(ending, outcome.error);
  const { command, output } = outcome;
  if (ending.ticket === null)
    return environmentFailed(ending, `${command} fails before any agent's change:\n${output}`);
  return checkFailed(ending, ending.ticket, `${command} failed:\n${output}`);
}

export async function verify(run: Run, stepRun: TicketStepRun): Promise<void> {
  const { ticket } = stepRun;
  const subject = ticketOf(run.journal.epic, ticket);
  const sha = headOf(subject);
  if (!(await run.ports.history.differ(known(subject.base, `a base for ${ticket}`), sha))) {
    const why = "There is no difference from the epic branch.";
    await run.recorder.end(stepRun, (ending) => [...failed(ending, why), { type: "moved", ticket, to: "implement" }]);
    return;
  }
  const outcome = await run.workspaces.verify(stepRun, sha);
  await run.recorder.end(stepRun, (ending) => {
    if (outcome.kind !== "passed") return unverified(ending, outcome);
    return [{ type: "verified", ticket, sha, flake: outcome.flake }, ...passed(ending)];
  });
}
