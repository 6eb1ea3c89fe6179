import type { Event } from "../../epic/model/events.js";
import { artifactPath } from "../../epic/model/names.js";
import { headOf } from "../../epic/model/state.js";
import { stoppedByGuard, stopsWork, withObjections } from "../../epic/rules/guards.js";
import { ended, failed, passed } from "../../epic/rules/outcomes.js";
import { BranchMovedError } from "../../journal/errors.js";
import { audit } from "../reconcile/epic-branch.js";
import type { Run } from "../run/run.js";
import type { TicketStepRun } from "../run/workspaces.js";
import { screenText } from "./guards.js";
import { provedHead, proveHead } from "./proved-head.js";
import { askAgent } from "./run-agent.js";

/** `spec` and `plan`. The artifact reaches the epic branch with the event that depends on it. */
export async function writeArtifact(run: Run, stepRun: TicketStepRun): Promise<void> {
  const { ticket } = stepRun;
  const kind = stepRun.step === "spec" ? "spec" : "plan";
  const path = artifactPath(run.config.artifacts, run.journal.epic, ticket, kind);
  // Before the agent runs, since even its draft would go to the journal.
  const filtered = await run.ports.filters.againstFile(headOf(run.journal.epic), path);
  if (filtered) return void (await run.recorder.end(stepRun, (ending) => failed(ending, filtered)));
  const answer = await askAgent(run, stepRun, {
    at: provedHead(run),
    setup: "required",
    briefing: { artifactPath: path },
  });
  const { done } = answer;
  const text = await answer.worktree?.read(path);
  const { objections, masked } = await screenText(run, ticket, path, text ?? "");
  if (objections.some(stopsWork)) {
    const kept: Event = { type: "draft-kept", ticket, text: masked };
    await run.recorder.end(stepRun, (ending) =>
      stoppedByGuard(ending, objections, [kept, ...(done ? [] : answer.setback(ending))]),
    );
    return;
  }

  if (!done || !text?.trim()) {
    const missing = `The agent said done, but ${path} is missing, empty or past 1 MiB.`;
    const kept: Event[] = text ? [{ type: "draft-kept", ticket, text }] : [];
    await run.recorder.end(stepRun, (ending) => [
      ...kept,
      ...(done ? failed(ending, missing) : answer.setback(ending)),
    ]);
    return;
  }
  const planned: Event[] =
    kind === "plan"
      ? [{ type: "planned", ticket, files: done.files ?? [], needsCapable: done.needsCapable ?? false }]
      : [];

  const putOff = (why: string): Promise<boolean> =>
    run.recorder.end(stepRun, () => [{ type: "draft-kept", ticket, text }, ended(stepRun, "stopped", why)]);

  const land = async (): Promise<boolean> => {
    for (;;) {
      if (!(await proveHead(run, stepRun)))
        return putOff("A person's commit on the epic branch has not passed verify.");
      if (run.journal.epic.unproved.length > 0) continue;
      const from = headOf(run.journal.epic);
      const sha = await run.ports.history.commitFile(from, path, text, `Write the ${kind} of ${ticket}`);
      const landed: Event = { type: "artifact-landed", ticket, path, sha };
      try {
        return await run.epicBranch.land(stepRun, from, sha, (ending) => [
          landed,
          ...planned,
          ...withObjections(passed(ending, done.summary), objections),
        ]);
      } catch (error) {
        if (!(error instanceof BranchMovedError)) throw error;
        await audit(run, await run.journal.refresh());
        // The audit takes in neither a rewrite, nor a push to an epic that has been closed.
        if (!run.journal.epic.environment?.takeOver && !run.journal.epic.closed) continue;
        return putOff(error.message);
      }
    }
  };
  await run.queue.letThrough(stepRun.signal, () => run.epicBranch.inTurn(land));
}
