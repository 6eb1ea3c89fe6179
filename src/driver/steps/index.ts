import { epicBranch, ticketBranch } from "../../epic/model/names.js";
import { known, ticketOf } from "../../epic/model/state.js";
import type { Step } from "../../epic/model/steps.js";
import { hasOfferedBranch } from "../../epic/rules/offered-branch.js";
import { ended } from "../../epic/rules/outcomes.js";
import { DroverError, messageOf } from "../../errors.js";
import { BranchMovedError } from "../../journal/errors.js";
import { checkOffer, mergeOffer, reviewOffer, verifyOffer } from "../forks/steps.js";
import type { Run } from "../run/run.js";
import type { StepRun, TicketStepRun } from "../run/workspaces.js";
import { assess } from "./assess.js";
import { reviewCoherence } from "./coherence.js";
import { openEpicPullRequest, reviewEpic, syncBase, verifyEpic } from "./finish-epic.js";
import { merge } from "./merge.js";
import { offerBranch } from "./offer-branch.js";
import { preflight } from "./preflight.js";
import { requireProved } from "./proved-head.js";
import { awaitChecks, openPullRequest } from "./pull-request.js";
import { revert } from "./revert.js";
import { review } from "./review.js";
import { teamCheck } from "./team-check.js";
import { updateFromEpic } from "./update-from-epic.js";
import { verify } from "./verify.js";
import { writeArtifact } from "./write-artifact.js";
import { writeCode } from "./write-code.js";

type Performer<J> = (run: Run, stepRun: J) => Promise<unknown>;

function ofTicket(performer: Performer<TicketStepRun>): Performer<StepRun> {
  return (run, stepRun) =>
    performer(run, { ...stepRun, ticket: known(stepRun.ticket, `a ticket for ${stepRun.step}`) });
}

const PERFORMERS: Record<Step, Performer<StepRun>> = {
  preflight,
  assess,
  spec: ofTicket(writeArtifact),
  "spec-review": ofTicket(review),
  plan: ofTicket(writeArtifact),
  "plan-review": ofTicket(review),
  sync: ofTicket(updateFromEpic),
  revert: ofTicket(revert),
  implement: ofTicket(writeCode),
  review: ofTicket(review),
  fix: ofTicket(writeCode),
  "final-review": ofTicket(review),
  test: ofTicket(writeCode),
  docs: ofTicket(writeCode),
  verify: ofTicket(verify),
  "team-check": ofTicket(teamCheck),
  "open-pr": ofTicket(openPullRequest),
  "pr-review": ofTicket(review),
  checks: ofTicket(awaitChecks),
  resolve: ofTicket(writeCode),
  merge: ofTicket(merge),
  "fork-verify": ofTicket(verifyOffer),
  "fork-check": ofTicket(checkOffer),
  "fork-review": ofTicket(reviewOffer),
  "fork-merge": ofTicket(mergeOffer),
  coherence: reviewCoherence,
  "base-sync": syncBase,
  "epic-verify": verifyEpic,
  "epic-review": reviewEpic,
  "epic-pr": (run, stepRun) =>
    (hasOfferedBranch(run.journal.epic, run.policy) ? offerBranch : openEpicPullRequest)(run, stepRun),
};

/** Does the step, and appends how it ended. It throws only what must end the run. */
export async function perform(run: Run, stepRun: StepRun): Promise<void> {
  try {
    await handOnWorktree(run, stepRun);
    await run.commits.fetchNamed();
    if (stepRun.step !== "preflight") requireProved(run);
    await PERFORMERS[stepRun.step](run, stepRun);
    run.manifest.setWorker(stepRun.dispatch, null);
  } catch (caught) {
    const error = run.ports.host.asDiskFull(caught) ?? caught;
    if (error instanceof DroverError && error.code !== "failure") throw error;
    // The step broke off, but its agent was paid all the same.
    await run.recorder.end(stepRun, () => []);
    if (error instanceof BranchMovedError)
      return void (await run.recorder.end(stepRun, () => [ended(stepRun, "stopped", error.message)]));
    if (run.recorder.reconciles && (await hasLostHead(run, stepRun))) {
      return void (await run.recorder.end(stepRun, () => [
        ended(stepRun, "stopped", "A branch was deleted or reset."),
      ]));
    }
    if (!isOfEnvironment(error)) throw bugIn(stepRun, error);
    // A full disk or a locked signing key is no fault of the ticket's. The step stays open, so the next boot saves its work.
    const why = error instanceof DroverError ? `${error.message}\n${error.hint}` : messageOf(error);
    await run.recorder.park({ type: "environment-failed", error: why });
  }
}

/** A ticket that waits to merge has given up its lane, and the next ticket can use its worktree. */
async function handOnWorktree({ manifest, workspaces }: Run, { ticket, step }: StepRun): Promise<void> {
  if (step === "merge" && ticket !== null && !manifest.hasWorkerOf(ticket)) await workspaces.remove({ ticket });
}

/** A failure that Drover foresaw, or one that the operating system reported. */
function isOfEnvironment(error: unknown): boolean {
  return error instanceof DroverError || (error instanceof Error && "syscall" in error);
}

function bugIn({ ticket, step }: StepRun, cause: unknown): DroverError {
  const stack = (cause instanceof Error && cause.stack) || String(cause);
  const message = `Drover met a bug of its own in the step ${step}${ticket === null ? "" : ` of ${ticket}`}:\n${stack}`;
  const hint = "Please report it with this text. The next drive saves the step's work, and tries the step again.";
  return new DroverError("failure", message, hint, { cause });
}

/** A person can take a branch's head away before this clone has fetched it. The next re-scan deals with that. */
async function hasLostHead({ journal: { epic }, ports }: Run, { ticket }: StepRun): Promise<boolean> {
  const heads = new Map([[epicBranch(epic), epic.head]]);
  if (ticket !== null) heads.set(ticketBranch(epic, ticket), ticketOf(epic, ticket).head);
  for (const [branch, head] of heads) {
    if (head && !(await ports.history.has(head)) && (await ports.remote.tips()).get(branch) !== head) return true;
  }
  return false;
}
