import { headOf } from "../../epic/model/state.js";
import type { Trouble } from "../../epic/rules/step-owner.js";
import { DroverError } from "../../errors.js";
import { fetchNamed, type Run } from "../run/run.js";
import { worktreeName } from "../run/workspaces.js";
import { verifyCommit } from "../steps/verify.js";
import type { Exit } from "./loop.js";

/** A worker's own preflight, which the journal does not hear of. False if it was stopped, or met trouble. */
export async function proveGreen(run: Run, signal: AbortSignal): Promise<boolean> {
  const { ports, journal, manifest } = run;
  const job = { ticket: null, step: "preflight" as const, dispatch: ports.id(), signal };
  ports.report({ type: "note", text: `Checking that ${journal.epic.id} passes verify on this machine.` });
  await fetchNamed(run);
  manifest.setClaim(null);
  const outcome = await verifyCommit(run, job, headOf(journal.epic));
  manifest.setJob(job.dispatch, null);
  await ports.worktrees.remove(run.id, worktreeName(null));
  if (outcome.kind === "passed" || outcome.kind === "stopped") return outcome.kind === "passed";
  const error =
    outcome.kind === "failed" ? `${outcome.command} fails on the epic branch:\n${outcome.output}` : outcome.error;
  run.trouble = { type: "environment-failed", error };
  return false;
}

/** A usage limit passes by itself, so it is a park. What a person must mend is thrown. */
export function exitFor(trouble: Trouble): Exit {
  if (trouble.type === "environment-failed") {
    const hint = "The epic goes on without this machine. Mend it, then run the command again.";
    throw new DroverError("failure", `This machine cannot work: ${trouble.error}`, hint);
  }
  const until = trouble.retryAt ? ` until ${trouble.retryAt}` : "";
  return { exit: "parked", reason: `This machine's ${trouble.tier} model is unavailable${until}: ${trouble.why}` };
}
