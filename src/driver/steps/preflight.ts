import type { Event } from "../../epic/model/events.js";
import { baseBranch, epicBranch } from "../../epic/model/names.js";
import type { Epic } from "../../epic/model/state.js";
import { passed } from "../../epic/rules/outcomes.js";
import { DroverError } from "../../errors.js";
import type { Change } from "../../journal/journal.js";
import type { Tips } from "../../journal/port.js";
import type { Run } from "../run/run.js";
import type { StepRun } from "../run/workspaces.js";
import { unverified } from "./verify.js";

export function baseTip(epic: Epic, tips: Tips): string {
  const tip = tips.get(baseBranch(epic));
  if (tip) return tip;
  throw new DroverError(
    "failure",
    `The remote has no branch ${baseBranch(epic)}, the base of ${epic.id}.`,
    "Push it again.",
  );
}

/**
 * Checks that `verify` passes on this host before any agent is paid. The epic branch is made only then, so that it
 * includes a fix to a failing base.
 */
export async function preflight(run: Run, stepRun: StepRun): Promise<void> {
  const { journal, ports } = run;
  const tips = await journal.refresh();
  await run.commits.fetch();
  const branch = epicBranch(journal.epic);
  const existing = tips.get(branch);
  const sha = journal.epic.head ?? existing ?? baseTip(journal.epic, tips);
  // A branch that a person began is cut where it left the base, and the audit finds their commits.
  const cut = journal.epic.head
    ? undefined
    : ((existing && (await ports.history.commonAncestor(existing, baseTip(journal.epic, tips)))) ?? sha);

  const outcome = await run.workspaces.verify(stepRun, sha);
  await run.recorder.end(stepRun, (ending): Change => {
    if (outcome.kind !== "passed") return unverified(ending, outcome);
    const events: Event[] = [
      { type: "verified", ticket: null, sha, flake: outcome.flake },
      { type: "green", host: ports.host.name, sha },
      ...passed(ending),
    ];
    if (!cut) return events;
    const all: Event[] = [{ type: "branch-set", sha: cut }, ...events];
    return existing ? all : run.epicBranch.creation(ending.epic, cut, all);
  });
}
