import type { Event, Work } from "../../epic/model/events.js";
import { headOf, known, type Ticket, ticketOf } from "../../epic/model/state.js";
import { stoppedByGuard, stopsWork, withObjections } from "../../epic/rules/guards.js";
import { checkFailed, type Ending, ended, environmentFailed, failed, passed } from "../../epic/rules/outcomes.js";
import { verified } from "../../epic/rules/proofs.js";
import type { Run } from "../run/run.js";
import type { TicketStepRun, Verification } from "../run/workspaces.js";
import { guardDigest, judgeVerified, screen } from "./guards.js";
import { endScreenedWork } from "./push-work.js";
import { undoesNothing } from "./revert.js";

/**
 * The events for a verification that did not pass. On the epic's own commit, the environment is blamed and no ticket
 * is.
 */
export function unverified(ending: Ending, outcome: Exclude<Verification, { kind: "passed" }>): Event[] {
  if (outcome.kind === "stopped") return [ended(ending, "stopped", "Asked to stop.")];
  if (outcome.kind === "environment") return environmentFailed(ending, outcome.error);
  const { command, output } = outcome;
  if (ending.ticket === null)
    return environmentFailed(ending, `${command} fails before any agent's change:\n${output}`);
  return checkFailed(ending, ending.ticket, `${command} failed:\n${output}`);
}

/** Only a person can tell whether a revert had nothing left to undo, or its conflicts were resolved the wrong way. */
function unchanged(ending: Ending, { id, corrective }: Ticket): Event[] {
  if (!corrective?.reverts) return failed(ending, "There is no difference from the epic branch.");
  const why = `With its conflicts resolved, the revert changes nothing. Cancel this revert if nothing of ${corrective.reverts} is left to take out, or unblock it with a note.`;
  return leftToPerson(ending, id, why);
}

function leftToPerson(ending: Ending, ticket: string, why: string): Event[] {
  return [ended(ending, "stopped", why), { type: "blocked", ticket, why }];
}

export async function verify(run: Run, stepRun: TicketStepRun): Promise<void> {
  const { ticket } = stepRun;
  const subject = ticketOf(run.journal.epic, ticket);
  const sha = headOf(subject);
  if (!(await run.ports.history.differ(known(subject.base, `a base for ${ticket}`), sha))) {
    await run.recorder.end(stepRun, (ending) => [
      ...unchanged(ending, subject),
      { type: "moved", ticket, to: "implement" },
    ]);
    return;
  }
  if (await undoesNothing(run, subject)) {
    const why = `The revert changes other files, but takes nothing of ${subject.corrective?.reverts} out. Cancel this revert to keep that work, or unblock it to undo the merge again.`;
    await run.recorder.end(stepRun, (ending) => [
      ...leftToPerson(ending, ticket, why),
      { type: "moved", ticket, to: "implement" },
    ]);
    return;
  }
  if (await isStoppedByGuard(run, stepRun)) return;
  const outcome = await run.workspaces.verify(stepRun, sha);
  const range = { base: known(subject.base, `a base for ${ticket}`), head: sha };
  const judged = outcome.kind === "passed" ? await judgeVerified(run, stepRun, range) : [];
  await run.recorder.end(stepRun, (ending) => {
    if (outcome.kind !== "passed") return unverified(ending, outcome);
    if (!Array.isArray(judged)) return unverified(ending, judged);
    const proof = verified(run.policy, ticket, sha, outcome.flake);
    if (judged.some(stopsWork)) return stoppedByGuard(ending, judged, [proof]);
    return [proof, ...withObjections(passed(ending), judged, guardDigest(run, ticket))];
  });
}

/**
 * Reads the ticket's whole branch, which may hold a person's push or another machine's work, before any of it runs.
 * True if a guard stops it: the step has then ended.
 */
export async function isStoppedByGuard(run: Run, stepRun: TicketStepRun): Promise<boolean> {
  const { ticket } = stepRun;
  const subject = ticketOf(run.journal.epic, ticket);
  const work: Work = {
    base: known(subject.base, `a base for ${ticket}`),
    head: headOf(subject),
    by: "agent",
    conflicts: [],
  };
  const screened = await screen(run, ticket, work);
  if (!screened.objections.some(stopsWork)) return false;
  await endScreenedWork(run, stepRun, screened, (ending) => [
    ended(ending, "passed", ""),
    { type: "moved", ticket, to: "verify" },
  ]);
  return true;
}
