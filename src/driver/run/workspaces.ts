import { isForkStep } from "../../epic/model/steps.js";
import { FencedError } from "../../journal/journal.js";
import type { ShellOutcome } from "../../workers/contract.js";
import type { ManifestJob } from "../manifest.js";
import type { Posting, Worktree } from "../ports.js";
import type { Job } from "../steps/finish.js";
import type { Run } from "./run.js";

export type Site = Omit<Job, "step"> & Pick<ManifestJob, "step">;

export function worktreeName(ticket: string | null): string {
  return ticket === null ? "epic" : `ticket-${ticket}`;
}

/** Undefined for a worktree in which no ticket's own work is written. */
export function ticketOfWorktree(name: string): string | undefined {
  return /^ticket-(.+)$/.exec(name)?.[1];
}

export function worktreeOf({ ticket, step }: Site): string {
  return isForkStep(step) ? `fork-${ticket}` : worktreeName(ticket);
}

/** The job's worktree, at the commit. One that is not `fresh` keeps its ignored files, such as what `setup` installed. */
export async function worktreeAt(run: Run, job: Site, sha: string, fresh = false): Promise<Worktree> {
  const name = worktreeOf(job);
  // Drover's git never enters a worktree in which a fork's code has run: that one is only ever removed.
  const untrusted = isForkStep(job.step);
  const found = fresh || untrusted ? undefined : run.ports.worktrees.find(run.id, name);
  if (found) {
    await found.reset(sha);
    return found;
  }
  run.readied.delete(name);
  return run.ports.worktrees.create(run.id, name, sha, untrusted);
}

/** Runs `setup`, unless it has passed in this worktree. */
export async function setUp(run: Run, job: Site, worktree: Worktree, sha: string): Promise<ShellOutcome> {
  const name = worktreeOf(job);
  if (!run.config.setup || run.readied.has(name)) return { kind: "passed" };
  const outcome = await run.ports.workers.shell("setup", run.config.setup, posting(run, job, worktree));
  if (isForkStep(job.step)) return outcome;
  if (outcome.kind === "passed") {
    await worktree.adoptSetup(sha);
    run.readied.add(name);
  } else await worktree.reset(sha);
  return outcome;
}

/** `start` is given for a worker whose edits a successor should save. */
export function posting(run: Run, job: Site, worktree: Worktree, start: string | null = null): Posting {
  const { ticket, step, dispatch, signal } = job;
  return {
    epic: run.journal.epic.id,
    dispatch,
    signal,
    worktree: worktree.path,
    untrusted: isForkStep(step),
    enlist(worker) {
      run.manifest.setJob(dispatch, { ticket, step, dispatch, worker, start });
      // A successor writes its claim and then reads the manifests. With this order here, one always sees the other.
      if (run.manifest.isSucceeded()) throw new FencedError("Another driver on this machine has taken over.");
    },
  };
}
