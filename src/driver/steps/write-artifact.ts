import type { Event } from "../../epic/model/events.js";
import { artifactPath, epicBranch } from "../../epic/model/names.js";
import { headOf } from "../../epic/model/state.js";
import { type Ending, ended, failed, passed } from "../../epic/rules/outcomes.js";
import { BranchMovedError, type Change } from "../../journal/journal.js";
import { audit } from "../reconcile/epic-branch.js";
import type { Run } from "../run/run.js";
import { conclude, type TicketJob } from "./finish.js";
import { askAgent } from "./run-agent.js";

/** `spec` and `plan`. The artifact reaches the epic branch with the event that depends on it. */
export async function writeArtifact(run: Run, job: TicketJob): Promise<void> {
  const { ticket } = job;
  const kind = job.step === "spec" ? "spec" : "plan";
  const path = artifactPath(run.config.artifacts, run.journal.epic, ticket, kind);
  // Before the agent runs, since even its draft would go to the journal.
  const filtered = await run.ports.filters.againstFile(headOf(run.journal.epic), path);
  if (filtered) return void (await conclude(run, job, (ending) => failed(ending, filtered)));
  const answer = await askAgent(run, job, {
    at: headOf(run.journal.epic),
    setup: "required",
    briefing: { artifactPath: path },
  });
  const { done, spent } = answer;
  const text = await answer.worktree?.read(path);

  if (!done || !text?.trim()) {
    const missing = `The agent said done, but ${path} is missing, empty or past 1 MiB.`;
    const kept: Event[] = text ? [{ type: "draft-kept", ticket, text }] : [];
    await conclude(
      run,
      job,
      (ending) => [...kept, ...(done ? failed(ending, missing) : answer.setback(ending))],
      spent,
    );
    return;
  }
  const planned: Event[] =
    kind === "plan"
      ? [{ type: "planned", ticket, files: done.files ?? [], needsCapable: done.needsCapable ?? false }]
      : [];

  await run.epicBranchTurn(async () => {
    for (;;) {
      const from = headOf(run.journal.epic);
      const sha = await run.ports.history.commitFile(from, path, text, `Write the ${kind} of ${ticket}`);
      const land = (ending: Ending): Change => {
        if (ending.epic.head !== from) throw new BranchMovedError(epicBranch(ending.epic), ending.epic.head);
        const events: Event[] = [
          { type: "artifact-landed", ticket, path, sha },
          ...planned,
          ...passed(ending, done.summary),
        ];
        return { events, moves: [{ branch: epicBranch(ending.epic), from, to: sha }] };
      };
      try {
        return await conclude(run, job, land, spent);
      } catch (error) {
        if (!(error instanceof BranchMovedError)) throw error;
        await audit(run, await run.journal.refresh());
        if (!run.journal.epic.environment?.takeOver) continue;
        return conclude(
          run,
          job,
          () => [{ type: "draft-kept", ticket, text }, ended(job, "stopped", error.message)],
          spent,
        );
      }
    }
  });
}
