import type { Event } from "../../epic/model/events.js";
import { headOf } from "../../epic/model/state.js";
import { type Ending, passed } from "../../epic/rules/outcomes.js";
import { baseMoved } from "../../epic/rules/proofs.js";
import type { Run } from "../run/run.js";
import type { StepRun, Verification } from "../run/workspaces.js";
import { baseTip } from "./preflight.js";
import { unverified } from "./verify.js";

type Failure = Exclude<Verification, { kind: "passed" }>;

/** The end of a step that did not take the base in, since `verify` did not pass on the base alone. */
export function baseFailed(ending: Ending, base: string, failure: Failure): Event[] {
  return failure.kind === "failed" ? [baseMoved(base, "base-red"), ...passed(ending)] : unverified(ending, failure);
}

/** Ends a step whose merge with the base did not pass. The base is verified alone, to learn whose fault that is. */
export async function endFailedTrial(
  run: Run,
  stepRun: StepRun,
  base: string,
  failure: Failure,
  ifClashing: Event[] = [],
): Promise<unknown> {
  const alone = failure.kind === "failed" ? await run.workspaces.verify(stepRun, base) : failure;
  return run.recorder.end(stepRun, (ending) =>
    alone.kind === "passed"
      ? [baseMoved(base, "clashes"), ...ifClashing, ...passed(ending)]
      : baseFailed(ending, base, alone),
  );
}

/** Verifies the merge that a person would make now, of an epic that is ready. It moves no branch, and runs no agent. */
export async function tryBase(run: Run, stepRun: StepRun): Promise<unknown> {
  const { journal, ports } = run;
  const head = headOf(journal.epic);
  const base = baseTip(journal.epic, await journal.refresh());
  await run.commits.fetch();
  const { sha, conflicts } = await ports.history.merge(head, base, "Try the base branch");
  if (conflicts.length > 0) {
    // A person may have squashed the epic meanwhile, and edited its files since. The next look at the base records that.
    const isMerged = (await ports.history.landing(head, base)) === "landed";
    const news: Event = isMerged ? baseMoved(base, "later") : { type: "base-conflicted", base };
    return run.recorder.end(stepRun, (ending) => [news, ...passed(ending)]);
  }
  const outcome = await run.workspaces.verify(stepRun, sha);
  if (outcome.kind === "passed")
    return run.recorder.end(stepRun, (ending) => [baseMoved(base, "passed"), ...passed(ending)]);
  return endFailedTrial(run, stepRun, base, outcome, [{ type: "base-conflicted", base, red: true }]);
}
