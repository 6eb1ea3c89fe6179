import type { ProcessEnd } from "../../workers/supervise.js";
import type { AgentOutcome } from "../contract.js";
import { failedToStart, outcomeOf } from "../outcome.js";
import type { Report } from "../parse-result.js";
import { type Caller, providerError } from "../provider-errors.js";
import type { SessionEnd, Summary } from "./session.js";

/** Weighs how the process ended, how the session ended, and what is `written` in the result's file. */
export function outcomeOfSession(
  caller: Caller,
  ending: ProcessEnd,
  summary: Summary,
  written: Report | undefined,
): AgentOutcome {
  const { end, wasPrompted, retrying, usage } = summary;
  // What it answers as it is being stopped is no failure of its own.
  if (ending.kind === "stopped" || ending.kind === "environment") return outcomeOf(ending, written);
  if (ending.kind === "overdue") {
    const wait = retrying ? providerError(caller, { message: retrying }, usage) : undefined;
    return outcomeOf(ending, weigh(written, wait?.kind === "result" ? wait : undefined));
  }
  if (end.kind === "cut") return wasPrompted ? outcomeOf(ending, written) : failedToStart(caller.name, ending, usage);
  // Once the session is over, it does not matter how the process takes the end of its input.
  return outcomeOf({ kind: "succeeded", tail: ending.tail }, weigh(written, troubleIn(end, summary, caller)));
}

/** Undefined if the session ended as it should. */
function troubleIn(
  end: Exclude<SessionEnd, { kind: "cut" }>,
  { wasPrompted, usage }: Summary,
  caller: Caller,
): Report | undefined {
  const { name, login } = caller;
  if (end.kind === "unfit") return { kind: "environment", error: `${name} ${end.why}`, usage };
  if (end.kind === "ended") {
    if (end.stopReason === "end_turn") return undefined;
    return { kind: "failed", error: `${name} stopped early, with the reason "${end.stopReason}".`, usage };
  }
  const report = providerError(caller, end, usage);
  if (report.kind !== "failed" || (wasPrompted && !end.needsLogin)) return report;
  const remedy = end.needsLogin ? login : "Update it, or correct its settings.";
  return { kind: "environment", error: `${name} cannot run. ${remedy} It said: ${end.message}`, usage };
}

/** A result that was written before the trouble counts, unless it is `done` from a turn that then failed. */
function weigh(written: Report | undefined, trouble: Report | undefined): Report | undefined {
  if (written?.kind !== "result") return trouble ?? written;
  return trouble?.kind === "failed" && written.result.status === "done" ? trouble : written;
}
