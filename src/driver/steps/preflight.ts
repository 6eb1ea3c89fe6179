import type { Event } from "../../epic/model/events.js";
import { baseBranch, epicBranch } from "../../epic/model/names.js";
import type { Epic } from "../../epic/model/state.js";
import { type Ending, ended, environmentFailed, passed } from "../../epic/rules/outcomes.js";
import { baseFixer, verified } from "../../epic/rules/proofs.js";
import { redBaseText, redCommitsText } from "../../epic/views/proofs.js";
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
 * Checks that `verify` passes: on this host before any agent is paid, and after each push by a person. The epic branch is
 * made only then, so that it includes a fix to a failing base, unless a ticket is there to make that fix.
 */
export async function preflight(run: Run, stepRun: StepRun): Promise<void> {
  const { journal, ports } = run;
  const tips = await journal.refresh();
  await run.commits.fetch();
  const { head, redBase, unproved } = journal.epic;
  if (head && redBase && unproved.length === 0 && (await takeMendedBase(run, stepRun, head, tips))) return;
  const existing = tips.get(epicBranch(journal.epic));
  const sha = head ?? existing ?? baseTip(journal.epic, tips);
  // A branch that a person began is cut where it left the base, and the audit finds their commits.
  const cut = head
    ? undefined
    : ((existing && (await ports.history.commonAncestor(existing, baseTip(journal.epic, tips)))) ?? sha);

  const outcome = await run.workspaces.verify(stepRun, sha);
  const isSetup = outcome.kind === "failed" && outcome.command === "setup";
  const base = head && !redBase && unproved.length === 0 ? journal.epic.baseHeld?.sha : undefined;
  const blame = isSetup ? await run.workspaces.blameForSetup(stepRun, sha, base) : undefined;
  await run.recorder.end(stepRun, (ending): Change => {
    const { epic } = ending;
    if (blame === "stopped") return unverified(ending, { kind: "stopped" });
    // The base has passed here, so this host can run the agents that will mend the branch.
    if (blame === "code" && base) return [{ type: "green", host: ports.host.name, sha: base }, ...passed(ending)];
    if (outcome.kind === "passed") {
      const events = green(run, ending, sha, outcome.flake);
      if (!cut) return events;
      const all: Event[] = [{ type: "branch-set", sha: cut }, ...events];
      return existing ? all : run.epicBranch.creation(epic, cut, all);
    }
    if (outcome.kind !== "failed") return unverified(ending, outcome);
    const { command, output } = outcome;
    if (epic.head !== head) return [ended(ending, "stopped", "The epic branch moved meanwhile.")];
    if (epic.unproved.length > 0) return environmentFailed(ending, redCommitsText(epic, run.policy, command, output));
    if (head ? !redBase : existing) return unverified(ending, outcome);
    const fixer = baseFixer(epic);
    if (head || !fixer) return environmentFailed(ending, redBaseText(epic, command, output));
    const why = `${command} fails on ${baseBranch(epic)}, so ${fixer.id} runs first:\n${output}`;
    return run.epicBranch.creation(epic, sha, [{ type: "branch-set", sha, red: true }, ended(ending, "stopped", why)]);
  });
}

function green({ ports, policy }: Run, ending: Ending, sha: string, flake: boolean): Event[] {
  return [verified(policy, null, sha, flake), { type: "green", host: ports.host.name, sha }, ...passed(ending)];
}

/** For a branch that was cut red, and has no ticket left to fix it. True if a fix on the base has reached it. */
async function takeMendedBase(run: Run, stepRun: StepRun, head: string, tips: Tips): Promise<boolean> {
  const { epic } = run.journal;
  const { history } = run.ports;
  const base = baseTip(epic, tips);
  if ((await history.commonAncestor(head, base)) === base) return false;
  const { sha, conflicts } = await history.merge(head, base, `Merge ${baseBranch(epic)} into ${epicBranch(epic)}`);
  const outcome = conflicts.length === 0 ? await run.workspaces.verify(stepRun, sha) : undefined;
  if (outcome?.kind !== "passed") return false;
  return run.epicBranch.inTurn(() =>
    run.epicBranch.land(stepRun, head, sha, (ending) => [
      { type: "base-synced", sha, base },
      ...green(run, ending, sha, outcome.flake),
    ]),
  );
}
