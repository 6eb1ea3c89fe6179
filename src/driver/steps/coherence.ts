import type { Event } from "../../epic/model/events.js";
import { known } from "../../epic/model/state.js";
import { judged } from "../../epic/rules/coherence.js";
import { ended, passed } from "../../epic/rules/outcomes.js";
import { ticketBrief } from "../../epic/views/agent-briefing.js";
import type { Run } from "../run/run.js";
import type { StepRun } from "../run/workspaces.js";
import { askAgent } from "./run-agent.js";

/** Has an agent judge the oldest merge that has no verdict yet. */
export async function reviewCoherence(run: Run, stepRun: StepRun): Promise<void> {
  const { epic } = run.journal;
  const merge = known(epic.unjudged[0], "a merge without a verdict");
  const from = `${merge.sha}^`;
  const diff = { from, to: merge.sha, text: await run.ports.history.diff(from, merge.sha) };
  const ticket = merge.ticket === null ? undefined : ticketBrief(epic, merge.ticket);
  const { result, setback } = await askAgent(run, stepRun, {
    at: merge.sha,
    setup: "skipped",
    briefing: { diff, ticket },
  });
  await run.recorder.end(stepRun, (ending): Event[] => {
    if (!result?.verdict || (result.status !== "done" && result.status !== "findings")) return setback(ending);
    if (!ending.epic.unjudged.some(({ sha }) => sha === merge.sha))
      return [ended(stepRun, "stopped", "The merge is gone.")];
    return [...passed(ending, result.summary), ...judged(ending.epic, ending.policy, merge, result)];
  });
}
