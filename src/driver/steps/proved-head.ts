import { epicBranch } from "../../epic/model/names.js";
import { headOf } from "../../epic/model/state.js";
import { verified } from "../../epic/rules/proofs.js";
import { BranchMovedError } from "../../journal/errors.js";
import type { Run } from "../run/run.js";
import type { StepRun } from "../run/workspaces.js";

/** Stops the step, at no attempt, if a person's commit has been found on the epic branch and has yet to pass. */
export function requireProved({ journal: { epic } }: Run): void {
  if (epic.unproved.length > 0) throw new BranchMovedError(epicBranch(epic), epic.head);
}

/** The epic's head, to build on. */
export function provedHead(run: Run): string {
  requireProved(run);
  return headOf(run.journal.epic);
}

/** For a step whose agent is already paid: verifies such commits itself, where stopping would waste that. False if they fail. */
export async function proveHead(run: Run, stepRun: StepRun): Promise<boolean> {
  while (run.journal.epic.unproved.length > 0) {
    const sha = headOf(run.journal.epic);
    await run.commits.fetchNamed();
    const outcome = await run.workspaces.verify(stepRun, sha);
    if (outcome.kind !== "passed") return false;
    await run.recorder.append(() => [verified(run.policy, null, sha, outcome.flake)]);
  }
  return true;
}
