import type { AgentResult } from "../../agents/contract.js";
import type { Event } from "../../epic/model/events.js";
import { type Epic, known } from "../../epic/model/state.js";
import { judged } from "../../epic/rules/coherence.js";
import { type Ending, ended, passed } from "../../epic/rules/outcomes.js";
import { ticketBrief } from "../../epic/views/agent-briefing.js";
import type { Run } from "../run/run.js";
import type { StepRun } from "../run/workspaces.js";
import { askAgent } from "./run-agent.js";

type Merge = Epic["unjudged"][number];

export interface Opinion {
  /** Set if it holds a verdict. */
  result?: AgentResult;
  setback(ending: Ending): Event[];
}

/** Has an agent judge the oldest merge that has no verdict yet. */
export async function reviewCoherence(run: Run, stepRun: StepRun): Promise<void> {
  const merge = known(run.journal.epic.unjudged[0], "a merge without a verdict");
  const { result, setback } = await askForVerdict(run, stepRun, merge);
  await run.recorder.end(stepRun, (ending): Event[] => {
    if (!result) return setback(ending);
    if (!ending.epic.unjudged.some(({ sha }) => sha === merge.sha))
      return [ended(stepRun, "stopped", "The merge is gone.")];
    return [...passed(ending, result.summary), ...judged(ending.epic, ending.policy, merge, result)];
  });
}

/** `unjudged` are the merges before it that have no verdict yet. */
export async function askForVerdict(run: Run, stepRun: StepRun, merge: Merge, unjudged?: Merge[]): Promise<Opinion> {
  const from = `${merge.sha}^`;
  const diff = { from, to: merge.sha, text: await run.ports.history.diff(from, merge.sha) };
  const ticket = merge.ticket === null ? undefined : ticketBrief(run.journal.epic, merge.ticket);
  const { result, setback } = await askAgent(run, stepRun, {
    at: merge.sha,
    setup: "skipped",
    briefing: { diff, ticket, unjudged },
  });
  const hasVerdict = result?.verdict && (result.status === "done" || result.status === "findings");
  return { result: hasVerdict ? result : undefined, setback };
}
