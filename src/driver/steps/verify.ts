import type { Event } from "../../epic/model/events.js";
import { headOf, known, ticketOf } from "../../epic/model/state.js";
import { checkFailed, type Ending, ended, environmentFailed, failed, passed } from "../../epic/rules/outcomes.js";
import type { ShellOutcome } from "../../workers/contract.js";
import type { Run } from "../run/run.js";
import { posting, setUp, worktreeAt } from "../run/workspaces.js";
import { conclude, type Job, type TicketJob } from "./finish.js";

export type Verification =
  | { kind: "passed"; flake: boolean }
  | { kind: "failed"; command: "setup" | "verify"; output: string }
  | Extract<ShellOutcome, { kind: "environment" | "stopped" }>;

/** Verifies the exact commit in a fresh worktree, where nothing that an agent left uncommitted can help it pass. */
export async function verifyCommit(run: Run, job: Job, sha: string): Promise<Verification> {
  const first = await tryOnce(run, job, sha);
  if (first.kind !== "failed") return first;
  const second = await tryOnce(run, job, sha);
  return second.kind === "passed" ? { kind: "passed", flake: true } : second;
}

async function tryOnce(run: Run, job: Job, sha: string): Promise<Verification> {
  const worktree = await worktreeAt(run, job, sha, true);
  const setup = await setUp(run, job, worktree, sha);
  const command = setup.kind === "passed" ? "verify" : "setup";
  const outcome =
    command === "setup"
      ? setup
      : await run.ports.workers.shell("verify", run.config.verify, posting(run, job, worktree));
  if (outcome.kind === "failed") return { ...outcome, command };
  return outcome.kind === "passed" ? { kind: "passed", flake: false } : outcome;
}

/** The events for a verification that did not pass. A failure on the epic's own commit is the environment's. */
export function unverified(ending: Ending, outcome: Exclude<Verification, { kind: "passed" }>): Event[] {
  if (outcome.kind === "stopped") return [ended(ending, "stopped", "Asked to stop.")];
  if (outcome.kind === "environment") return environmentFailed(ending, outcome.error);
  const { command, output } = outcome;
  if (ending.ticket === null)
    return environmentFailed(ending, `${command} fails before any agent's change:\n${output}`);
  return checkFailed(ending, ending.ticket, `${command} failed:\n${output}`);
}

export async function verify(run: Run, job: TicketJob): Promise<void> {
  const { ticket } = job;
  const subject = ticketOf(run.journal.epic, ticket);
  const sha = headOf(subject);
  if (!(await run.ports.history.differ(known(subject.base, `a base for ${ticket}`), sha))) {
    const why = "There is no difference from the epic branch.";
    await conclude(run, job, (ending) => [...failed(ending, why), { type: "moved", ticket, to: "implement" }]);
    return;
  }
  const outcome = await verifyCommit(run, job, sha);
  await conclude(run, job, (ending) => {
    if (outcome.kind !== "passed") return unverified(ending, outcome);
    return [{ type: "verified", ticket, sha, flake: outcome.flake }, ...passed(ending)];
  });
}
