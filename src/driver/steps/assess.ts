import type { Event } from "../../epic/model/events.js";
import { headOf } from "../../epic/model/state.js";
import { passed } from "../../epic/rules/outcomes.js";
import type { Run } from "../run/run.js";
import type { StepRun } from "../run/workspaces.js";
import { askAgent } from "./run-agent.js";

/** Has an agent propose the order of work: all plans first, or one ticket at a time. */
export async function assess(run: Run, stepRun: StepRun): Promise<void> {
  const { done, setback } = await askAgent(run, stepRun, { at: headOf(run.journal.epic), setup: "skipped" });
  await run.recorder.end(stepRun, (ending): Event[] => {
    if (!done) return setback(ending);
    const proposal: Event = {
      type: "mode-set",
      mode: done.mode ?? "sprint",
      pinned: false,
      why: done.summary || "as assessed",
    };
    return [...(ending.epic.mode ? [] : [proposal]), ...passed(ending, done.summary)];
  });
}
