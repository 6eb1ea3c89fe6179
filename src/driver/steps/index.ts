import { asDiskFull } from "../../disk.js";
import { epicBranch, ticketBranch } from "../../epic/model/names.js";
import { known, ticketOf } from "../../epic/model/state.js";
import type { Step } from "../../epic/model/steps.js";
import { ended } from "../../epic/rules/outcomes.js";
import { DroverError, messageOf } from "../../errors.js";
import { BranchMovedError } from "../../journal/journal.js";
import { mergeOffer, reviewOffer, verifyOffer } from "../forks/steps.js";
import { fetchNamed, type Run } from "../run/run.js";
import { assess, reviewCoherence } from "./coherence.js";
import { conclude, type Job, type TicketJob } from "./finish.js";
import { openEpicPullRequest, reviewEpic, syncBase, verifyEpic } from "./finish-epic.js";
import { merge, sync } from "./merge.js";
import { preflight } from "./preflight.js";
import { awaitChecks, openPullRequest } from "./pull-request.js";
import { review } from "./review.js";
import { verify } from "./verify.js";
import { writeArtifact } from "./write-artifact.js";
import { writeCode } from "./write-code.js";

type Performer<J> = (run: Run, job: J) => Promise<unknown>;

function ofTicket(performer: Performer<TicketJob>): Performer<Job> {
  return (run, job) => performer(run, { ...job, ticket: known(job.ticket, `a ticket for ${job.step}`) });
}

const PERFORMERS: Record<Step, Performer<Job>> = {
  preflight,
  assess,
  spec: ofTicket(writeArtifact),
  "spec-review": ofTicket(review),
  plan: ofTicket(writeArtifact),
  "plan-review": ofTicket(review),
  sync: ofTicket(sync),
  implement: ofTicket(writeCode),
  review: ofTicket(review),
  fix: ofTicket(writeCode),
  "final-review": ofTicket(review),
  test: ofTicket(writeCode),
  docs: ofTicket(writeCode),
  verify: ofTicket(verify),
  "open-pr": ofTicket(openPullRequest),
  "pr-review": ofTicket(review),
  checks: ofTicket(awaitChecks),
  resolve: ofTicket(writeCode),
  merge: ofTicket(merge),
  "fork-verify": ofTicket(verifyOffer),
  "fork-review": ofTicket(reviewOffer),
  "fork-merge": ofTicket(mergeOffer),
  coherence: reviewCoherence,
  "base-sync": syncBase,
  "epic-verify": verifyEpic,
  "epic-review": reviewEpic,
  "epic-pr": openEpicPullRequest,
};

/** Does the step, and appends how it ended. It throws only what must end the run. */
export async function perform(run: Run, job: Job): Promise<void> {
  try {
    await fetchNamed(run);
    await PERFORMERS[job.step](run, job);
    run.manifest.setJob(job.dispatch, null);
  } catch (caught) {
    const error = asDiskFull(caught) ?? caught;
    if (error instanceof DroverError && error.code !== "failure") throw error;
    // The step broke off, but its agent was paid all the same.
    await conclude(run, job, () => [], run.unrecorded.get(job.dispatch));
    if (error instanceof BranchMovedError)
      return void (await conclude(run, job, () => [ended(job, "stopped", error.message)]));
    if (run.author.kind === "driver" && (await hasLostHead(run, job))) {
      return void (await conclude(run, job, () => [ended(job, "stopped", "A branch was deleted or reset.")]));
    }
    if (!isOfEnvironment(error)) throw bugIn(job, error);
    // A full disk or a locked signing key is no fault of the ticket's. The step stays open, so the next boot saves its work.
    const why = error instanceof DroverError ? `${error.message}\n${error.hint}` : messageOf(error);
    const trouble = { type: "environment-failed", error: why } as const;
    if (run.author.kind === "worker") run.trouble ??= trouble;
    else await run.journal.append(run.author, () => [trouble]);
  }
}

/** A failure that Drover foresaw, or one that the operating system reported. */
function isOfEnvironment(error: unknown): boolean {
  return error instanceof DroverError || (error instanceof Error && "syscall" in error);
}

function bugIn({ ticket, step }: Job, cause: unknown): DroverError {
  const stack = (cause instanceof Error && cause.stack) || String(cause);
  const message = `Drover met a bug of its own in the step ${step}${ticket === null ? "" : ` of ${ticket}`}:\n${stack}`;
  const hint = "Please report it with this text. The next drive saves the step's work, and tries the step again.";
  return new DroverError("failure", message, hint, { cause });
}

/** A person can take a branch's head away before this clone has fetched it. The next re-scan deals with that. */
async function hasLostHead({ journal: { epic }, ports }: Run, { ticket }: Job): Promise<boolean> {
  const heads = new Map([[epicBranch(epic), epic.head]]);
  if (ticket !== null) heads.set(ticketBranch(epic, ticket), ticketOf(epic, ticket).head);
  for (const [branch, head] of heads) {
    if (head && !(await ports.history.has(head)) && (await ports.remote.tips()).get(branch) !== head) return true;
  }
  return false;
}
