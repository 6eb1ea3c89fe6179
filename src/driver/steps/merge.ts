import { known, ticketOf } from "../../epic/model/state.js";
import { stoppedByGuard, stopsWork } from "../../epic/rules/guards.js";
import type { Objection } from "../../guards/objections.js";
import { QueuedMerge } from "../queue/queued-merge.js";
import type { Run } from "../run/run.js";
import type { TicketStepRun } from "../run/workspaces.js";
import { guardDigest, judgeVerified } from "./guards.js";
import { leavePurged } from "./update-from-epic.js";
import { isStoppedByGuard, unverified } from "./verify.js";

/** The ticket's whole time in the merge queue. Nothing is built on it, and none of it runs, before the guards have read it. */
export async function merge(run: Run, stepRun: TicketStepRun): Promise<void> {
  const queued = new QueuedMerge(run, run.queue.join(stepRun));
  try {
    // Its lane is free for another ticket now, and so is its worktree.
    if (!run.manifest.hasWorkerOf(stepRun.ticket)) await run.workspaces.remove({ ticket: stepRun.ticket });
    if (await leavePurged(run, stepRun)) return;
    const objections = await judgeHere(run, stepRun);
    if (objections) await queued.wait(objections);
  } finally {
    await queued.leave();
  }
}

/**
 * The guards' objections to a ticket that may merge. They judge it again if they last did on another machine, or under
 * other settings. There are none if that stops it: the step has then ended.
 */
async function judgeHere(run: Run, stepRun: TicketStepRun): Promise<Objection[] | undefined> {
  const { id, guardedAs, objections, base, head } = ticketOf(run.journal.epic, stepRun.ticket);
  if (guardedAs === guardDigest(run, id) && !objections.some(stopsWork)) return objections;
  if (await isStoppedByGuard(run, stepRun)) return undefined;
  const judged = await judgeVerified(run, stepRun, {
    base: known(base, `a base for ${id}`),
    head: known(head, `a branch for ${id}`),
  });
  if (Array.isArray(judged) && !judged.some(stopsWork)) return judged;
  await run.recorder.end(stepRun, (ending) =>
    Array.isArray(judged)
      ? stoppedByGuard(ending, judged, [{ type: "moved", ticket: id, to: "verify" }])
      : unverified(ending, judged),
  );
  return undefined;
}
