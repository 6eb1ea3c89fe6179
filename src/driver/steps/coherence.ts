import type { Event } from "../../epic/model/events.js";
import { headOf, known } from "../../epic/model/state.js";
import { judged } from "../../epic/rules/coherence.js";
import { ended, passed } from "../../epic/rules/outcomes.js";
import { ticketBrief } from "../../epic/views/agent-briefing.js";
import type { Run } from "../run/run.js";
import { conclude, type Job } from "./finish.js";
import { askAgent } from "./run-agent.js";

export async function assess(run: Run, job: Job): Promise<void> {
  const { done, setback, spent } = await askAgent(run, job, { at: headOf(run.journal.epic), setup: "skipped" });
  await conclude(
    run,
    job,
    (ending): Event[] => {
      if (!done) return setback(ending);
      const proposal: Event = {
        type: "mode-set",
        mode: done.mode ?? "sprint",
        pinned: false,
        why: done.summary || "as assessed",
      };
      return [...(ending.epic.mode ? [] : [proposal]), ...passed(ending, done.summary)];
    },
    spent,
  );
}

/** Gives the oldest merge that has none its verdict. */
export async function reviewCoherence(run: Run, job: Job): Promise<void> {
  const { epic } = run.journal;
  const merge = known(epic.unjudged[0], "a merge without a verdict");
  const from = `${merge.sha}^`;
  const diff = { from, to: merge.sha, text: await run.ports.history.diff(from, merge.sha) };
  const ticket = merge.ticket === null ? undefined : ticketBrief(epic, merge.ticket);
  const { result, setback, spent } = await askAgent(run, job, {
    at: merge.sha,
    setup: "skipped",
    briefing: { diff, ticket },
  });
  await conclude(
    run,
    job,
    (ending): Event[] => {
      if (!result?.verdict || (result.status !== "done" && result.status !== "findings")) return setback(ending);
      if (!ending.epic.unjudged.some(({ sha }) => sha === merge.sha))
        return [ended(job, "stopped", "The merge is gone.")];
      return [...passed(ending, result.summary), ...judged(ending.epic, ending.policy, merge, result)];
    },
    spent,
  );
}
