import { ticketMessage } from "../../commit-message.js";
import type { Event, Work } from "../../epic/model/events.js";
import { headOf, ticketOf } from "../../epic/model/state.js";
import { type Ending, failed, failedForGood, passed } from "../../epic/rules/outcomes.js";
import { storyOfStep } from "../../epic/views/commit-story.js";
import { listed } from "../../guards/finding.js";
import type { Run } from "../run/run.js";
import type { TicketStepRun } from "../run/workspaces.js";
import { captureWork } from "./capture.js";
import { allowedWork } from "./guards.js";
import { StepHooks } from "./hooks.js";
import { endWithWork } from "./push-work.js";
import { askAgent } from "./run-agent.js";

/** `implement`, `fix`, `test`, `docs` and `resolve`. Whatever the agent says, what it wrote is kept. */
export async function writeCode(run: Run, stepRun: TicketStepRun): Promise<void> {
  const { history } = run.ports;
  const ticket = ticketOf(run.journal.epic, stepRun.ticket);
  const { head, base: cutAt, conflicts } = ticket;
  const base = cutAt ?? headOf(run.journal.epic);
  const start = head ?? base;
  const allowed = stepRun.step === "fix" && (await allowedWork(run, stepRun.ticket));
  if (allowed) {
    const restored = await history.commit(allowed, [start], `${stepRun.ticket}: put back what a person allowed`);
    const work: Work = { head: restored, base, by: "agent", conflicts: [] };
    return endWithWork(run, stepRun, work, (ending) => passed(ending, "What a person allowed is put back."));
  }
  const hooks = run.ports.hooks && new StepHooks(run, run.ports.hooks, stepRun, { base, start });
  const soFar = (await hooks?.resume()) ?? head;
  const diff = soFar ? { from: base, to: soFar, text: await history.diff(base, soFar) } : undefined;
  const answer = await askAgent(run, stepRun, {
    at: soFar ?? base,
    setup: soFar ? "tried" : "required",
    briefing: { diff },
  });
  const story = storyOfStep(ticket, stepRun.step, answer.result?.summary ?? "");
  const message = ticketMessage(story, run.config.commit.style, stepRun.step);
  const captured = answer.worktree && (await captureWork(run, answer.worktree, stepRun.ticket, start, message));
  const end = captured?.head ?? start;

  const ignored = await remarkIgnored(run, stepRun, { base, end }, captured?.ignored);

  let fault = captured?.fault;
  let awaitsConfirming = false;
  if (!fault && answer.done && stepRun.step === "implement" && !(await history.differ(base, end))) {
    const hidden = ignored.length > 0 ? ` An ignore rule hides ${ignored.join(", ")}.` : "";
    if (answer.done.status === "already-done") run.recorder.remark(stepRun, { alreadyDone: true });
    else fault = `The agent said done, but there is no difference from the epic branch.${hidden}`;
    awaitsConfirming = !fault;
  }
  if (answer.done && stepRun.step === "resolve") {
    fault ??= await markersLeft(run, end, conflicts);
    if (!fault) await remarkDropped(run, stepRun, { base, end }, conflicts);
  }

  const work: Work | undefined = end === start ? undefined : { head: end, base, by: "agent", conflicts: [] };
  const decide = (ending: Ending): Event[] => {
    if (fault && captured?.needsPerson) return failedForGood(ending, fault);
    if (!answer.done) return fault ? failedToo(ending, answer.setback(ending), fault) : answer.setback(ending);
    if (awaitsConfirming) return passed(ending, answer.done.summary).filter(({ type }) => type !== "moved");
    return fault ? failed(ending, fault) : passed(ending, answer.done.summary);
  };
  const isFinished = answer.done !== undefined && !fault && !awaitsConfirming;
  if (hooks && answer.worktree) await hooks.end({ worktree: answer.worktree, end, message, isFinished }, decide);
  else await endWithWork(run, stepRun, work, decide);
}

/**
 * Counts the step as failed if some of its work was left out, because only a failure's text reaches the next attempt.
 */
function failedToo(ending: Ending, setback: Event[], fault: string): Event[] {
  const texts = setback.flatMap((event) => (event.type === "step-ended" ? event.text : []));
  const failure = failed(ending, [...texts, fault].join("\n\n"));
  return [...failure, ...setback.filter(({ type }) => !failure.some((event) => event.type === type))];
}

/** The ticket's source files that an ignore rule still hides, with those that this step has `found`. */
async function remarkIgnored(
  run: Run,
  stepRun: TicketStepRun,
  { base, end }: { base: string; end: string },
  found: string[] = [],
): Promise<string[]> {
  const before = ticketOf(run.journal.epic, stepRun.ticket).ignored;
  const committed = before.length > 0 ? await run.ports.history.changedPaths(base, end) : [];
  const ignored = [...new Set([...before.filter((path) => !committed.includes(path)), ...found])];
  if (ignored.join("\0") !== before.join("\0")) run.recorder.remark(stepRun, { ignored });
  return ignored;
}

/** A file in which the ticket's side of a conflict was dropped leaves its diff, so no reviewer would see the loss. */
async function remarkDropped(
  run: Run,
  stepRun: TicketStepRun,
  { base, end }: { base: string; end: string },
  conflicts: string[],
): Promise<void> {
  const changed = await run.ports.history.changedPaths(base, end);
  const dropped = conflicts.filter((path) => path !== "." && !changed.includes(path));
  if (dropped.length > 0) run.recorder.raise(stepRun, `The ticket's own changes to ${listed(dropped)} were dropped.`);
}

export async function markersLeft(run: Run, sha: string, conflicts: string[]): Promise<string | undefined> {
  const left = await run.ports.history.withMarkers(sha, conflicts);
  return left.length > 0 ? `Conflict markers are left in ${left.join(", ")}.` : undefined;
}
